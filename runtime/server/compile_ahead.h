/* The "compile_ahead" request: a tuner hands over units, and learns which of them are compiled. */
#ifndef SONDE_COMPILE_AHEAD_H
#define SONDE_COMPILE_AHEAD_H

#include "runtime/gpu/device.h"

/* Returns the reply, or NULL with the request's error set. */
json_t *compile_ahead(Device *device, Fields request);

#endif
