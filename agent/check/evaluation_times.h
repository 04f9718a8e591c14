/* The times of an evaluation, and whether the new kernel is faster than its reference. */
#ifndef SONDE_EVALUATION_TIMES_H
#define SONDE_EVALUATION_TIMES_H

#include "agent/check/evaluate.h"

/* Sets the evaluation's timings and its speed-up from the result of a timed job. */
void evaluation_take_times(Evaluation *evaluation, const KernelProblem *problem,
                           bool times_reference, const BenchmarkResult *result, GpuCapacity gpu);

#endif
