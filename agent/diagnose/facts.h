/* One launch's metrics, and all that follows from them. What is missing is NaN, never 0. */
#ifndef SONDE_FACTS_H
#define SONDE_FACTS_H

#include "agent/diagnose/ruleset.h"

typedef struct {
    const Ruleset *ruleset;
    const Report *report;
    const KernelLaunch *launch;
    double *values;            /* by slot */
    const Derivation **chosen; /* how each fact was had */
} Facts;

Facts facts_of(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch);
double fact(const Facts *facts, const char *name);
/* Without working out the rest, for a fact whose ways are all metrics. */
double launch_fact(const Ruleset *ruleset, const KernelLaunch *launch, const char *name);
/* Adds {"metric", "value", "unit"} for each metric behind the fact, unless the array has it. */
void facts_cite(const Facts *facts, size_t slot, json_t *evidence);
/* Adds the text, with each "{fact}" as its value. False if one is missing. */
bool facts_fill_in(const Facts *facts, const char *text, Text *filled);
/* Adds those of the sentences that can be filled in. */
void facts_tell(const Facts *facts, json_t *sentences, Text *text);
void facts_free(Facts *facts);

#endif
