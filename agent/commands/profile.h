/* sonde profile: runs a program, or one kernel from a .cu file, under Nsight Compute, and diagnoses
 * what that finds. */
#ifndef SONDE_COMMAND_PROFILE_H
#define SONDE_COMMAND_PROFILE_H

#include "agent/cli/diagnose_session.h"
#include "agent/cli/gpu_options.h"
#include "agent/cli/launch_options.h"
#include "agent/profile/profile.h"

/* Exactly one of `file` and `command` must be given. */
typedef struct {
    const char *file;
    StringList command;
    const char *run_dir; /* NULL picks a new one under sonde-runs/ */
    DiagnosisOptions diagnosis;
    GpuOptions gpu;
    double ncu_timeout_s;

    /* These apply only to a command. */
    int64_t top, max_launches;
    const char *range;
    int64_t skip;
    bool has_skip, has_max_launches, stop_early;
    bool skips_lines;
    ProfileObserver *observer; /* may be NULL */

    /* This applies only to a file. */
    LaunchOptions launch;
} ProfileOptions;

typedef struct {
    Profile profile;
    bool is_complete; /* the profile can be shown, even if its files could not all be saved */
    bool was_interrupted;
    bool fails_gate;
    char *request_file; /* what a person must give to the model before it can answer, or NULL */
} ProfileResult;

/* Makes the profile, and saves it and its reports in the run directory. Free the result whether or
 * not this succeeds. */
bool profile_run(const ProfileOptions *options, Reporter *reporter, ProfileResult *result,
                 Error *error);
/* Returns the exit status for a result that profile_run gave without an error. */
ExitStatus profile_result_status(const ProfileResult *result);
void profile_result_free(ProfileResult *result);

ExitStatus profile_main(CommandLine *line);

#endif
