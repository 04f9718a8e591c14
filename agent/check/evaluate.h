/* The one way to run a user's kernel: time it and, given a reference or expected outputs, check
 * that it is right and compare the times. It needs no ncu, and writes no file. */
#ifndef SONDE_EVALUATE_H
#define SONDE_EVALUATE_H

#include "agent/check/kernel_check.h"
#include "agent/check/timing.h"
#include "agent/kernel/problem.h"

/* A tuner's quick evaluation: a few timed launches on one input, each of which is compared. */
typedef struct {
    const Values *sizes;   /* NULL for the timed sizes */
    uint64_t seed;         /* see PURPOSE_SCREEN */
    bool is_only_positive; /* as a whole evaluation of the same reference has found */
    double give_up_ns;     /* unless it is 0, the launches stop if the first two are above it */
} Screening;

typedef struct {
    uint32_t seed;
    unsigned timed_launches;    /* the most; 0 stands for MAX_TIMINGS */
    const Screening *screening; /* NULL for the whole evaluation */
    bool sanitizes;
    double sanitizer_timeout_s;
    Reporter *reporter; /* may be NULL */
} CheckOptions;

typedef enum { SPEED_SAME, SPEED_FASTER, SPEED_SLOWER } SpeedChange;

typedef struct {
    bool has_timing; /* false if a kernel faulted or hung before it had been timed */
    Timing timing;
    Inputs timed_inputs;
    bool cold_caches; /* the caches were emptied before each timed launch */
    /* Only a whole check gives these four: the worker's quick measurements of the GPU's roofs, per
     * second, and the bytes of the buffers that the reference reads and writes, and writes alone.
     */
    double dram_roof, fp32_roof, buffer_bytes, written_bytes;

    bool is_checked;
    KernelCheck check;

    /* The rest is set only if there is a reference, and both were timed. */
    bool has_reference;
    Timing reference_timing;
    double speedup;     /* the reference's median time, divided by the candidate's */
    bool beyond_spread; /* the interquartile ranges of the two kernels' times do not overlap */
    SpeedChange speed;

    /* With a module, `reference_timing` is that of the faster baseline. An unknown time is NaN. */
    json_t *module;
    double baseline_ns[BASELINE_COUNT];
    double library_ns; /* of the steps that call cuBLAS, alone */
} Evaluation;

/* The problem must have been built. A kernel that is checked gets a verdict even if it faults or
 * hangs. Otherwise the error is ERROR_BAD_INPUT for a launch that was refused, ERROR_FAILED for a
 * fault or a timeout, and ERROR_UNAVAILABLE if the worker cannot do the job. Free the evaluation in
 * either case. */
bool evaluate_kernel(Worker *worker, const KernelProblem *problem, CheckOptions options,
                     Evaluation *evaluation, Error *error);
/* Returns by how many percent the candidate is slower. It is negative for a faster one. */
double evaluation_slower_pct(const Evaluation *evaluation);
void evaluation_free(Evaluation *evaluation);

#endif
