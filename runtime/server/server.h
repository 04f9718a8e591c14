/* The worker's side of the protocol, which docs/architecture.md describes. */
#ifndef SONDE_SERVER_H
#define SONDE_SERVER_H

#include "runtime/worker/compile_unit.h"

/* Answers requests from standard input on standard output, until the input ends. `harness` is the
 * unit of templates/harness/harness.cu. */
bool worker_serve(const CompileUnit *harness, const json_t *python_modules, Error *error);

#endif
