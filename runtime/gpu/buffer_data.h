/* The host's copies of a benchmark's buffers: the data that goes into them, and the comparison of
 * what two kernels leave in them. */
#ifndef SONDE_BUFFER_DATA_H
#define SONDE_BUFFER_DATA_H

#include "runtime/worker/benchmark_job.h"

/* The same seed always gives the same contents. It fails only if an array file cannot be read. */
bool buffer_fill(const BenchmarkBuffer *buffer, uint64_t seed, unsigned char *bytes, Error *error);

/* One buffer's contents before any launch, after the old kernel, and after the new one. */
typedef struct {
    const unsigned char *before, *old, *new;
} Outputs;

/* Integers must be equal. Floats must be within `atol` plus `rtol` times the old value. If `rtol`
 * is NaN it is chosen from the element type, and if `atol` is NaN, from the old kernel's results.
 */
BufferComparison buffer_compare(const BenchmarkBuffer *buffer, Outputs outputs, double rtol,
                                double atol);

#endif
