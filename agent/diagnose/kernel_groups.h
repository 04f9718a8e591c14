/* An ncu report that is ready to diagnose, with its launches grouped by kernel. A report may hold
 * very many launches, so no diagnosis is kept here: each is made when it is asked for. */
#ifndef SONDE_KERNEL_GROUPS_H
#define SONDE_KERNEL_GROUPS_H

#include "agent/diagnose/diagnosis.h"
#include "runtime/base/reporter.h"
#include "runtime/ncu/capture.h"

/* All the launches of one kernel. */
typedef struct {
    const char *name;
    const KernelLaunch *typical; /* the launch of median duration, which stands for the kernel */
    const KernelLaunch *first;
    double launches;
    double total_ns;       /* NaN if none of the launches has a duration */
    bool all_timed;        /* every launch has a duration */
    JudgeVerdict *verdict; /* a model's opinion on the typical launch, or NULL */
} KernelGroup;

typedef struct {
    const Ruleset *ruleset;
    Ceilings ceilings; /* none, until the caller sets them */
    Report report;
    const KernelLaunch **launches; /* those that pass the filter, in the report's order */
    KernelGroup *groups;           /* the costliest first */
    size_t launch_count, group_count;
    double other_kernels_ns; /* the time in kernels that the report or the filter leaves out */
} KernelGroups;

/* Each of the next four functions fails if there is no launch. Free the groups in either case. */

/* `filter` selects kernels by name, and may be NULL. For an .ncu-rep, this leaves out the source
 * lines and the PM samples; see kernel_groups_read_source_and_samples. */
bool kernel_groups_read(KernelGroups *kernels, const char *path, const Pattern *filter,
                        Error *error);
bool kernel_groups_of_pages(KernelGroups *kernels, const LaunchPages launches[], size_t count,
                            Error *error);
/* A capture profiles one launch of each kernel. So each group's launches and time are taken from
 * the capture's totals, which cover the whole program. */
bool kernel_groups_of_capture(KernelGroups *kernels, const Capture *capture, Error *error);
/* Makes one launch from values that were measured without ncu. */
bool kernel_groups_of_values(KernelGroups *kernels, const char *kernel, const KnownMetric values[],
                             size_t count, Error *error);

/* Adds source lines and PM samples for a few launches, if `path` is an .ncu-rep. */
void kernel_groups_read_source_and_samples(KernelGroups *kernels, const char *path);
/* Warns if ncu printed errors into the report, or if the ceilings are from another GPU. */
void kernel_groups_warn(const KernelGroups *kernels, Reporter *reporter);
/* Returns the group's percentage of the time in all kernels. */
double kernel_groups_share_pct(const KernelGroups *kernels, const KernelGroup *group);
/* The diagnosis includes the model's verdict, if there is one on this launch. */
Diagnosis kernel_groups_diagnose(const KernelGroups *kernels, const KernelLaunch *launch);
void kernel_groups_free(KernelGroups *kernels);

#endif
