/* The units in which results can be given, and conversions between them. The reducers, which turn a
 * probe's output into an estimate, work in base units: cycles, nanoseconds, bytes and operations.
 */
#ifndef SONDE_UNIT_H
#define SONDE_UNIT_H

#include "runtime/base/json.h"

typedef enum {
    DIMENSION_NONE,
    DIMENSION_COUNT,
    DIMENSION_BYTES,
    DIMENSION_CYCLES,    /* cycles per operation */
    DIMENSION_TIME,      /* nanoseconds per operation */
    DIMENSION_FREQUENCY, /* cycles per nanosecond */
    DIMENSION_RATE,      /* operations or bytes per nanosecond */
    DIMENSION_PER_CYCLE, /* operations or bytes per cycle */
    DIMENSION_ENERGY,    /* nanojoules per operation or byte */
} Dimension;

/* What the work is counted in, for a rate or an energy. */
typedef enum {
    COUNTS_OTHER,
    COUNTS_BYTES,
    COUNTS_ARITHMETIC, /* additions and multiplications, so that a multiply-add is two */
} Counted;

typedef struct {
    const char *name;
    Dimension dimension;
    Counted counts;
    double scale;       /* the size of this unit in base units; for example, 1000 for "us" */
    const char *family; /* a value can be converted between any two units of one family */
} Unit;

/* Reads the unit that an object's key names. For an unknown name it sets the error, but still
 * returns a unit, never NULL. */
const Unit *unit_field(Fields fields, const char *key);
/* Returns the unit with this name, or NULL. */
const Unit *unit_named(const char *name);
/* Whether a value can be converted from one unit to the other. */
bool units_convert(const Unit *from, const Unit *to);
/* Whether the conversion depends on the GPU's clock frequency, as from cycles to nanoseconds. */
bool conversion_needs_clock(const Unit *from, const Unit *to);
/* Returns the factor that turns a value in `from` into a value in `to`. `clock_mhz` is ignored
 * unless the conversion needs the clock. */
double conversion_factor(const Unit *from, const Unit *to, double clock_mhz);
/* Returns a phrase for the dimension, such as "cycles per operation", for use in messages. */
const char *dimension_name(Dimension dimension);

#endif
