/* Decides whether a new kernel gives the same answer as the old one, from the worker's comparison
 * of each buffer that either of them changed. */
#ifndef SONDE_OUTPUT_CHECK_H
#define SONDE_OUTPUT_CHECK_H

#include "runtime/worker/benchmark_job.h"

/* Only OUTPUTS_MATCH counts as correct. The last two mean that any kernel could have passed. */
typedef enum {
    OUTPUTS_DIFFER,
    OUTPUTS_MATCH,
    OUTPUTS_ONLY_ZEROS, /* the old kernel wrote nothing but zeros and infinities */
    OUTPUTS_UNWRITTEN,  /* the old kernel changed no buffer that is compared */
} OutputVerdict;

typedef struct {
    size_t argument; /* the buffer's position among the new kernel's arguments, counting from 1 */
    BufferComparison comparison;
} CheckedBuffer;

typedef struct {
    OutputVerdict verdict;
    CheckedBuffer *buffers;
    size_t buffer_count;
} OutputCheck;

/* The job must have two kernels. */
OutputCheck output_check_of(const BenchmarkJob *job, const BenchmarkResult *result);
/* Adds a sentence on the verdict, and one on each buffer that differs. */
void output_check_describe(const OutputCheck *check, Text *text);
/* Returns an array with an object for each buffer that was compared. */
json_t *output_check_to_json(const OutputCheck *check);
void output_check_free(OutputCheck *check);

#endif
