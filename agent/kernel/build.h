/* Compiles a user's file on the worker, picks one kernel from it, and learns the types of that
 * kernel's parameters. */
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
    Sources sources;
    char *name; /* the kernel's name in C++ */
    KernelParameter parameters[MAX_KERNEL_PARAMETERS];
    size_t parameter_count;
    double spill_bytes; /* spill stores plus spill loads, from ptxas; NaN if ptxas did not run */
    Text compiler_log;  /* the compiler's errors, if the file does not compile */
} Build;

/* The caller must have read `build->sources`, and set the options of their unit. */
bool build_kernel(Build *build, Worker *worker, KernelChoice choice, Error *error);
void build_free(Build *build);

#endif
