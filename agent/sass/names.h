/* The names of machine instructions, such as "LDG.E.64", and what kind of work each one does. The
 * facts are in templates/sass/instructions.json. */
#ifndef SONDE_SASS_NAMES_H
#define SONDE_SASS_NAMES_H

#include "runtime/base/text.h"

enum { INSTRUCTION_NAME_SIZE = 64 };

typedef enum {
    KIND_ARITHMETIC, /* a few cycles, in the main integer and floating-point pipes */
    KIND_SLOW,       /* arithmetic or an exchange between lanes that takes tens of cycles */
    KIND_MATRIX,
    KIND_ON_CHIP_MEMORY, /* shared and constant memory */
    KIND_CACHED_MEMORY,  /* whatever goes through L1: global and local memory, and textures */
    KIND_BARRIER,
    KIND_FENCE, /* waits for memory, or for a time */
    KIND_BRANCH,
    KIND_UNIFORM, /* runs once for the warp, beside the other pipes */
    KIND_FILLER,  /* does nothing but wait */
    KIND_COUNT
} InstructionKind;

InstructionKind instruction_kind(const char *name);
bool kind_accesses_memory(InstructionKind kind);
/* Whether it writes memory and gives no result, as a store or a reduction does. */
bool instruction_is_store(const char *name);
bool instruction_may_write_global(const char *name);

bool name_has_mnemonic(const char *name, const char *mnemonic);
/* `mnemonics` are separated by '|'. The name may have any modifiers. */
bool name_has_any_mnemonic(const char *name, const char *mnemonics);
bool name_has_modifier(const char *name, const char *modifier);
/* A pattern is a mnemonic with any of its modifiers, or several such with '|' between them. So
 * "LDG.64" matches "LDG.E.64.CONSTANT". A few modifiers make another instruction of it, and must be
 * in the pattern: "IMAD" does not match "IMAD.WIDE". A pattern that ends in ".*" takes those too.
 */
bool name_matches(const char *name, const char *pattern);

/* For one thread: the bytes that it moves, or the multiplications and additions that it does. They
 * are 0 for an instruction that does no such thing, and NaN where its name does not tell. */
double instruction_bytes(const char *name);
double instruction_arithmetic(const char *name);

#endif
