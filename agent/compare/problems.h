/* The problems that make a comparison fail. docs/fleets.md describes each kind. */
#ifndef SONDE_PROBLEMS_H
#define SONDE_PROBLEMS_H

#include "agent/compare/runs.h"

typedef enum {
    FLEET_UNREADABLE,
    FLEET_UNANSWERED,   /* a target is disputed or failed, or the run stopped early */
    FLEET_NOT_MEASURED, /* a value that is needed for the comparison is missing */
    FLEET_OUTLIER,
    FLEET_FINDING, /* the run has a finding about its environment, or a health alert */
    FLEET_WRONG_MODEL,
    FLEET_GPU_COUNT,
    FLEET_HOST_COUNT,
    FLEET_OUT_OF_BOUNDS,
} FleetProblemKind;

typedef struct {
    FleetProblemKind kind;
    const PastRun *run; /* NULL if the problem is not that of one run */
    const char *host;   /* may be NULL */
    char *summary;
    const PastFinding *finding; /* for FLEET_FINDING */
    char *quantity;             /* for FLEET_OUTLIER and FLEET_OUT_OF_BOUNDS, with its `value` */
    double value;
    double typical, difference_pct; /* for FLEET_OUTLIER */
    double bound;                   /* for FLEET_OUT_OF_BOUNDS */
} FleetProblem;

typedef struct {
    FleetProblem *items;
    size_t count;
} FleetProblems;

/* The format gives the summary. The problem stays at its address until the next call. */
FleetProblem *fleet_problems_add(FleetProblems *problems, FleetProblemKind kind, const PastRun *run,
                                 const char *format, ...) PRINTF_LIKE(4);
void fleet_problems_free(FleetProblems *problems);
/* The id that --json and the terminal show. A finding keeps its own id. */
const char *fleet_problem_id(const FleetProblem *problem);

#endif
