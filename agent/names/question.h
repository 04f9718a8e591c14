/* Works out which quantity a question in words means, such as "how big is the L2 cache?". A model's
 * definition of a quantity is read in the same way. It never guesses: every word must be
 * understood, and all of them together must fit exactly one quantity. docs/commands.md has the
 * rules. */
#ifndef SONDE_QUESTION_H
#define SONDE_QUESTION_H

#include "agent/names/resolve.h"

typedef struct {
    Meaning meaning;   /* free it with meaning_free */
    bool is_ambiguous; /* it could mean several quantities, which the meaning's reason lists */
} QuestionMeaning;

/* A quantity of the user's templates also answers the question that is stored as its "asked_as". */
QuestionMeaning resolve_question(const Resolver *resolver, const char *question);
/* Reads the text only by its words, and gives a reason only if it means no quantity. */
QuestionMeaning resolve_sentence(Lexicon lexicon, const char *sentence);
/* Returns the quantity that the words mean, or that has them as its definition. Returns NULL if
 * there is none, or if its values cannot be given in the unit. */
const Quantity *resolve_in_unit(const Resolver *resolver, const char *words, const Unit *unit);

#endif
