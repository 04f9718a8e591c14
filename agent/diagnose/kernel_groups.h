/* A report, with its launches grouped by kernel. */
#ifndef SONDE_KERNEL_GROUPS_H
#define SONDE_KERNEL_GROUPS_H

#include "agent/diagnose/diagnosis.h"

typedef struct {
    const char *name;
    const KernelLaunch *typical; /* the launch of median duration */
    const KernelLaunch *first;
    double launches, total_ns; /* the time is NaN if no launch gives it */
    bool all_timed;
} KernelGroup;

typedef struct {
    const Ruleset *ruleset;
    Ceilings ceilings;
    Report report;
    const KernelLaunch **launches; /* those that the filter lets through, in the file's order */
    KernelGroup *groups;           /* the costliest first */
    size_t launch_count, group_count;
    double unseen_ns; /* in the program's other kernels */
} KernelGroups;

/* `filter` may be NULL. Free the study whether or not this succeeds. */
bool study_open(KernelGroups *study, const Ruleset *ruleset, const char *path,
                const Pattern *filter, Error *error);
bool study_of_pages(KernelGroups *study, const Ruleset *ruleset, const LaunchPages launches[],
                    size_t count, Error *error);
/* Takes each kernel's launches and time from a capture's "kernels", which saw the whole program. */
void study_weigh(KernelGroups *study, json_t *kernels);
double study_share_pct(const KernelGroups *study, const KernelGroup *group);
/* Adds source lines and PM samples for the costliest kernels, if `path` is an .ncu-rep. */
void study_look_closely(KernelGroups *study, const char *path);
json_t *study_diagnose(const KernelGroups *study, const KernelLaunch *launch);
/* With the judge's verdict, if there is one on this launch. */
json_t *study_diagnose_with(const KernelGroups *study, const KernelLaunch *launch,
                            json_t *verdicts);
void study_free(KernelGroups *study);

#endif
