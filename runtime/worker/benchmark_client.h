/* The agent's requests for compiling, timing and comparing a user's kernels. */
#ifndef SONDE_BENCHMARK_CLIENT_H
#define SONDE_BENCHMARK_CLIENT_H

#include "runtime/worker/benchmark_result.h"
#include "runtime/worker/client.h"

typedef struct {
    bool succeeded;
    char *log;
    /* The mangled symbol of each of the unit's expressions. If the unit has no expressions, these
     * are the symbols of all its kernels. */
    StringList symbols;
    Digest digest; /* of the code; empty if the worker gives none */
} CompileReply;

/* Returns false only if the worker failed; a unit that does not compile still gets a reply. Free
 * the reply in either case. */
bool worker_compile(Worker *worker, const CompileUnit *unit, CompileReply *reply, Error *error);
void compile_reply_free(CompileReply *reply);

enum { MAX_TICKETS = 256 };
/* A unit that is compiled ahead. Its number is not 0, and is used for no other unit. */
typedef struct {
    uint64_t number;
    const CompileUnit *unit;
    TicketState state;
} Ticket;

/* Sends the unit of each ticket that the worker does not know, waits up to `wait_s` for one to be
 * compiled, and brings every state up to date. The worker must have `uses_compile_helpers`. */
bool worker_compile_ahead(Worker *worker, Ticket tickets[], size_t count, double wait_s,
                          Error *error);

typedef struct {
    /* OUTCOME_SKIPPED means that the worker is too old for the job or for its array files. */
    Outcome outcome;
    char *message; /* the cause of the failure, or NULL */
    /* The index of the kernel that the worker was busy with last. It is MAX_COMPARED_KERNELS or
     * more if the worker was busy with the buffers. */
    size_t last_kernel;
    uint64_t last_seed;     /* of the inputs that it had then */
    bool has_launched;      /* the worker had got as far as launching a kernel */
    bool was_in_doubt;      /* the reference was being run again, because the new kernel's output
                               differed */
    BenchmarkResult result; /* as far as the worker got */
} BenchmarkReply;

/* A remote worker is first sent the data of each array file that the job names. */
void worker_benchmark(Worker *worker, const BenchmarkJob *job, double deadline,
                      BenchmarkReply *reply);
void benchmark_reply_free(BenchmarkReply *reply);

/* Launches the job's last contender under each of compute-sanitizer's tools, all within the
 * timeout. Unless the kernel is clean, `message` gets the sanitizer's words, or why it could not
 * run. */
SanitizerFinding worker_sanitize(Worker *worker, const BenchmarkJob *job, double timeout_s,
                                 Text *message);

/* Returns the job as JSON for this worker, which must be running. For a remote worker it sends any
 * array file that the worker does not have yet, and puts the worker's own path in the JSON. Returns
 * NULL with the error set if that fails. */
json_t *benchmark_job_for_worker(Worker *worker, const BenchmarkJob *job, Error *error);

/* Passes a request to the worker's Python, and releases it. It has an "action" and a "module", as
 * templates/pytorch/sonde_child.py reads them. Returns the reply, or NULL with the error set. */
json_t *worker_ask_python(Worker *worker, json_t *request, Error *error);

#endif
