/* What the two forms of sonde profile share. */
#ifndef SONDE_PROFILE_H
#define SONDE_PROFILE_H

#include "agent/cli/diagnose_session.h"
#include "agent/cli/gpu_options.h"
#include "agent/cli/launch_options.h"
#include "agent/loop/run_dir.h"
#include "runtime/ncu/capture.h"

typedef struct {
    const char *file; /* KERNEL.cu, or NULL */
    StringList command;
    const char *run_dir;
    DiagnosisOptions diagnosis;
    LaunchOptions launch;
    GpuOptions gpu;
    int64_t top, max_launches;
    double program_timeout_s, slower_pct;
    bool stop_early, json, quiet;
} ProfileOptions;

typedef struct {
    const ProfileOptions *options;
    DiagnoseSession session; /* its first study is the one that is shown */
    RunDir dir;
    Capture capture;
    Text subject;
    json_t *json; /* becomes profile.json */
} Profile;

/* Fills the profile in as far as it gets. What stopped it is in the desk's error or in the capture.
 */
ExitStatus profile_kernel(Profile *profile);
/* Progress, unless --quiet. */
void profile_tell(const Profile *profile, const char *news);

ExitStatus profile_main(CommandLine *line);

#endif
