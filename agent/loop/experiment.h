/* Carries out an action. An action has one point, or one for each value of its sweep. Each point is
 * rendered into a job, and the jobs are run on the worker in order. */
#ifndef SONDE_EXPERIMENT_H
#define SONDE_EXPERIMENT_H

#include "agent/ledger/ledger.h"
#include "agent/loop/inspection.h"
#include "agent/loop/run_dir.h"
#include "runtime/worker/client.h"

/* What running an experiment needs besides the ledger. */
typedef struct {
    Worker *worker;
    double deadline;   /* by now_seconds(); a job that is still running then is cut short */
    const RunDir *dir; /* keeps a copy of each source that is compiled */
    Error *dir_error;  /* is set if such a copy cannot be written */
    Inspector *inspector;
} ExperimentRunner;

/* Runs the pending action, or only marks it as skipped. The "observation" event gains its "points",
 * or a "rejection" if the action cannot be rendered. */
void experiment_conduct(const Ledger *ledger, ExperimentRunner runner, const Observation *pending,
                        bool skip, json_t *event);
/* Runs an earlier observation's probe again with these parameters, without recording it. Returns
 * false if the point could not be read. The caller frees the point in either case. */
bool experiment_spot_check(const Ledger *ledger, ExperimentRunner runner,
                           const Observation *earlier, const Values *parameters, Point *point);
/* Gives every parameter of the probe its value for one of the action's points. `index` is the
 * position in the sweep, or 0 if there is no sweep. */
bool experiment_parameters(const Action *action, const Values *known, size_t index,
                           Values *parameters, Error *error);
/* Returns whether every point of the action can be rendered. */
bool experiment_is_valid(const Ledger *ledger, const Action *action, Error *error);

#endif
