/* Reads ncu's PM (performance monitor) sampling: the values of one metric at regular intervals
 * during a launch, as --print-metric-instances prints them. */
#ifndef SONDE_SAMPLING_H
#define SONDE_SAMPLING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One sampled metric, with its samples still as text. */
typedef struct {
    const char *metric, *cell;
    char decimal_mark;
} Sampling;

typedef struct {
    double *values;
    size_t count;
    double interval_ns; /* NaN if the samples came without their times */
    /* The time of the last sample, or 0 if it is not given. Metrics that ncu sampled in the same
     * replay of the kernel have the same value here. */
    uint64_t last_ns;
} Samples;

bool is_sampled_metric(const char *name);
/* The caller frees the values. */
Samples sampling_read(const Sampling *sampling);

#endif
