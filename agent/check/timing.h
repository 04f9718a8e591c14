/* What can be said about a kernel without any counter: how long it takes between CUDA events, and
 * the resources that it uses. docs/profiling.md lists the fields of its JSON. */
#ifndef SONDE_TIMING_H
#define SONDE_TIMING_H

#include "agent/diagnose/kernel_groups.h"
#include "agent/kernel/candidate.h"

/* What the driver reports about the GPU, which is needed to work out occupancy. NaN if unknown. */
typedef struct {
    double sms, max_threads_per_sm;
} GpuCapacity;

/* The worker must have opened its GPU. */
GpuCapacity gpu_capacity(const Worker *worker);

/* A figure that the driver or ptxas did not give is NaN. */
typedef struct {
    char *kernel, *file;
    size_t steps; /* the times are those of all steps, and the sizes and resources those of the
                     first */
    double blocks, threads_per_block, dynamic_shared_bytes;
    double median_ns, min_ns, max_ns, lower_quartile_ns, upper_quartile_ns;
    double spread_pct; /* the interquartile range, as a percentage of the median */
    size_t repeats;
    double times_ns[MAX_TIMINGS];               /* of each of those */
    double registers, local_bytes, spill_bytes; /* for each thread */
    double static_shared_bytes;
    double blocks_per_sm, theoretical_occupancy_pct, sms;
    double declared_bytes, declared_flops; /* the work of one launch, as the user gave it */
    Roofline roofline;                     /* of the declared work */
    double profiled_ns;                    /* the duration under ncu; NaN until that is known */
} Timing;

/* The roofline has no ceilings until timing_set_ceilings is called. */
Timing timing_of(const Candidate *candidate, const KernelMeasurement *measurement, GpuCapacity gpu);
/* Has only the times. */
Timing timing_of_baseline(const char *name, const char *file, const KernelMeasurement *measurement);
/* Returns NaN if there are no times. */
double median_ns_of(const KernelMeasurement *measurement);
void timing_set_ceilings(Timing *timing, const Ceilings *ceilings);
/* These return a few sentences, which the caller frees. The first includes the second. */
char *timing_summary(const Timing *timing);
char *timing_summary_of_declared_work(const Timing *timing);
/* Makes a report of one launch from the timing, so that the rules and the judge can use it when
 * there are no counters. Free the groups whether or not this succeeds. */
bool kernel_groups_of_timing(KernelGroups *kernels, const Timing *timing, Error *error);
/* Returns the time of each launch, as a list. */
json_t *timing_times_to_json(const Timing *timing);
json_t *timing_to_json(const Timing *timing);
void timing_free(Timing *timing);

#endif
