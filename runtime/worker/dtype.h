/* The element types that a kernel's buffers and scalar arguments can have, with conversions between
 * their bytes and a double. */
#ifndef SONDE_DTYPE_H
#define SONDE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>

/* templates/harness/signature.cuh repeats these numbers, and array_file.c has tables in this order.
 * Floats come first, then signed integers, then unsigned ones. */
typedef enum {
    ELEMENT_F64,
    ELEMENT_F32,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_E4M3,
    ELEMENT_E5M2,
    ELEMENT_I64,
    ELEMENT_I32,
    ELEMENT_I16,
    ELEMENT_I8,
    ELEMENT_U64,
    ELEMENT_U32,
    ELEMENT_U16,
    ELEMENT_U8,
    ELEMENT_BOOL,
    ELEMENT_UNKNOWN,
} Element;
extern const char *const ELEMENT_NAMES[];

size_t element_bytes(Element type);
bool element_is_float(Element type);
bool element_is_signed(Element type);
/* Returns the largest finite value of the type that a double can also hold. */
double element_max(Element type);
/* Returns the relative difference that rounding alone may cause between two results. It is 0 for an
 * integer type. */
double element_tolerance(Element type);
double element_read(Element type, const unsigned char *at);
/* Rounds to the nearest value of the type. The value must be within the type's range. */
void element_write(Element type, double value, unsigned char *at);

#endif
