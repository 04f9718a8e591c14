/* What --expect and --cards demand of every GPU and host, whatever the other runs show.
 * docs/fleets.md has the format of the file. */
#ifndef SONDE_EXPECTATION_H
#define SONDE_EXPECTATION_H

#include "agent/compare/problems.h"

typedef struct {
    const char *name;     /* as the file spells it */
    const char *id;       /* of the quantity that the name means */
    const Unit *own_unit; /* the quantity's; NULL for a user's own quantity */
    const Unit *unit;     /* the one that the name asks for, which `limit` is in; or NULL */
    double limit;
    bool is_minimum;
} Bound;

/* A zeroed expectation demands nothing. */
typedef struct {
    json_t *json;                 /* owns the strings; NULL without a file */
    const char *model;            /* a part of the GPU's name, or NULL */
    StringList allowed;           /* the ids of findings that are no problem */
    int64_t gpus_per_host, hosts; /* 0 for any number */
    Bound *bounds;
    size_t bound_count;
} Expectation;

/* The catalogue must outlive the expectation. Free that whether or not this succeeds. */
bool expectation_read(const char *path, const Catalogue *catalogue, Expectation *expectation,
                      Error *error);
/* Adds a problem for each demand that the runs do not meet. */
void expectation_check(const Expectation *expectation, const PastRuns *runs,
                       FleetProblems *problems);
void expectation_free(Expectation *expectation);

#endif
