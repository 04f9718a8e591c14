/* Reads a target's name as a set of words and a unit, by the vocabulary in
 * templates/names/words.json. Each word there has a tag, which stands for all its spellings: "vram"
 * and "hbm3" both have the tag "dram". */
#ifndef SONDE_WORDS_H
#define SONDE_WORDS_H

#include "agent/common/unit.h"
#include "runtime/base/string_list.h"

typedef struct Vocabulary Vocabulary;

typedef struct {
    StringList tags;          /* of the name's words, without fillers such as "the" */
    const char *implied_tag;  /* what its unit implies, as "gbps" implies a rate; or NULL */
    const Unit *unit;         /* NULL if it names none */
    StringList unknown_words; /* the parts that are not in the vocabulary, from last to first */
    Text unknown;             /* lists those parts in their order, for a message */
    bool has_bad_unit;        /* it names two units, or a combination that is no unit */
    /* What its words mean together, such as "a hit rate", if no built-in quantity is that. */
    const char *other_meaning;
} Phrase;

Vocabulary *vocabulary_load(Error *error);
void vocabulary_free(Vocabulary *vocabulary);
bool vocabulary_has(const Vocabulary *vocabulary, const char *tag);

/* The name in lower case and without separators, with "per" for '/' and "percent" for '%'. The
 * caller frees it. */
char *name_squash(const char *name);
Phrase phrase_read(const Vocabulary *vocabulary, const char *name);
/* Like phrase_read, for prose. It looks for no term inside a word, so that "atan" is an unknown
 * word, and not the fillers "at" and "an". */
Phrase phrase_read_whole_words(const Vocabulary *vocabulary, const char *words);
void phrase_free(Phrase *phrase);

/* How well a phrase matches a form. A form is one entry of a quantity's "names", such as
 * "l2 latency cache? read|write? !max". Its items are tags that the name must have, may have ('?')
 * or must not have ('!'); '|' separates alternatives. */
typedef struct {
    int mismatches; /* missing, forbidden and surplus tags; 0 means that the phrase fits */
    int missing;    /* required items that the phrase lacks */
    int matches;    /* required items that the phrase has */
} Fit;
Fit phrase_fit(const Vocabulary *vocabulary, const Phrase *phrase, const char *form);
/* Whether the form requires or allows the tag, or any name may have it and the form does not forbid
 * it. */
bool form_allows(const Vocabulary *vocabulary, const char *form, const char *tag);

#endif
