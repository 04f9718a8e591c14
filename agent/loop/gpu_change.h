/* Decides whether a resumed run is on the same GPU as before, under the same conditions. If it is
 * not, the earlier observations cannot be cited any more. */
#ifndef SONDE_GPU_CHANGE_H
#define SONDE_GPU_CHANGE_H

#include "agent/loop/experiment.h"

/* Compares the worker's GPU with the one that the ledger last recorded. This may run two short
 * kernels, whose results are not recorded. */
bool gpu_has_changed(const Ledger *ledger, ExperimentRunner runner);

#endif
