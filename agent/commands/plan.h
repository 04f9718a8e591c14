/* sonde plan: how each target's name is understood. It needs no GPU. */
#ifndef SONDE_PLAN_H
#define SONDE_PLAN_H

#include "agent/cli/common_options.h"
#include "agent/names/resolve.h"

typedef struct {
    TargetOptions targets;
    StringList templates;
} PlanOptions;

/* Its strings are borrowed from the plan, and NULL where they do not apply. */
typedef struct {
    const char *name;
    const char *quantity; /* the quantity's id, or else ncu's metric; NULL if not understood */
    const char *unit;
    const char *metric, *workload; /* for a name of ncu's: the metric, and what it is read on */
    StringList methods;
    double tolerance_pct; /* the spec's own for this target, or NaN */
    Meaning meaning;
} PlannedTarget;

/* The program that the spec names under "run". */
typedef struct {
    bool is_named, is_found;
    StringList command;  /* empty if it cannot be used */
    const char *problem; /* why not, or NULL */
} PlannedProgram;

typedef struct {
    Spec spec;
    Catalogue catalogue;
    PlannedTarget *targets;
    size_t target_count;
    PlannedProgram program;
} Plan;

/* Free the plan whether or not this succeeds. */
bool plan_make(const PlanOptions *options, Reporter *reporter, Plan *plan, Error *error);
json_t *plan_to_json(const Plan *plan);
void plan_free(Plan *plan);

ExitStatus plan_main(CommandLine *line);

#endif
