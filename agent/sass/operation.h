/* Sorts the instructions of timed code into those that a declaration names and those that it does
 * not, and estimates how much the others add to a measurement. */
#ifndef SONDE_SASS_OPERATION_H
#define SONDE_SASS_OPERATION_H

#include "agent/sass/declaration.h"
#include "agent/sass/timed_code.h"
#include "runtime/base/string_list.h"

/* All the instructions that match one declared instruction. The counts are for one thread. */
typedef struct {
    const char *name; /* the most frequent of them, or NULL if there is none */
    InstructionKind kind;
    double executed, in_chain, conditional, fewest; /* as in InstructionCount */
    double bytes, arithmetic;                       /* the total that they move, and compute */
} MatchedInstruction;

/* It borrows from the declaration and the code. */
typedef struct {
    const Declaration *declaration;
    const TimedCode *code;
    MatchedInstruction items[MAX_DECLARED]; /* in the order of the declaration */
} TimedOperation;

TimedOperation operation_match(const Declaration *declaration, const TimedCode *code);
bool operation_has_kind(const TimedOperation *operation, InstructionKind kind);
/* Whether it loads, stores or waits for memory. Its time then depends on addresses and on the state
 * of the caches, which the code does not show. */
bool operation_involves_memory(const TimedOperation *operation);
/* The name of each declared instruction, as the code has it. The caller frees the list. */
StringList operation_names(const TimedOperation *operation);
/* The names of all instructions that match a declared one, except rare ones. The caller frees them.
 */
StringList operation_variants(const TimedOperation *operation);
/* Adds a text that is equal for two probes exactly if they time the same code: the same
 * instructions, with the same others between them in their chain, or likewise in no chain. */
void operation_signature(const TimedOperation *operation, Text *signature);

/* What the undeclared instructions cost, for each declared operation. */
typedef struct {
    double cycles;        /* a cautious estimate of the delay that they add to one chain */
    double filler_cycles; /* the part of `cycles` that is the compiler's idle instructions */
    double issued;        /* how many there are */
    double fillers;       /* how many of those are idle instructions */
    const char *worst;    /* the one that costs the most cycles, or NULL */
} Padding;

Padding operation_padding(const TimedOperation *operation);

#endif
