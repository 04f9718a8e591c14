/* The one way to run a user's kernel: time it and, given a reference version, check its output
 * against that and compare their times. It needs no ncu, and writes no file. */
#ifndef SONDE_EVALUATE_H
#define SONDE_EVALUATE_H

#include "agent/check/output_check.h"
#include "agent/check/timing.h"

/* How the candidate compares with the reference. */
typedef struct {
    Timing reference;
    OutputCheck output;
    double speedup;     /* the reference's median time, divided by the candidate's */
    bool beyond_spread; /* the interquartile ranges of the two kernels' times do not overlap */
} KernelComparison;

/* If the outcome is not OUTCOME_OK, no other field is set. */
typedef struct {
    /* OUTCOME_REFUSED also covers arguments that do not fit the kernel's parameters. */
    Outcome outcome;
    Timing timing;
    bool cold_caches; /* the caches were emptied before each timed launch */
    bool has_reference;
    KernelComparison comparison;
} Evaluation;

/* Both candidates must have been built. `reference` may be NULL. Returns false if a kernel could
 * not be run to its end; a kernel that runs but is wrong still succeeds here. The error is
 * ERROR_BAD_INPUT for a launch that was refused, ERROR_FAILED for a fault or a timeout, and
 * ERROR_UNAVAILABLE if the worker cannot do the job. Free the evaluation in either case. */
bool evaluate_kernel(Worker *worker, const Candidate *candidate, const Candidate *reference,
                     Evaluation *evaluation, Error *error);
void evaluation_free(Evaluation *evaluation);

/* Builds the job that evaluate_kernel runs. Free the job whether or not this succeeds. */
bool benchmark_job_of(const Candidate *candidate, const Candidate *reference, BenchmarkJob *job,
                      Error *error);

/* Returns by how many percent the candidate is slower. It is negative for a faster one. */
double kernel_comparison_slower_pct(const KernelComparison *comparison);
/* Returns sentences on the output and the times, which the caller frees. The evaluation must have a
 * reference. */
char *comparison_summary(const Evaluation *evaluation);
/* Returns the "against" of profile.json, except for its "diff". */
json_t *kernel_comparison_to_json(const Evaluation *evaluation);

#endif
