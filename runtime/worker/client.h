/* The agent's side of the worker protocol. The agent holds no CUDA context: a worker that faults,
 * hangs or dies is ended, that becomes the job's outcome, and the next job starts a new one.
 * Under MPS a running kernel is never killed, since that can harm the other clients. */
#ifndef SONDE_WORKER_CLIENT_H
#define SONDE_WORKER_CLIENT_H

#include "runtime/base/reporter.h"
#include "runtime/ncu/capture.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

typedef struct Worker Worker;

typedef struct {
    int device;
    double compile_timeout_s, launch_timeout_s;
    Reporter *reporter;        /* hears of a wait or a lost link; may be NULL */
    const StringList *command; /* the words that start it; NULL for this program itself */
    bool is_remote;            /* then silence may only be the link's, and the job is tried again */
} WorkerOptions;

typedef struct {
    double startup_s, compile_s, gpu_s; /* compile_s counts only waiting, not work done ahead */
    int starts;
} WorkerCosts;

/* Adds the words that start this program as a worker. */
void worker_command_add(StringList *words);
Worker *worker_create(WorkerOptions options);
/* Opens the GPU, compiling the units in `upcoming` meanwhile. */
bool worker_start(Worker *worker, const CompileUnits *upcoming, double deadline, Error *error);
/* The last answer to "open", even a refusal; NULL if there was none. */
json_t *worker_description(const Worker *worker);
void worker_prepare(Worker *worker, const CompileUnits *units);
/* `deadline` is the end of the whole run, which cuts a job short. */
JobResult worker_run(Worker *worker, const Job *job, double deadline);
/* `found` gains what the worker says, as far as it gets: see contest.h. */
JobResult worker_trial(Worker *worker, const KernelTrial *trial, double deadline, json_t *found);
/* The compiler's "log" and, if it compiled, the "symbols". NULL if the worker failed. */
json_t *worker_compile(Worker *worker, const CompileUnit *unit, Error *error);
char *worker_ptx(Worker *worker, const CompileUnit *unit, Error *error);
/* Has the jobs run under ncu. Gives the worker's reply, or NULL. */
json_t *worker_count(Worker *worker, json_t *jobs, json_t *metrics, double deadline, Error *error);

typedef struct {
    const StringList *command;
    json_t *metrics;
    const char *directory; /* on the worker's machine, for ncu's files; NULL keeps none */
} ProfileRequest;
/* Lets go of the GPU, and has a program's costliest kernel profiled. */
void worker_profile(Worker *worker, ProfileRequest profile, double deadline, Capture *capture);

bool worker_is_local(const Worker *worker);
/* Why a remote worker cannot be had again, or NULL while it can. */
const char *worker_loss(const Worker *worker);
WorkerCosts worker_costs(const Worker *worker);
/* Lets the worker start leaving while the caller does other things. */
void worker_dismiss(Worker *worker);
/* Waits for it to leave. */
void worker_finish(Worker *worker, double deadline);
void worker_free(Worker *worker);

#endif
