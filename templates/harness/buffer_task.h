/* The work that the GPU does on a buffer around a user's launch: filling it, seeing what a kernel
 * did to it, and comparing it with the reference's output. run_buffer_task is one thread's share.
 * This file is both C and CUDA, so the simulated GPU of the tests runs this very code. */
#ifndef SONDE_BUFFER_TASK_H
#define SONDE_BUFFER_TASK_H

#include "templates/harness/contents.h"

typedef enum {
    TASK_FILL,         /* writes the contents, and the guard bytes on both sides */
    TASK_CHECK_GUARDS, /* counts the guard bytes that have changed */
    TASK_INSPECT,      /* counts and samples the elements that a kernel wrote */
    TASK_KEEP,         /* copies the buffer to `expected` */
    TASK_COMPARE,      /* compares the buffer with `expected`, or else with its contents */
    TASK_ADD_NOISE,    /* raises `noise` to each element's distance from `expected` */
    TASK_SORT_STEP     /* one step of a bitonic sort */
} TaskKind;

enum { MAGNITUDE_SAMPLES = 1024 };

/* What tasks found in one buffer. It starts as all zeros. */
typedef struct {
    Bits changed_before, changed_after; /* guard bytes */
    Bits written, nans, infinities;     /* from TASK_INSPECT */
    Bits inexact; /* of the written elements, those that are not small whole numbers */
    Bits differing, differing_nans;
    Bits unchanged;      /* of the differing elements, those that still have their contents */
    Bits inverted_first; /* ~index of the first that differs, so that the maximum finds it */
    /* These are doubles of at least 0, whose bits sort as their values do. */
    ElementWord largest_gap, largest_relative_gap;
    /* One finite, non-zero magnitude that was written in each part of the buffer, or else 0. */
    double magnitudes[MAGNITUDE_SAMPLES];
} BufferTally;

/* A float may be `atol` plus `rtol` times its expected magnitude away. On top of that comes an
 * allowance for rounding: the larger of `least_noise` and the element's own noise, but no more than
 * `most_noise_fraction` of its expected magnitude plus `typical`. */
typedef struct {
    double atol, rtol, typical;
    double least_noise, most_noise_fraction;
} Limits;

typedef struct {
    TaskKind kind;
    Contents contents;
    unsigned char *data;
    Bits count;
    Bits bytes_before, bytes_after; /* the guard bytes */
    /* The reference's output, or NULL. It is scrambled with `key`, so that a kernel which finds it
     * in memory cannot copy it. */
    unsigned char *expected;
    Bits key;
    float *noise; /* for each element; may be NULL */
    double noise_factor;
    Limits limits;
    Bits partner_mask; /* a step of the sort orders element i and element i ^ partner_mask */
    BufferTally *tally;
} BufferTask;

/* A thread handles the indices `first`, `first` + `stride`, and so on. */
typedef struct {
    Bits first, stride;
} Share;

HOST_AND_GPU void tally_add(Bits *total, Bits amount) {
#ifdef __CUDACC__
    if (amount)
        atomicAdd(total, amount);
#else
    *total += amount;
#endif
}

HOST_AND_GPU void tally_raise(Bits *highest, Bits value) {
    if (value <= *highest)
        return;
#ifdef __CUDACC__
    atomicMax(highest, value);
#else
    *highest = value;
#endif
}

/* Read as floats of 16 bits or more, guard bytes are NaN, which spoils whatever is computed from
 * them. They are also random, so that a copy from one buffer's guard to another's shows. */
HOST_AND_GPU unsigned char guard_byte(const BufferTask *task, const unsigned char *at) {
    Bits offset = (Bits)(at - task->data);
    if (offset % 2)
        return 0xFF;
    return (unsigned char)(0xF1 + (unsigned)random_bits(~task->contents.seed, offset) % 14);
}

HOST_AND_GPU void visit_guards(const BufferTask *task, Share share) {
    Bits before = task->bytes_before, changed_before = 0, changed_after = 0;
    Bits data_bytes = task->count * task->contents.format.bytes;
    for (Bits i = share.first; i < before + task->bytes_after; i += share.stride) {
        unsigned char *at = task->data - before + i + (i < before ? 0 : data_bytes);
        unsigned char byte = guard_byte(task, at);
        if (task->kind == TASK_FILL)
            *at = byte;
        else if (*at != byte && i < before)
            changed_before++;
        else if (*at != byte)
            changed_after++;
    }
    tally_add(&task->tally->changed_before, changed_before);
    tally_add(&task->tally->changed_after, changed_after);
}

HOST_AND_GPU Bits scrambled(const BufferTask *task, Bits index, Bits bits) {
    return bits ^ (random_bits(task->key, index) & all_bits(&task->contents.format));
}

HOST_AND_GPU Bits expected_bits(const BufferTask *task, Bits index, Bits initial) {
    if (!task->expected)
        return initial;
    return scrambled(task, index, load_element(task->expected, task->contents.format.bytes, index));
}

/* What one thread has found so far. */
typedef struct {
    Bits written, nans, infinities, inexact;
    Bits differing, differing_nans, unchanged, inverted_first;
    ElementWord largest_gap, largest_relative_gap;
} Findings;

/* Each part of the buffer has one element, at a random place, that is preferred as its sample. Any
 * other serves until then, so that a part with few results has a sample too. */
HOST_AND_GPU void inspect_element(const BufferTask *task, Bits index, Bits bits, Findings *found) {
    double magnitude = fabs(value_of_bits(&task->contents.format, bits));
    int part_bits = 0;
    while (task->count > (Bits)MAGNITUDE_SAMPLES << part_bits)
        part_bits++;
    Bits part = index >> part_bits;
    bool is_preferred = !((index ^ random_bits(0, part)) & ((1ULL << part_bits) - 1));
    double *sample = &task->tally->magnitudes[part];
    found->written++;
    /* In the last two bits of a float's range of whole numbers, rounding often gives one too. */
    found->inexact += magnitude != floor(magnitude) ||
                      magnitude >= power_of_two(task->contents.format.fraction_bits - 1);
    if (isnan(magnitude))
        found->nans++;
    else if (isinf(magnitude))
        found->infinities++;
    else if (magnitude > 0 && (is_preferred || *sample == 0))
        *sample = magnitude;
}

HOST_AND_GPU double allowed_gap(const BufferTask *task, Bits index, double magnitude) {
    const Limits *limits = &task->limits;
    double noise = limits->least_noise;
    if (task->noise)
        noise = fmax(noise, task->noise_factor * (double)task->noise[index]);
    double most_noise = limits->most_noise_fraction * (magnitude + limits->typical);
    return limits->atol + limits->rtol * magnitude + fmin(noise, most_noise);
}

/* Equal infinities match. NaN matches only where both kernels left it as they found it. */
HOST_AND_GPU void compare_element(const BufferTask *task, Bits index, Bits bits, Bits initial,
                                  Findings *found) {
    const ElementFormat *format = &task->contents.format;
    Bits wanted_bits = expected_bits(task, index, initial);
    double wanted = value_of_bits(format, wanted_bits);
    if (bits == wanted_bits && (bits == initial || !isnan(wanted)))
        return;
    double value = value_of_bits(format, bits), gap = fabs(value - wanted);
    found->largest_gap.f64 = fmax(found->largest_gap.f64, gap);
    bool has_tolerance = format->is_float || task->limits.atol > 0;
    if (has_tolerance && !isinf(gap) && gap <= allowed_gap(task, index, fabs(wanted)))
        return;
    double relative_gap = gap / (fabs(wanted) + task->limits.typical);
    if (isnan(relative_gap))
        relative_gap = power_of_two(1023);
    found->largest_relative_gap.f64 = fmax(found->largest_relative_gap.f64, relative_gap);
    if (!found->differing)
        found->inverted_first = ~index;
    found->differing++;
    found->differing_nans += isnan(value) || isnan(wanted);
    found->unchanged += bits == initial;
}

HOST_AND_GPU void add_noise(const BufferTask *task, Bits index, Bits bits) {
    const ElementFormat *format = &task->contents.format;
    double wanted = value_of_bits(format, expected_bits(task, index, bits));
    double gap = fabs(value_of_bits(format, bits) - wanted);
    if (!isinf(gap) && gap > (double)task->noise[index])
        task->noise[index] = (float)gap;
}

HOST_AND_GPU void add_findings(BufferTally *tally, const Findings *found) {
    tally_add(&tally->written, found->written);
    tally_add(&tally->nans, found->nans);
    tally_add(&tally->infinities, found->infinities);
    tally_add(&tally->inexact, found->inexact);
    tally_add(&tally->differing, found->differing);
    tally_add(&tally->differing_nans, found->differing_nans);
    tally_add(&tally->unchanged, found->unchanged);
    tally_raise(&tally->inverted_first, found->inverted_first);
    tally_raise(&tally->largest_gap.bits, found->largest_gap.bits);
    tally_raise(&tally->largest_relative_gap.bits, found->largest_relative_gap.bits);
}

/* These three tasks need each element's initial contents. They share one loop, so that the code
 * which generates those is compiled once. */
HOST_AND_GPU void visit_contents(const BufferTask *task, Share share) {
    const Contents *contents = &task->contents;
    unsigned bytes = contents->format.bytes;
    Findings found = {0, 0, 0, 0, 0, 0, 0, 0, {0}, {0}};
    for (Bits i = share.first; i < task->count; i += share.stride) {
        Bits initial = initial_bits(contents, i);
        if (task->kind == TASK_FILL) {
            store_element(task->data, bytes, i,
                          contents->jitter > 0 ? jittered_bits(contents, i, initial) : initial);
            continue;
        }
        Bits bits = load_element(task->data, bytes, i);
        if (task->kind == TASK_COMPARE)
            compare_element(task, i, bits, initial, &found);
        else if (bits != initial)
            inspect_element(task, i, bits, &found);
    }
    add_findings(task->tally, &found);
}

/* Returns bits that sort as the element's value does. */
HOST_AND_GPU Bits sort_key(const ElementFormat *format, Bits bits) {
    if (format->is_float && bits & sign_bit(format))
        return ~bits & all_bits(format);
    return format->is_signed ? bits ^ sign_bit(format) : bits;
}

HOST_AND_GPU void order_with_partner(const BufferTask *task, Bits index, Bits bits) {
    const ElementFormat *format = &task->contents.format;
    Bits partner = index ^ task->partner_mask;
    if (partner < index || partner >= task->count)
        return;
    Bits other = load_element(task->data, format->bytes, partner);
    if (sort_key(format, other) < sort_key(format, bits)) {
        store_element(task->data, format->bytes, index, other);
        store_element(task->data, format->bytes, partner, bits);
    }
}

HOST_AND_GPU void visit_elements(const BufferTask *task, Share share) {
    unsigned bytes = task->contents.format.bytes;
    for (Bits i = share.first; i < task->count; i += share.stride) {
        Bits bits = load_element(task->data, bytes, i);
        if (task->kind == TASK_KEEP)
            store_element(task->expected, bytes, i, scrambled(task, i, bits));
        else if (task->kind == TASK_ADD_NOISE)
            add_noise(task, i, bits);
        else
            order_with_partner(task, i, bits);
    }
}

HOST_AND_GPU void run_buffer_task(const BufferTask *task, Share share) {
    if (task->kind == TASK_FILL || task->kind == TASK_CHECK_GUARDS)
        visit_guards(task, share);
    if (task->kind == TASK_FILL || task->kind == TASK_INSPECT || task->kind == TASK_COMPARE)
        visit_contents(task, share);
    else if (task->kind != TASK_CHECK_GUARDS)
        visit_elements(task, share);
}

#endif
