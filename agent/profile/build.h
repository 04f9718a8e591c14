/* From a user's file to one compiled kernel, with the types of its parameters. */
#ifndef SONDE_BUILD_H
#define SONDE_BUILD_H

#include "agent/profile/sources.h"
#include "runtime/worker/client.h"

typedef enum { PASSED_BY_VALUE, PASSED_BY_POINTER, PASSED_BY_CONST_POINTER } Passing;

typedef struct {
    Passing passing;
    Element lane; /* that of a float4 is f32 */
    size_t bytes; /* of the value, or of what is pointed at; 0 for void */
} KernelParameter;

typedef struct {
    const char *pattern;  /* picks among the file's kernels; may be NULL */
    const char *instance; /* or this names one outright, as in "gemm<float, 64>" */
    const char *option;   /* the one that gives the pattern */
    bool is_only_a_hint;  /* a lone kernel is taken even if the pattern does not match */
} KernelChoice;

typedef struct {
    Sources sources;
    char *name, *symbol;
    KernelParameter parameters[MAX_KERNEL_PARAMETERS];
    size_t parameter_count;
    double spill_bytes; /* stored and loaded, as ptxas counts them; NaN if it did not run */
    Text complaints;    /* the compiler's, if it failed */
} Build;

/* The sources must have been read, and their unit given its "options". */
bool build_kernel(Build *build, Worker *worker, KernelChoice choice, Error *error);
void build_free(Build *build);

#endif
