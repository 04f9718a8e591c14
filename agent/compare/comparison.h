/* Which runs stand out from the others of their GPU model, or fall short of what is expected. */
#ifndef SONDE_COMPARISON_H
#define SONDE_COMPARISON_H

#include "agent/compare/expectation.h"

/* One quantity's values across a group. */
typedef struct {
    const Criteria *criteria; /* with its id and unit */
    size_t run_count;         /* how many runs of the group have it */
    double typical, lowest, highest;
    double limit; /* a run may be this fraction away from `typical`; NaN if it is not judged */
} GroupQuantity;

/* The readable runs of one GPU model, or the only two runs. */
typedef struct {
    const char *model;
    const PastRun **runs;
    size_t run_count;
    GroupQuantity *quantities;
    size_t quantity_count;
} RunGroup;

typedef struct {
    PastRuns runs; /* the groups and the problems point into these */
    RunGroup *groups;
    size_t group_count;
    FleetProblems problems;
    StringList notes; /* sentences on what is worth knowing, but is no problem */
} Comparison;

/* The comparison takes ownership of the runs. `tolerance` is a fraction that replaces the tolerance
 * of each quantity that need not be exact, or NaN to keep their own. */
Comparison compare_runs(PastRuns runs, const Expectation *expectation, double tolerance);
bool comparison_passed(const Comparison *comparison);
/* A new object, as 'sonde compare --json' prints it. */
json_t *comparison_to_json(const Comparison *comparison);
void comparison_free(Comparison *comparison);

#endif
