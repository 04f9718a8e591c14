/* Has compute-sanitizer watch a user's kernel. The sanitizer can only watch a process that it
 * starts, so the worker starts a second worker under it, and sends the kernel to that. */
#ifndef SONDE_RUN_UNDER_SANITIZER_H
#define SONDE_RUN_UNDER_SANITIZER_H

#include "runtime/base/json.h"

/* Returns the reply to a "sanitize" request, or NULL if the request is malformed. */
json_t *sanitize_kernel(Fields request, int device);

#endif
