/* The agent's requests for running a program, or a user's kernels, under ncu. The worker starts
 * ncu, on its own machine. None of these requests is retried, since a program may have side
 * effects. */
#ifndef SONDE_CAPTURE_CLIENT_H
#define SONDE_CAPTURE_CLIENT_H

#include "runtime/ncu/capture.h"
#include "runtime/program/steady_state.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/client.h"

typedef struct {
    /* An existing directory on the agent's machine. It receives ncu's reports and logs, and the
     * program's output, whether the worker is local or remote. */
    const char *directory;
    double timeout_s; /* for each run of ncu */
} CaptureOptions;

/* The program to profile, and which of its kernels. The fields are as in CollectOptions. */
typedef struct {
    const StringList *command;
    const char *filter; /* a regular expression, or NULL */
    size_t top, max_launches;
    LaunchChoice choice;
    bool may_trace, stop_early;
} ProgramSelection;

/* Asks whether the worker's machine has the program and ncu. If one is missing, the capture gets
 * that as its problem. Returns false, with ERROR_UNAVAILABLE, if the worker cannot be asked. */
bool worker_find_program(Worker *worker, const StringList *command, Capture *capture, Error *error);
/* Asks in the same way whether ncu is there and starts. */
bool worker_start_ncu(Worker *worker, Capture *capture, Error *error);

/* The next two functions end the worker when they are done. Whatever goes wrong with ncu, the
 * program or the worker becomes the capture's problem. They return false, with ERROR_FAILED, only
 * if a file cannot be saved in the directory. */

/* A local program gets the agent's whole environment. A remote one gets the worker's. */
bool worker_capture_program(Worker *worker, ProgramSelection program, CaptureOptions options,
                            Capture *capture, Error *error);
/* Launches each kernel of the job once. The capture gets one launch for each, in the same order. */
bool worker_capture_kernels(Worker *worker, const BenchmarkJob *job, CaptureOptions options,
                            Capture *capture, Error *error);

/* The program that a spec names under "run". */
typedef struct {
    const StringList *command;
    const StringList *metrics; /* to collect in addition to ncu's full set */
    const char *directory; /* on the worker's machine, for ncu's files; NULL keeps none of them */
} ProfileRequest;

/* Releases the GPU, and profiles only the program's costliest kernel. This uses the "profile"
 * request, which every released worker knows, and which sends no file back. */
void worker_profile(Worker *worker, ProfileRequest profile, double deadline, Capture *capture);

#endif
