/* Reads and writes elements byte by byte. C has no 8-bit or 16-bit floats, so those are taken apart
 * into sign, exponent and fraction. The host is taken to be little-endian, as all CUDA hosts are.
 */
#include "runtime/worker/dtype.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

const char *const ELEMENT_NAMES[] = {"f64", "f32", "f16", "bf16", "e4m3", "e5m2", "i64",  "i32",
                                     "i16", "i8",  "u64", "u32",  "u16",  "u8",   "bool", NULL};

static const struct {
    size_t bytes;
    double max, tolerance;
    int fraction_bits, bias; /* set only for the 8-bit and 16-bit floats */
} TYPES[] = {
    [ELEMENT_F64] = {8, DBL_MAX, 1e-9, 0, 0},
    [ELEMENT_F32] = {4, FLT_MAX, 1e-4, 0, 0},
    [ELEMENT_F16] = {2, 65504, 4e-3, 10, 15},
    [ELEMENT_BF16] = {2, 0x1.FEp127, 2e-2, 7, 127},
    [ELEMENT_E4M3] = {1, 448, 0.125, 3, 7},
    [ELEMENT_E5M2] = {1, 57344, 0.25, 2, 15},
    [ELEMENT_I64] = {8, 0x1p63 - 1024, 0, 0, 0},
    [ELEMENT_I32] = {4, INT32_MAX, 0, 0, 0},
    [ELEMENT_I16] = {2, INT16_MAX, 0, 0, 0},
    [ELEMENT_I8] = {1, INT8_MAX, 0, 0, 0},
    [ELEMENT_U64] = {8, 0x1p64 - 2048, 0, 0, 0},
    [ELEMENT_U32] = {4, UINT32_MAX, 0, 0, 0},
    [ELEMENT_U16] = {2, UINT16_MAX, 0, 0, 0},
    [ELEMENT_U8] = {1, UINT8_MAX, 0, 0, 0},
    [ELEMENT_BOOL] = {1, 1, 0, 0, 0},
    [ELEMENT_UNKNOWN] = {1, 0, 0, 0, 0},
};

size_t element_bytes(Element type) { return TYPES[type].bytes; }
bool element_is_float(Element type) { return type < ELEMENT_I64; }
bool element_is_signed(Element type) { return type < ELEMENT_U64; }
double element_max(Element type) { return TYPES[type].max; }
double element_tolerance(Element type) { return TYPES[type].tolerance; }

static uint64_t sign_bit(Element type) { return (uint64_t)1 << (8 * TYPES[type].bytes - 1); }

static double read_small_float(Element type, uint64_t bits) {
    int places = TYPES[type].fraction_bits;
    uint64_t one = (uint64_t)1 << places, fraction = bits & (one - 1);
    int exponent = (int)((bits & ~sign_bit(type)) >> places);
    /* `unit` is the value of the fraction's lowest bit. It is a power of two, and is built as the
     * bits of a double because that is faster than ldexp. */
    int unit_exponent = (exponent ? exponent : 1) - TYPES[type].bias - places;
    union {
        uint64_t bits;
        double value;
    } unit = {(uint64_t)(unit_exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
    double size = (double)(fraction + (exponent ? one : 0)) * unit.value;
    if (size > TYPES[type].max)
        size = fraction ? NAN : INFINITY;
    return bits & sign_bit(type) ? -size : size;
}

static uint64_t small_float_bits(Element type, double value) {
    int places = TYPES[type].fraction_bits, least = 1 - TYPES[type].bias;
    int exponent = value != 0 && ilogb(value) > least ? ilogb(value) : least;
    /* A fraction that rounds up to 2 carries into the exponent, as it should. */
    uint64_t bits = ((uint64_t)(exponent - least) << places) +
                    (uint64_t)nearbyint(ldexp(fabs(value), places - exponent));
    return bits | (signbit(value) ? sign_bit(type) : 0);
}

double element_read(Element type, const unsigned char *at) {
    union {
        double f64;
        float f32;
        uint64_t bits;
    } number = {.bits = 0};
    if (type == ELEMENT_F32) { /* This is the common case, and a fixed size copies faster. */
        memcpy(&number.f32, at, sizeof number.f32);
        return (double)number.f32;
    }
    memcpy(&number, at, TYPES[type].bytes);
    if (element_is_float(type))
        return type == ELEMENT_F64 ? number.f64 : read_small_float(type, number.bits);
    if (element_is_signed(type) && number.bits & sign_bit(type))
        return -(double)((~number.bits & (sign_bit(type) - 1)) + 1);
    return (double)number.bits;
}

void element_write(Element type, double value, unsigned char *at) {
    if (type == ELEMENT_F32) {
        memcpy(at, &(float){(float)value}, sizeof(float));
    } else if (type == ELEMENT_F64) {
        memcpy(at, &value, sizeof value);
    } else if (element_is_float(type)) {
        uint64_t bits = small_float_bits(type, value);
        memcpy(at, &bits, TYPES[type].bytes);
    } else {
        uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy(at, &bits, TYPES[type].bytes);
    }
}
