/* A trial's buffers on the host: what goes into them, and whether two kernels left the same. */
#ifndef SONDE_BUFFER_DATA_H
#define SONDE_BUFFER_DATA_H

#include "runtime/worker/benchmark_job.h"

size_t buffer_bytes(const TrialBuffer *buffer);
/* The same seed gives the same contents. */
bool contents_fill(const TrialBuffer *buffer, uint64_t seed, unsigned char *bytes, Error *error);

typedef struct {
    const unsigned char *before, *old, *new;
} Outputs;

/* A new object, as in the "buffers" of docs/profiling.md. A tolerance of NaN is chosen here. */
json_t *contents_compare(const TrialBuffer *buffer, Outputs outputs, double rtol, double atol);

#endif
