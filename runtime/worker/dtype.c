/* Holds the table of element types. templates/harness/elements.h does the conversions. The host is
 * taken to be little-endian, as all CUDA hosts are. */
#include "runtime/worker/dtype.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

const char *const ELEMENT_NAMES[] = {"f64", "f32", "f16", "bf16", "e4m3", "e5m2", "i64",  "i32",
                                     "i16", "i8",  "u64", "u32",  "u16",  "u8",   "bool", NULL};

static const struct {
    ElementFormat format;
    double tolerance;
} TYPES[] = {
    [ELEMENT_F64] = {{8, true, true, 52, 1023, DBL_MAX}, 1e-9},
    [ELEMENT_F32] = {{4, true, true, 23, 127, FLT_MAX}, 1e-4},
    [ELEMENT_F16] = {{2, true, true, 10, 15, 65504}, 4e-3},
    [ELEMENT_BF16] = {{2, true, true, 7, 127, 0x1.FEp127}, 2e-2},
    [ELEMENT_E4M3] = {{1, true, true, 3, 7, 448}, 0.125},
    [ELEMENT_E5M2] = {{1, true, true, 2, 15, 57344}, 0.25},
    [ELEMENT_I64] = {{8, false, true, 0, 0, 0x1p63 - 1024}, 0},
    [ELEMENT_I32] = {{4, false, true, 0, 0, INT32_MAX}, 0},
    [ELEMENT_I16] = {{2, false, true, 0, 0, INT16_MAX}, 0},
    [ELEMENT_I8] = {{1, false, true, 0, 0, INT8_MAX}, 0},
    [ELEMENT_U64] = {{8, false, false, 0, 0, 0x1p64 - 2048}, 0},
    [ELEMENT_U32] = {{4, false, false, 0, 0, UINT32_MAX}, 0},
    [ELEMENT_U16] = {{2, false, false, 0, 0, UINT16_MAX}, 0},
    [ELEMENT_U8] = {{1, false, false, 0, 0, UINT8_MAX}, 0},
    [ELEMENT_BOOL] = {{1, false, false, 0, 0, 1}, 0},
    [ELEMENT_UNKNOWN] = {{1, false, false, 0, 0, 0}, 0},
};

const ElementFormat *element_format(Element type) { return &TYPES[type].format; }
size_t element_bytes(Element type) { return TYPES[type].format.bytes; }
bool element_is_float(Element type) { return TYPES[type].format.is_float; }
bool element_is_signed(Element type) { return TYPES[type].format.is_signed; }
double element_max(Element type) { return TYPES[type].format.max; }
double element_tolerance(Element type) { return TYPES[type].tolerance; }

double element_min(Element type) {
    if (element_is_float(type))
        return -element_max(type);
    return element_is_signed(type) ? -element_max(type) - 1 : 0;
}

double element_read(Element type, const unsigned char *at) {
    Bits bits = 0;
    memcpy(&bits, at, element_bytes(type));
    return value_of_bits(element_format(type), bits);
}

void element_write(Element type, double value, unsigned char *at) {
    Bits bits = bits_of_value(element_format(type), value);
    memcpy(at, &bits, element_bytes(type));
}
