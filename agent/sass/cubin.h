/* Finds one kernel in a cubin, which is an ELF file. */
#ifndef SONDE_CUBIN_H
#define SONDE_CUBIN_H

#include "runtime/base/text.h"

enum { MAX_CUBIN_PARAMETERS = 32 };

typedef struct {
    uint32_t offset, size; /* in constant bank 0 */
} CubinParameter;

typedef struct {
    const unsigned char *code; /* points into the cubin */
    size_t code_bytes;
    CubinParameter parameters[MAX_CUBIN_PARAMETERS];
    size_t parameter_count;
    bool has_launch_bounds; /* the source limits the size of its blocks */
} CubinKernel;

bool is_cubin(const Text *image);
/* The image may come from another machine, so every offset in it is checked. */
bool cubin_find_kernel(const Text *image, const char *name, CubinKernel *kernel, Error *error);

#endif
