/* What each kind of input puts in a buffer. docs/checking.md has the table. A range that the user
 * gave is never left, and files and constants are the same in every kind. */
#ifndef SONDE_INPUT_KINDS_H
#define SONDE_INPUT_KINDS_H

#include "runtime/worker/benchmark_job.h"
#include "templates/harness/contents.h"

/* For a buffer that is filled from a file, the caller must set `file` in the result. */
Contents contents_of(const BenchmarkJob *job, size_t index, Inputs inputs);
/* Whether the buffer gets other values from each seed. */
bool buffer_is_random(const BenchmarkBuffer *buffer);
/* Whether the two give some buffer another range or pattern. Their seeds do not count. */
bool inputs_differ(const BenchmarkJob *job, Inputs a, Inputs b);
/* Makes on the host what the GPU puts in the buffer. It fails only if a file cannot be read. */
bool contents_make(const BenchmarkJob *job, size_t index, Inputs inputs, unsigned char *data,
                   Error *error);

#endif
