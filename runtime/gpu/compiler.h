/* NVRTC 12 or 13, opened at run time. Architectures are numbers: 90 for sm_90. */
#ifndef SONDE_COMPILER_H
#define SONDE_COMPILER_H

#include "runtime/worker/compile_unit.h"

typedef struct Compiler Compiler;

typedef enum { CODE_CUBIN, CODE_PTX } CodeForm;

typedef struct {
    int architecture;
    CodeForm form;
} CodeTarget;

typedef struct {
    char *image; /* NULL if it did not compile */
    char *log;
    json_t *symbols; /* for a user's file: its expressions', or without those its kernels' */
} Code;

/* Prefers the major version that the driver can run. SONDE_NVRTC names one library outright. */
Compiler *compiler_open(int driver_version, Error *error);
void compiler_close(Compiler *compiler);
/* Such as "13.0". */
const char *compiler_version(const Compiler *compiler);
/* In rising order. */
const int *compiler_architectures(const Compiler *compiler, size_t *count);
/* A cubin where NVRTC knows the chip, else PTX for the newest older one that it knows. */
CodeTarget compiler_target_for(const Compiler *compiler, int architecture);

/* Safe to call from several threads. */
Code compiler_compile(const Compiler *compiler, const CompileUnit *unit, CodeTarget target);
void code_free(Code *code);

#endif
