/* The worker's Python process, which runs a user's PyTorch file. It is started on the first
 * request, gets no API key, and is ended after any failure, which may have left its GPU context
 * unusable. */
#ifndef SONDE_PYTHON_H
#define SONDE_PYTHON_H

#include "runtime/base/child.h"
#include "runtime/base/json.h"

typedef struct {
    const json_t *modules; /* [NAME, SOURCE] for each of sonde's own, in the order of import */
    int device;
    Child *child;    /* NULL while none is running */
    double deadline; /* of the request at hand */
} Python;

/* Releases the request. Its "module" has the "timeout_s" within which the reply must come. */
bool python_send(Python *python, json_t *request, Error *error);
/* Returns the reply, or NULL. The error is not set if the reply may still come after `wait_s`. */
json_t *python_receive(Python *python, double wait_s, Error *error);
void python_stop(Python *python);

#endif
