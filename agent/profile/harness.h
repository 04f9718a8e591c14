/* sonde as the host program of a user's kernel, or of an old and a new one. */
#ifndef SONDE_HARNESS_H
#define SONDE_HARNESS_H

#include "agent/loop/run_dir.h"
#include "agent/profile/build.h"
#include "agent/profile/launch_config.h"

typedef struct {
    const char *file;
    Setup setup;
    Build build;
    bool has_own_kernel; /* its kernel was named for it, not for the other one */
} Candidate;

typedef struct {
    WorkerOptions options;
    Worker *worker;
    Candidate entrants[MAX_CONTENDERS]; /* the old one first */
    size_t count;
    KernelTrial trial;
    json_t *paths, *claims;
    json_t *found; /* the worker's account of the trial */
} Harness;

/* These go in order. `launch` has the keys of a launch file, and `old_file` may be NULL. Close the
 * harness in any case. */
bool harness_open(Harness *harness, const char *file, const char *old_file, json_t *launch,
                  Error *error);
bool harness_reach_gpu(Harness *harness, WorkerOptions options, Error *error);
bool harness_build(Harness *harness, Error *error);
bool harness_keep_sources(const Harness *harness, const RunDir *dir, Error *error);
Outcome harness_time(Harness *harness, Error *error);
/* Lets go of the GPU, and has each kernel launched once more, under ncu. */
void harness_capture(Harness *harness, const char *directory, double timeout_s, Capture *capture);
void harness_close(Harness *harness);

#endif
