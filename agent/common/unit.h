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
    double scale;       /* one of this unit, in the reducers' terms */
    const char *family; /* units of one family say the same thing in other terms */
} Unit;

/* Never NULL; an unknown name sets the error. */
const Unit *unit_field(Fields fields, const char *key);
/* NULL for an unknown name. */
const Unit *unit_named(const char *name);
bool units_convert(const Unit *from, const Unit *to);
/* Between cycles and time, that takes the clock. */
bool conversion_needs_clock(const Unit *from, const Unit *to);
double conversion_factor(const Unit *from, const Unit *to, double clock_mhz);
const char *dimension_name(Dimension dimension);

#endif
