/* The worker's side of the protocol, which docs/architecture.md describes. */
#ifndef SONDE_SERVER_H
#define SONDE_SERVER_H

#include "runtime/base/error.h"

/* Answers requests from standard input on standard output, until the input ends. */
bool worker_serve(Error *error);

#endif
