/* sonde plan: shows which quantity each target's name is taken to mean. It needs no GPU. */
#ifndef SONDE_PLAN_H
#define SONDE_PLAN_H

#include "agent/cli/common_options.h"
#include "agent/names/resolve.h"

typedef struct {
    TargetOptions targets;
    StringList templates;
} PlanOptions;

/* One target of a plan. Its strings are borrowed from the plan, and NULL where they do not apply.
 */
typedef struct {
    const char *name;
    const char *quantity; /* the quantity's id, or else ncu's metric; NULL if not understood */
    const char *unit;
    const char *metric, *workload; /* for an ncu metric: its name, and the kernel it is read on */
    StringList methods;
    double tolerance_pct; /* the spec's own for this target, or NaN */
    Meaning meaning;
    bool needs_peer; /* a run can measure it only with --peer */
} PlannedTarget;

typedef struct {
    Spec spec;
    Catalogue catalogue;
    PlannedTarget *targets;
    size_t target_count;
    bool program_is_found; /* the spec's program exists, and is executable */
} Plan;

/* Reads the spec and resolves its names. Free the plan whether or not this succeeds. */
bool plan_make(const PlanOptions *options, Reporter *reporter, Plan *plan, Error *error);
json_t *plan_to_json(const Plan *plan);
void plan_free(Plan *plan);

ExitStatus plan_main(CommandLine *line);

#endif
