/* What a target's name means. A name that is unknown, ambiguous or in the wrong unit is never
 * guessed. */
#ifndef SONDE_RESOLVE_H
#define SONDE_RESOLVE_H

#include "agent/catalogue/catalogue.h"

typedef struct Resolver Resolver;

typedef struct {
    const Quantity *quantity; /* the catalogue's; NULL if it is only ncu's, or not understood */
    const Unit *unit;         /* NULL if the name asks for none */
    json_t *counter;          /* a Counter's JSON, or NULL */
    Text reason;              /* why it is not understood, or what was assumed */
} Meaning;

Resolver *resolver_open(const Catalogue *catalogue, Error *error);
void resolver_close(Resolver *resolver);
/* With `has_program`, ncu's metrics are about that program, and sonde's workloads must not answer.
 */
Meaning resolve(const Resolver *resolver, const char *name, bool has_program);
void meaning_free(Meaning *meaning);

#endif
