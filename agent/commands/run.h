/* sonde run and sonde step: measure the targets of a spec on one GPU. */
#ifndef SONDE_RUN_H
#define SONDE_RUN_H

#include "agent/cli/common_options.h"
#include "agent/cli/multi_gpu.h"
#include "agent/cli/run_session.h"

typedef struct {
    TargetOptions targets;
    SessionOptions session;
    PlanningOptions planning;
    double tolerance_pct, sustain_s; /* NaN if not given */
    bool checks_counters, no_templates;
    StartBarrier *barrier; /* makes the runs of --together start at once; otherwise NULL */
} RunOptions;

/* Measures the spec's targets and saves the results. With --all it adds targets to the spec. Free
 * the result whether or not this succeeds. */
bool run_spec(const RunOptions *options, Spec *spec, RunWatchers watchers, RunResult *result,
              Error *error);

ExitStatus run_main(CommandLine *line);
ExitStatus step_main(CommandLine *line);

#endif
