/* A candidate is one version of a user's kernel together with how to launch it. It is read from a
 * file, which needs no GPU, and is then built on a worker. evaluate.h runs it. */
#ifndef SONDE_CANDIDATE_H
#define SONDE_CANDIDATE_H

#include "agent/kernel/build.h"
#include "agent/kernel/launch_config.h"

/* With this option, the macros that templates/harness/launch_limits.cuh names set every kernel's
 * __launch_bounds__ or its limit on registers. */
#define LAUNCH_LIMITS_OPTION "--pre-include=sonde_launch_limits.cuh"

typedef enum {
    CANDIDATE_NEW,       /* the version that is being examined */
    CANDIDATE_REFERENCE, /* the old version; the old kernel's settings override the others for it */
} CandidateRole;

typedef struct {
    char *file; /* as the user named it */
    CandidateRole role;
    bool names_own_kernel; /* a reference's kernel was chosen for it, and not for the new version */
    StringList template_parameters; /* macros that only its instances get, and not the compiler */
    LaunchConfig config;
    Build build;
} Candidate;

/* Free the candidate whether or not this succeeds. */
bool candidate_read(Candidate *candidate, const char *file, const LaunchSettings *settings,
                    CandidateRole role, Error *error);
/* Adds the units that candidate_build is likely to compile. */
void candidate_forecast(const Candidate *candidate, CompileUnits *units);
/* If the file does not compile, `build.compiler_log` has the compiler's errors. */
bool candidate_build(Candidate *candidate, Worker *worker, Error *error);
/* Puts the value of each of `template_parameters` into the instances that the steps name, and takes
 * its -D out of the options. */
void candidate_bind_template_parameters(Candidate *candidate);
/* A zeroed candidate may be freed too. */
void candidate_free(Candidate *candidate);

#endif
