/* The agent's side of the worker protocol. The agent holds no CUDA context. If a worker faults,
 * hangs or dies, it is ended, that becomes the job's outcome, and the next job starts a new worker.
 * Under MPS a running kernel is never killed, because that can harm the other MPS clients.
 *
 * This header has the requests of the measuring loop. Those for a user's kernel or program are in
 * benchmark_client.h and capture_client.h. */
#ifndef SONDE_WORKER_CLIENT_H
#define SONDE_WORKER_CLIENT_H

#include "runtime/base/reporter.h"
#include "runtime/worker/job.h"

typedef struct Worker Worker;

typedef struct {
    int device;
    bool has_peer;
    int peer; /* the second GPU, whose memory jobs may use */
    double compile_timeout_s, launch_timeout_s;
    Reporter *reporter;        /* is told of long waits and lost connections; may be NULL */
    const StringList *command; /* the words that start the worker; NULL for this program itself */
    /* The worker may be on another machine. It is not expected to see the agent's files, and a job
     * that gets no answer is tried again, because only the connection may have failed. */
    bool is_remote;
    bool uses_compile_helpers; /* the worker starts a process for each core, to compile ahead */
    unsigned most_helpers;     /* 0 for no limit */
} WorkerOptions;

typedef struct {
    double startup_s, gpu_s;
    double compile_s; /* the time that jobs waited for the compiler, not what was compiled ahead */
    int starts;
} WorkerCosts;

/* Adds the words that start this program as a worker. */
void worker_command_add(StringList *words);
/* No process is started until the first request. */
Worker *worker_create(WorkerOptions options);
/* Takes effect when the worker is next started. */
void worker_use_compile_helpers(Worker *worker, unsigned most);
/* Starts the worker and opens the GPU. Meanwhile it compiles `upcoming`, which may be NULL. */
bool worker_start(Worker *worker, const CompileUnits *upcoming, double deadline, Error *error);
/* Returns the worker's last answer to "open", even if that was an error, or NULL if it gave none.
 */
json_t *worker_description(const Worker *worker);
/* Has the units compiled in the background, ahead of the jobs that need them. */
void worker_prepare(Worker *worker, const CompileUnits *units);
/* `deadline` is the end of the whole run. A job that is still going then is cut short. */
JobResult worker_run(Worker *worker, const Job *job, double deadline);
/* Returns the unit's PTX, which the caller frees, or NULL with the error set. */
char *worker_ptx(Worker *worker, const CompileUnit *unit, Error *error);
/* Appends the unit's cubin, or nothing if the GPU runs PTX or the unit does not compile. */
bool worker_cubin(Worker *worker, const CompileUnit *unit, Text *cubin, Error *error);

/* Both tools read the same hardware counters. CUPTI works inside the worker, and takes a fraction
 * of a second. ncu takes seconds, and also has metrics of its own, such as the device's attributes.
 */
typedef enum { COUNT_WITH_NCU, COUNT_WITH_CUPTI } CounterTool;
/* Runs the jobs while the tool reads the metrics. Returns the worker's reply, or NULL with the
 * error set. */
json_t *worker_count(Worker *worker, CounterTool tool, json_t *jobs, json_t *metrics,
                     double deadline, Error *error);

Reporter *worker_reporter(const Worker *worker);
bool worker_is_remote(const Worker *worker);
/* Returns why a remote worker cannot be reached again, or NULL if it still can be. */
const char *worker_loss(const Worker *worker);
WorkerCosts worker_costs(const Worker *worker);
/* Asks the worker to exit, without waiting, so that the caller can do other work meanwhile. */
void worker_dismiss(Worker *worker);
/* Asks the worker to exit, and kills it if it has not done so by the deadline. */
void worker_finish(Worker *worker, double deadline);
void worker_free(Worker *worker);

#endif
