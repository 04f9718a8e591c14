/* What the name of a quantity says about the instructions that can measure it. A model's probe is
 * held to this, since nothing else ties its code to what was asked for. */
#ifndef SONDE_NAME_WORDS_H
#define SONDE_NAME_WORDS_H

#include "agent/sass/declaration.h"
#include "runtime/base/string_list.h"

typedef enum { LEVEL_UNSTATED, LEVEL_L1, LEVEL_L2, LEVEL_DRAM } MemoryLevel;
extern const char *const LEVEL_NAMES[];

typedef enum {
    NAME_FITS,
    NAME_UNCERTAIN,    /* the name has words that the timed instructions do not account for */
    NAME_CONTRADICTED, /* the name says which instructions it means, and none of them is timed */
} NameFit;

typedef struct {
    const char *name;               /* the quantity's id, and the words in which it was asked for */
    const char *asked_as;           /* only the user's words */
    uint32_t block;                 /* the threads in a block of the launch */
    bool is_per_sm;                 /* the reading is that of one SM, not of the whole GPU */
    bool is_rate;                   /* "max" in the name of a rate is not an instruction */
    const Declaration *declaration; /* a word that spells a declared instruction fits it */
    const StringList *timed;        /* the machine instructions that make up one operation */
    const StringList *variants; /* those, and any that the code uses in their place; may be NULL */
} NamedOperation;

/* Unless the name fits, `why` says what is wrong. */
NameFit name_fit(NamedOperation operation, Error *why);
MemoryLevel level_in_name(const char *name);
/* Ignores case. `words` are separated by spaces. */
bool name_has_any_word(const char *name, const char *words);

#endif
