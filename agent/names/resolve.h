/* Works out what a target's name means: a quantity in some unit, a metric of ncu's, or a question
 * about the spec's program. It never guesses at a name that is unknown, ambiguous or in the wrong
 * unit. docs/specs.md has the rules. */
#ifndef SONDE_RESOLVE_H
#define SONDE_RESOLVE_H

#include "agent/catalogue/catalogue.h"

typedef struct Resolver Resolver;

typedef struct {
    const Quantity *quantity; /* in the catalogue; NULL if the name means none */
    const Unit *unit;         /* NULL if the name asks for none */
    json_t *counter;          /* for a name that ncu answers, what counter_read takes; else NULL */
    Text reason;              /* why it is not understood, or what was assumed */
} Meaning;

/* The catalogue must outlive the resolver. It fails if a quantity's "names" use an unknown word. */
Resolver *resolver_open(const Catalogue *catalogue, Error *error);
void resolver_close(Resolver *resolver);
/* With `has_program`, a metric of ncu's is to be read on the spec's program, and not on a probe. */
Meaning resolve(const Resolver *resolver, const char *name, bool has_program);
void meaning_free(Meaning *meaning);

#endif
