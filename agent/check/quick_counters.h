/* Reads the counters of a user's kernels through CUPTI, inside the running worker. That takes a
 * fraction of the time that ncu needs, but gives no source lines and no timeline. */
#ifndef SONDE_QUICK_COUNTERS_H
#define SONDE_QUICK_COUNTERS_H

#include "agent/kernel/problem.h"
#include "runtime/ncu/capture.h"

typedef enum { COUNT_BOTH_KERNELS, COUNT_NEW_KERNEL } CountedSides;

/* Adds a launch to the capture for each step, the reference's first. Each has only a raw page, in
 * ncu's form. Returns false, and adds none, if the counters cannot be read for any reason. */
bool capture_quick_counters(Worker *worker, const KernelProblem *problem, Inputs inputs,
                            CountedSides sides, Capture *capture);

#endif
