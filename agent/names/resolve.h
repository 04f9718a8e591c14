/* Works out what a target's name means: a quantity in some unit, a metric of ncu's, or a question
 * about the spec's program. It never guesses at a name that is unknown, ambiguous or in the wrong
 * unit. docs/specs.md has the rules. */
#ifndef SONDE_RESOLVE_H
#define SONDE_RESOLVE_H

#include "agent/names/matching.h"

typedef struct Resolver Resolver;

/* How ncu answers a name. It is zeroed for any other name. */
typedef struct {
    json_t *json;         /* what the "map" event records for counter_read; it owns the strings */
    const char *metric;   /* ncu's name for the metric, or the name of a question about a program */
    const char *quantity; /* the metric is read on the best probe of this quantity; may be NULL */
    const char *load;     /* describes the workload that it is read on; may be NULL */
    const char *unit;     /* may be NULL */
    bool of_program;      /* it is read on the spec's own program */
} CounterMeaning;

typedef struct {
    const Quantity *quantity; /* in the catalogue; NULL if the name means none */
    const Unit *unit;         /* NULL if the name asks for none */
    CounterMeaning counter;
    Text reason; /* why it is not understood, or what was assumed */
} Meaning;

/* The catalogue must outlive the resolver. It fails if a quantity's "names" use an unknown word. */
Resolver *resolver_open(const Catalogue *catalogue, Error *error);
void resolver_close(Resolver *resolver);
Lexicon resolver_lexicon(const Resolver *resolver);
/* The quantity whose id is the name, apart from case and separators; or NULL. */
const Quantity *resolve_id(const Resolver *resolver, const char *name);
/* With `has_program`, a metric of ncu's is to be read on the spec's program, and not on a probe. */
Meaning resolve(const Resolver *resolver, const char *name, bool has_program);
/* The unit that the answer will be in, or NULL if that is not known before the run. */
const char *meaning_unit_name(const Meaning *meaning);
/* Whether only a language model can answer: nothing is meant, or no probe measures what is. */
bool meaning_needs_model(const Meaning *meaning);
void meaning_free(Meaning *meaning);
/* Takes over the reference to the JSON, which may be NULL. meaning_free releases it. */
CounterMeaning counter_meaning_of(json_t *json);

#endif
