/* The facts about each element type, and conversions between an element's bytes and a double. */
#ifndef SONDE_DTYPE_H
#define SONDE_DTYPE_H

#include <stddef.h>

#include "templates/harness/elements.h"

extern const char *const ELEMENT_NAMES[];

const ElementFormat *element_format(Element type);
size_t element_bytes(Element type);
bool element_is_float(Element type);
bool element_is_signed(Element type);
/* These return the ends of the type's finite values, as far as a double can hold them. */
double element_min(Element type);
double element_max(Element type);
/* Returns the relative difference that rounding alone may cause between two results. It is 0 for an
 * integer type. */
double element_tolerance(Element type);
double element_read(Element type, const unsigned char *at);
/* Rounds to the nearest value of the type. The value must be within the type's range. */
void element_write(Element type, double value, unsigned char *at);

#endif
