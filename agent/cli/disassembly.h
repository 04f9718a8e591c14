/* Has NVIDIA's nvdisasm disassemble a part of a kernel. nvdisasm is optional: it shows operands
 * that sonde's own listing lacks, but no check and no result depends on it. */
#ifndef SONDE_DISASSEMBLY_H
#define SONDE_DISASSEMBLY_H

#include "runtime/base/text.h"

/* Returns the path of nvdisasm, which the caller frees, or NULL. It looks on the PATH and then in
 * the CUDA toolkit. If $SONDE_NVDISASM is set, only the program that it names is considered. */
char *nvdisasm_find(void);

typedef struct {
    const char *nvdisasm; /* its path */
    const char *kernel;
    size_t first_byte, last_byte; /* the offsets of the first and last instructions to show */
    bool is_unfolded;             /* show every repetition of an unrolled step */
} DisassemblyOptions;

/* Adds a line for each instruction, with its offset, and one for each label. */
bool disassemble(const Text *cubin, DisassemblyOptions options, Text *text, Error *error);

#endif
