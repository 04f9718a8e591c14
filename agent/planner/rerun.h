/* Runs experiments again on this GPU that were first run on another, and concludes from the new
 * observations. 'sonde replay --live' needs this, and so does a run that is resumed elsewhere. */
#ifndef SONDE_RERUN_H
#define SONDE_RERUN_H

#include "agent/loop/loop.h"

/* Returns this GPU's counterparts of the observations, which may belong to another ledger. An
 * experiment that has no counterpart yet is run, and its search goes on if this GPU needs more. */
Observations rerun_observations(Loop *loop, const Observations *earlier);
/* Draws again each conclusion that this run drew on another GPU. The quantity stays open unless the
 * planner's conclusion is verified, or a model's has at least the status that it had before. */
void rerun_conclusions(Loop *loop);
/* Runs every experiment that the recording's conclusions cite, and draws those conclusions again.
 */
void rerun_recording(Loop *loop, const Ledger *recording);
/* Returns a method, in the form that a quantity's file uses, that would repeat these observations.
 * There must be at least one, and all must be of the same probe. */
json_t *method_from_observations(const Quantity *quantity, const Observations *observations);

#endif
