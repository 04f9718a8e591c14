/* Finds reasons not to trust a time: throttling, other processes, and a time that the GPU's roofs
 * rule out. */
#ifndef SONDE_TIMING_DOUBTS_H
#define SONDE_TIMING_DOUBTS_H

#include "agent/check/evaluate.h"

/* The bytes of the inputs that affect the reference's output, and of what it writes, and of
 * scratch. */
typedef struct {
    double read_bytes, written_bytes, scratch_bytes;
} TimedWork;

/* The result must be that of a survey. */
TimedWork timed_work_of(const BenchmarkJob *job, const BenchmarkResult *result);
void warn_of_disturbances(const TimingConditions *conditions, Remarks *warnings);
/* If the new kernel's time is too short for the work that the user stated, returns a sentence that
 * says so, which the caller frees. Otherwise returns NULL, and may add a warning to the evaluation.
 */
char *judge_against_roofs(Worker *worker, const BenchmarkJob *job, TimedWork work,
                          const TimingConditions *conditions, Evaluation *evaluation);

#endif
