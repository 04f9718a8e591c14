/* The element types that a kernel's buffers and scalar arguments can have, with conversions between
 * their bits and a double. This file is both C and CUDA, so that the host and the GPU convert
 * alike. Neither has 8-bit or 16-bit floats without further headers, so those are taken apart into
 * sign, exponent and fraction. */
#ifndef SONDE_ELEMENTS_H
#define SONDE_ELEMENTS_H

#ifdef __CUDACC__
#define HOST_AND_GPU __device__ inline
#else
#include <math.h>
#include <stdbool.h>
#define HOST_AND_GPU static inline
#endif

/* An element's bytes, in the low end of the word. */
typedef unsigned long long Bits;

/* signature.cuh repeats these numbers, and agent/kernel/array_file.c has tables in this order.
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
    ELEMENT_UNKNOWN
} Element;

/* How a type's values are stored. runtime/worker/dtype.c has one for each type. */
typedef struct {
    unsigned bytes;
    bool is_float, is_signed;
    int fraction_bits, bias; /* set only for floats */
    double max;              /* the largest finite value that a double can also hold */
} ElementFormat;

typedef union {
    Bits bits;
    double f64;
    float f32;
} ElementWord;

HOST_AND_GPU Bits sign_bit(const ElementFormat *format) { return 1ULL << (8 * format->bytes - 1); }

HOST_AND_GPU Bits all_bits(const ElementFormat *format) { return 2 * sign_bit(format) - 1; }

/* The exponent must be that of a normal double. */
HOST_AND_GPU double power_of_two(int exponent) {
    ElementWord word = {(Bits)(exponent + 1023) << 52};
    return word.f64;
}

HOST_AND_GPU double small_float_value(const ElementFormat *format, Bits bits) {
    int places = format->fraction_bits, exponent = (int)((bits & ~sign_bit(format)) >> places);
    Bits one = 1ULL << places, fraction = bits & (one - 1);
    double last_place = power_of_two((exponent ? exponent : 1) - format->bias - places);
    ElementWord size;
    size.f64 = (double)(fraction + (exponent ? one : 0)) * last_place;
    if (size.f64 > format->max)
        size.bits = fraction ? 0x7FF8ULL << 48 : 0x7FF0ULL << 48; /* NaN, or infinity */
    return bits & sign_bit(format) ? -size.f64 : size.f64;
}

HOST_AND_GPU Bits small_float_bits(const ElementFormat *format, double value) {
    ElementWord word;
    word.f64 = value;
    int places = format->fraction_bits, least = 1 - format->bias;
    int exponent = (int)(word.bits >> 52 & 0x7FF) - 1023;
    if (exponent < least)
        exponent = least;
    /* A fraction that rounds up to 2 carries into the exponent, as it should. */
    Bits bits = ((Bits)(exponent - least) << places) +
                (Bits)rint(fabs(value) * power_of_two(places - exponent));
    return bits | (word.bits >> 63 ? sign_bit(format) : 0);
}

HOST_AND_GPU double value_of_bits(const ElementFormat *format, Bits bits) {
    ElementWord word = {bits};
    if (format->is_float && format->bytes == 4)
        return (double)word.f32;
    if (format->is_float)
        return format->bytes == 8 ? word.f64 : small_float_value(format, bits);
    if (format->is_signed && bits & sign_bit(format))
        return -(double)((~bits & all_bits(format)) + 1);
    return (double)bits;
}

/* Rounds to the nearest value of the type. The value must be within the type's range. */
HOST_AND_GPU Bits bits_of_value(const ElementFormat *format, double value) {
    ElementWord word = {0};
    if (!format->is_float)
        word.bits = value < 0 ? (Bits)(long long)value : (Bits)value;
    else if (format->bytes == 8)
        word.f64 = value;
    else if (format->bytes == 4)
        word.f32 = (float)value;
    else
        word.bits = small_float_bits(format, value);
    return word.bits & all_bits(format);
}

/* The array must be aligned for its elements. */
HOST_AND_GPU Bits load_element(const unsigned char *array, unsigned bytes, Bits index) {
    if (bytes == 4)
        return ((const unsigned *)array)[index];
    if (bytes == 2)
        return ((const unsigned short *)array)[index];
    return bytes == 8 ? ((const Bits *)array)[index] : array[index];
}

HOST_AND_GPU void store_element(unsigned char *array, unsigned bytes, Bits index, Bits bits) {
    if (bytes == 4)
        ((unsigned *)array)[index] = (unsigned)bits;
    else if (bytes == 2)
        ((unsigned short *)array)[index] = (unsigned short)bits;
    else if (bytes == 8)
        ((Bits *)array)[index] = bits;
    else
        array[index] = (unsigned char)bits;
}

#endif
