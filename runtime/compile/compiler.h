/* Compiles CUDA source with NVRTC 12 or 13, which is loaded at run time. An architecture is given
 * as a number, such as 90 for sm_90. */
#ifndef SONDE_COMPILER_H
#define SONDE_COMPILER_H

#include "runtime/compile/code.h"
#include "runtime/worker/compile_unit.h"

typedef struct Compiler Compiler;

typedef enum { CODE_CUBIN, CODE_PTX } CodeForm;

typedef struct {
    int architecture;
    CodeForm form;
    bool is_for_later_chip; /* as when an sm_121 runs sm_120's cubins, since NVRTC lacks its own */
} CodeTarget;

/* Loads NVRTC, preferring the major version whose code this driver can run. If SONDE_NVRTC is set,
 * only the library that it names is tried. */
Compiler *compiler_open(int driver_version, Error *error);
void compiler_close(Compiler *compiler);
/* Returns the version of NVRTC, such as "13.0". */
const char *compiler_version(const Compiler *compiler);
/* Returns the architectures that this NVRTC supports, oldest first. */
const int *compiler_architectures(const Compiler *compiler, size_t *count);
/* Chooses what to compile for a GPU: a cubin if NVRTC supports the GPU's architecture, and
 * otherwise PTX for the newest older architecture that it supports. */
CodeTarget compiler_target_for(const Compiler *compiler, int architecture);
/* Whether code may be built with the suffix "a", as in sm_90a. That enables the instructions that
 * only one chip has, and the code then loads on no other. */
bool target_allows_specific_code(CodeTarget target);

/* Compiles a unit. Several threads may call this at the same time. */
Code compiler_compile(const Compiler *compiler, const CompileUnit *unit, CodeTarget target);
/* Returns what decides the code apart from the unit's own texts: the NVRTC library, the folders of
 * CUDA's headers, and every option. */
json_t *compiler_describe(const Compiler *compiler, const CompileUnit *unit, CodeTarget target);

#endif
