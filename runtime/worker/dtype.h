/* The types of number that a kernel's buffers and scalars hold. */
#ifndef SONDE_DTYPE_H
#define SONDE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>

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
/* The largest finite value. */
double element_max(Element type);
/* How far apart two results may be by rounding alone, as a share; 0 for whole numbers. */
double element_tolerance(Element type);
double element_read(Element type, const unsigned char *at);
/* Rounds to the nearest. The value must be within the type's range. */
void element_write(Element type, double value, unsigned char *at);

#endif
