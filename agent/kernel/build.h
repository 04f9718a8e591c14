/* Compiles a user's file on the worker, picks a kernel from it for each step, and learns the types
 * of those kernels' parameters. */
#ifndef SONDE_BUILD_H
#define SONDE_BUILD_H

#include "agent/kernel/sources.h"
#include "runtime/worker/benchmark_client.h"

/* templates/harness/signature.cuh repeats these numbers. */
typedef enum { PASSED_BY_VALUE, PASSED_BY_POINTER, PASSED_BY_CONST_POINTER } Passing;

/* For a pointer, `lane` and `bytes` describe what it points at. */
typedef struct {
    Passing passing;
    Element lane; /* the scalar type: f32 for a float or a float4, and unknown for a struct */
    size_t bytes; /* 0 for void */
} KernelParameter;

typedef struct {
    const char *pattern;  /* picks one of the file's kernels; may be NULL */
    const char *instance; /* names the kernel outright, as in "gemm<float, 64>"; may be NULL */
    const char *option;   /* the option that gives the pattern, for messages */
    bool is_only_a_hint;  /* a file's only kernel is taken even if the pattern does not match it */
} KernelChoice;

typedef struct {
    char *name; /* in C++ */
    char *symbol;
    KernelParameter parameters[MAX_KERNEL_PARAMETERS];
    size_t parameter_count;
    size_t expression;  /* the index of the unit's expression that names it */
    double spill_bytes; /* spill stores plus spill loads, from ptxas; NaN if ptxas did not run */
} BuiltKernel;

typedef struct {
    Sources sources;
    BuiltKernel *kernels; /* one for each choice */
    size_t kernel_count;
    uint64_t grid_syncs;  /* bit N is set if kernel N synchronises its whole grid */
    char *name;           /* the kernels' names, joined by " + " */
    Digest digest;        /* of the code */
    bool redefines_macro; /* that is why the build failed */
    Text compiler_log;    /* the compiler's errors, if the file does not compile */
} Build;

/* The caller must have read `build->sources`, and set the options of their unit. */
bool build_kernels(Build *build, Worker *worker, const KernelChoice choices[], size_t count,
                   Error *error);
/* Sets what a unit asks the compiler about these kernels. The unit must come from a built one. */
void build_name_kernels(CompileUnit *unit, const StringList *names);
/* Compiles a unit on which build_name_kernels was called, just as it is. */
bool build_named_kernels(Build *build, Worker *worker, Error *error);
/* Adds the units that build_kernels is likely to compile, so that they can be compiled at once. */
void build_forecast(const Build *build, const KernelChoice choices[], size_t count,
                    CompileUnits *units);
void build_free(Build *build);

#endif
