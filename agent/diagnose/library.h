/* Recognises the kernels of PyTorch, cuBLAS, cuDNN and the like by their names. Their callers
 * cannot edit them, so they get other advice: on sizes, precision, layout, fusion and graphs.
 * templates/diagnosis/libraries.json has the patterns and the advice. */
#ifndef SONDE_LIBRARY_H
#define SONDE_LIBRARY_H

#include "agent/diagnose/ruleset.h"

/* Advice that follows from a kernel's name alone. */
typedef struct {
    const char *id;
    Fix fix;
} CallerAdvice;

/* A zeroed one describes a kernel of no known library. */
typedef struct {
    const char *library;
    char *operation; /* such as "matrix product", or NULL */
    CallerAdvice *advice;
    size_t advice_count;
} LibraryKernel;

LibraryKernel library_kernel_of(const char *kernel);
/* Returns what a caller can do about a finding in a library's kernel. It lasts until the process
 * ends. */
const Fix *library_fix_for(const char *finding_id);
/* Returns a name for a table: the library and the operation if they are known, and otherwise the
 * kernel's name without its return type and parameters. The caller frees it. */
char *short_kernel_name(const char *kernel);
json_t *caller_advice_to_json(const CallerAdvice *advice);
json_t *library_kernel_to_json(const LibraryKernel *kernel);
void library_kernel_free(LibraryKernel *kernel);

#endif
