/* The values of every metric and fact for one launch. A value that the report does not give, or
 * that cannot be worked out from it, is NaN and never 0. */
#ifndef SONDE_FACTS_H
#define SONDE_FACTS_H

#include "agent/diagnose/ruleset.h"

typedef struct {
    const Ruleset *ruleset;
    const Report *report;
    const KernelLaunch *launch;
    double *values;            /* indexed by slot */
    const Derivation **chosen; /* the derivation that gave each fact's value; NULL for a metric */
} Facts;

/* A metric that supports a statement. Its strings are borrowed from the ruleset and the report. */
typedef struct {
    const char *metric, *unit;
    double value;
} Evidence;

typedef struct {
    Evidence *items; /* the owner of the list frees this */
    size_t count;
} EvidenceList;

/* `measured_dram_rate` is the DRAM ceiling that sonde measured, in bytes a second, or NaN. */
Facts facts_of(const Ruleset *ruleset, const Report *report, const KernelLaunch *launch,
               double measured_dram_rate);
/* Returns NaN for an unknown name too. */
double fact(const Facts *facts, const char *name);
/* Returns the launch's duration without working out the other facts, which is much faster. */
double launch_duration_ns(const Ruleset *ruleset, const KernelLaunch *launch);
/* Adds the metrics from which the value in this slot was worked out, each at most once. */
void facts_cite(const Facts *facts, size_t slot, EvidenceList *evidence);
/* Adds the text to `filled`, with each {fact} replaced by its value. Returns false if one of the
 * values is unknown. */
bool facts_fill_in(const Facts *facts, const char *text, Text *filled);
/* Fills in and adds each sentence whose values are all known. */
void facts_add_sentences(const Facts *facts, const StringList *sentences, Text *text);
void facts_free(Facts *facts);

/* Evidence whose unit is NULL is written without that key. */
json_t *evidence_list_to_json(EvidenceList evidence);

#endif
