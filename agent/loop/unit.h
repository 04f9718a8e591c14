/* The units that answers come in. Reducers work in cycles, nanoseconds, bytes and operations. */
#ifndef SONDE_UNIT_H
#define SONDE_UNIT_H

#include "runtime/base/json.h"

typedef enum {
    DIMENSION_NONE,
    DIMENSION_COUNT,
    DIMENSION_BYTES,
    DIMENSION_CYCLES,
    DIMENSION_TIME,
    DIMENSION_FREQUENCY,
    DIMENSION_RATE,
    DIMENSION_PER_CYCLE,
} Dimension;

typedef struct {
    const char *name;
    Dimension dimension;
    double scale; /* one of this unit, in the reducers' terms */
} Unit;

/* Never NULL; an unknown name sets the error. */
const Unit *unit_field(Fields fields, const char *key);
const char *dimension_name(Dimension dimension);

#endif
