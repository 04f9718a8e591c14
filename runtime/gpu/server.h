/* The worker's side of the protocol in docs/architecture.md. */
#ifndef SONDE_SERVER_H
#define SONDE_SERVER_H

#include "runtime/base/error.h"

/* Answers requests on the standard streams until its input ends. */
bool worker_serve(Error *error);

#endif
