/* A target's name as a set of words and a unit, by the vocabulary in templates/names/words.json. */
#ifndef SONDE_WORDS_H
#define SONDE_WORDS_H

#include "agent/common/unit.h"

typedef struct Vocabulary Vocabulary;

typedef struct {
    json_t *said;     /* the words that count, as a list of the vocabulary's tags */
    json_t *implied;  /* those that the unit stands for: "dram_gbps" is a bandwidth */
    const Unit *unit; /* NULL if it names none */
    Text unknown;     /* the parts that are no words of ours; empty if all are */
    bool units_clash;
} Phrase;

Vocabulary *vocabulary_load(Error *error);
void vocabulary_free(Vocabulary *vocabulary);
bool vocabulary_has(const Vocabulary *vocabulary, const char *tag);

/* Lower-case letters and digits only; '/' becomes "per" and '%' "percent". The caller frees it. */
char *name_squash(const char *name);
Phrase phrase_read(const Vocabulary *vocabulary, const char *name);
void phrase_free(Phrase *phrase);

/* A form is a list such as "l2 latency cache? read|write? !max": tags that must, may and must not
 * be said. This counts what keeps the phrase from fitting it, and how much the two share. */
typedef struct {
    int faults, shared;
} Fit;
Fit phrase_fit(const Vocabulary *vocabulary, const Phrase *phrase, const char *form);

#endif
