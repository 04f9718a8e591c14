/* What a buffer holds before a launch. Each element is a function of a seed and its index alone. So
 * the GPU can fill a buffer, and later tell what a kernel changed without having kept a copy; and
 * the host can make the same input again in order to save it. This file is both C and CUDA, and its
 * arithmetic rounds alike in both: every product that is added to something is an explicit fma. */
#ifndef SONDE_CONTENTS_H
#define SONDE_CONTENTS_H

#include "templates/harness/elements.h"

typedef enum {
    PATTERN_UNIFORM,     /* evenly from `low` to `high` */
    PATTERN_SCALED_RUNS, /* uniform values, shifted and scaled in runs, with a few outliers */
    PATTERN_CLUSTERS,    /* each run lies in a narrow part of the range from `low` to `high` */
    PATTERN_POISON,      /* NaN for floats, and random bits for integers */
    PATTERN_FILE
} FillPattern;

typedef struct {
    ElementFormat format;
    FillPattern pattern;
    bool is_whole; /* the values are whole numbers, and `high` is one of them */
    double low, high;
    Bits seed;
    const unsigned char *file; /* the data, for PATTERN_FILE */
    /* If not 0, each value is changed by up to this fraction of itself, as rounding would. */
    double jitter;
    Bits jitter_seed;
} Contents;

/* This is the output function of SplitMix64, at any position of its sequence. */
HOST_AND_GPU Bits random_bits(Bits seed, Bits position) {
    Bits bits = seed + (position + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    return bits ^ bits >> 31;
}

/* Returns a number that is at least 0 and below 1. */
HOST_AND_GPU double fraction_of(Bits bits) { return (double)(bits >> 11) * power_of_two(-53); }

HOST_AND_GPU double within_range(const Contents *contents, double value) {
    return fmin(contents->high, fmax(contents->low, value));
}

HOST_AND_GPU double value_at_fraction(const Contents *contents, double fraction) {
    double end = contents->is_whole ? contents->high + 1 : contents->high;
    double value = fma(fraction, end, (1 - fraction) * contents->low);
    return within_range(contents, contents->is_whole ? floor(value) : value);
}

/* Returns bits that the elements of one run share. A run has 2^`length_bits` elements. */
HOST_AND_GPU Bits run_bits(const Contents *contents, Bits index, int length_bits) {
    return random_bits(contents->seed + (Bits)length_bits, index >> length_bits);
}

/* The length of a row is not known, so runs of three lengths each halve, keep or double a value.
 * One value in 512 is 16 times larger still. So the values reach 256 times the ends of the range.
 */
HOST_AND_GPU double value_in_scaled_runs(const Contents *contents, Bits index, Bits own) {
    int exponent = own % 512 ? 0 : 4;
    for (int length_bits = 5; length_bits <= 15; length_bits += 5)
        exponent += (int)((unsigned)run_bits(contents, index, length_bits) % 3) - 1;
    double shift = value_at_fraction(contents, fraction_of(run_bits(contents, index, 12)));
    return (value_at_fraction(contents, fraction_of(own)) + shift) * power_of_two(exponent);
}

/* A run of 4096 elements covers from all of the range down to 1/128 of it. */
HOST_AND_GPU double value_in_clusters(const Contents *contents, Bits index, Bits own) {
    Bits run = run_bits(contents, index, 12);
    double width = power_of_two(-(int)(run % 8));
    double start = floor(fraction_of(run) / width);
    return value_at_fraction(contents, (start + fraction_of(own)) * width);
}

/* Returns the relative change of an element. A float of 32 bits or more always moves by at least
 * one unit in the last place. A narrower float has no such minimum, since the allowance for
 * rounding would then hide arithmetic that is as coarse as its type. */
HOST_AND_GPU double jitter_step(const Contents *contents, Bits index, bool is_narrow) {
    double signed_fraction = fma(2.0, fraction_of(random_bits(contents->jitter_seed, index)), -1.0);
    double step = signed_fraction * contents->jitter;
    if (is_narrow)
        return step;
    return copysign(fmax(fabs(step), power_of_two(-contents->format.fraction_bits)), step);
}

/* A whole number from a file or a range of integers may be an index or a count, so it is not
 * changed. A whole number in a float of under 32 bits is taken to be exact. A step that would leave
 * the range goes the other way, so that a value at the range's end moves too. */
HOST_AND_GPU Bits jittered_bits(const Contents *contents, Bits index, Bits bits) {
    double value = value_of_bits(&contents->format, bits);
    bool is_narrow = contents->format.bytes < sizeof(float);
    bool keeps_whole_numbers = contents->is_whole || contents->pattern == PATTERN_FILE || is_narrow;
    if (value != value || (value == floor(value) && keeps_whole_numbers))
        return bits;
    double step = jitter_step(contents, index, is_narrow);
    double moved = fma(value, step, value);
    bool has_range = contents->pattern == PATTERN_UNIFORM || contents->pattern == PATTERN_CLUSTERS;
    if (has_range && moved != within_range(contents, moved))
        moved = within_range(contents, fma(value, -step, value));
    return bits_of_value(&contents->format, moved);
}

HOST_AND_GPU Bits generated_bits(const Contents *contents, Bits index) {
    Bits own = random_bits(contents->seed, index);
    if (contents->pattern == PATTERN_POISON)
        return (contents->format.is_float ? ~0ULL : own) & all_bits(&contents->format);
    double value;
    if (contents->low == contents->high)
        value = contents->low;
    else if (contents->pattern == PATTERN_SCALED_RUNS)
        value = value_in_scaled_runs(contents, index, own);
    else if (contents->pattern == PATTERN_CLUSTERS)
        value = value_in_clusters(contents, index, own);
    else
        value = value_at_fraction(contents, fraction_of(own));
    return bits_of_value(&contents->format, value);
}

/* Returns the element as it is before a launch, but for any jitter. */
HOST_AND_GPU Bits initial_bits(const Contents *contents, Bits index) {
    if (contents->pattern == PATTERN_FILE)
        return load_element(contents->file, contents->format.bytes, index);
    return generated_bits(contents, index);
}

#endif
