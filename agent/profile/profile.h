/* A profile is all that was found about a program or a kernel: ncu's capture, the kernels to
 * diagnose, and for a kernel its evaluation. profile_program.h and profile_kernel.h each make one.
 */
#ifndef SONDE_PROFILE_H
#define SONDE_PROFILE_H

#include "agent/check/evaluate.h"
#include "agent/diagnose/diff.h"
#include "agent/loop/run_dir.h"

typedef struct Profile Profile;

/* Sees a kernel's profile once it has findings from CUPTI's counters, before ncu is run for the hot
 * lines. To give it state, embed it as the first member of a larger struct. */
typedef struct ProfileObserver ProfileObserver;
struct ProfileObserver {
    void (*has_first_findings)(ProfileObserver *self, const Profile *profile);
};

/* What both kinds of profile need. */
typedef struct {
    Worker *worker;            /* need not have been started */
    const char *run_dir;       /* the directory to create; NULL picks one under sonde-runs/ */
    const Ceilings *ceilings;  /* NULL if the user gave none */
    double ncu_timeout_s;      /* for each run of ncu */
    Reporter *reporter;        /* may be NULL */
    ProfileObserver *observer; /* may be NULL */
    bool skips_lines;          /* ncu is not run on a kernel whose counters CUPTI has read */
} ProfileContext;

typedef enum { PROFILE_OF_PROGRAM, PROFILE_OF_KERNEL } ProfileKind;

/* Its parts point into each other, so it must not be moved. */
struct Profile {
    ProfileKind kind;
    char *subject; /* the command, quoted for a shell, or the name of the kernel's file */
    RunDir dir;    /* its path is NULL if a program's profile stopped before ncu was run */
    Capture capture;
    KernelGroups kernels; /* for a kernel with no counters, these are made from its timing */

    /* The rest is set only for a kernel. */
    Evaluation evaluation;
    bool is_from_cupti;        /* the capture has only the counters that CUPTI read */
    bool has_new_ceilings;     /* they were measured for this profile, after the first findings */
    size_t reference_launches; /* these come first in the capture */
    KernelGroups reference_kernels;
    bool has_diff; /* ncu profiled both the reference and the new kernel */
    Diff diff;
    Text source;       /* the new kernel's files, to show to a model */
    Text compiler_log; /* the compiler's errors, if a file does not compile */
};

bool profile_has_counters(const Profile *profile);
bool profile_has_counters_of(const Profile *profile, const char *kernel);
/* Returns the time of all of a program's launches that count. */
double profile_total_ns(const Profile *profile);
/* Diagnoses one of the launches in `kernels`. With no counters, the timing supplies the reasoning
 * and the roofline. */
Diagnosis profile_diagnose(const Profile *profile, const KernelLaunch *launch);
/* Returns what --json prints. */
json_t *profile_to_json(const Profile *profile);
/* Writes profile.json, commands.txt and report.csv into the profile's directory. */
bool profile_save(const Profile *profile, Error *error);
/* A zeroed profile may be freed too. */
void profile_free(Profile *profile);

#endif
