/* An optimization whose original is a PyTorch module: its first event, its first attempt, and the
 * test of the extension that it exports. */
#ifndef SONDE_MODULE_ORIGINAL_H
#define SONDE_MODULE_ORIGINAL_H

#include "agent/optimize/optimization.h"
#include "runtime/worker/client.h"

/* Puts the module's name, buffers and work into a first event. */
bool put_module_problem(json_t *start, Error *error);
/* Times the module, and puts that into an "attempt" event. */
bool put_module_times(const Optimization *run, Worker *worker, json_t *event, Error *error);
/* Has Python build these files of an extension and compare it with the module, at each size of the
 * attempt's final check. Returns the "export" event. */
json_t *verify_extension(const Optimization *run, const Attempt *attempt, json_t *files,
                         Worker *worker);

#endif
