/* Chooses how far each element of a buffer may lie from the reference's. docs/checking.md gives the
 * rules. */
#ifndef SONDE_TOLERANCES_H
#define SONDE_TOLERANCES_H

#include "runtime/worker/benchmark_job.h"
#include "templates/harness/buffer_task.h"

/* Fewer results than this say little about their typical size. */
enum { FEW_RESULTS = 64 };

/* What the reference wrote in one buffer. */
typedef struct {
    double typical;    /* from typical_of */
    bool is_unchanged; /* it wrote nothing there */
    bool is_exact;     /* it wrote only small whole numbers there */
    bool wrote_floats; /* in any buffer that is compared */
} ReferenceOutput;

/* Returns the median of the magnitudes above 0, or 0 if there are none. It leaves them sorted and
 * without repeats at the start of the array. */
double typical_of(double magnitudes[], size_t count);
/* Returns the limits without any allowance for the problem's sensitivity to rounding. */
Limits plain_limits(const BenchmarkJob *job, size_t buffer, ReferenceOutput output);

#endif
