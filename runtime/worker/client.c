/* Builds the measuring loop's requests and reads their replies. connection.c looks after the worker
 * process, and job_exchange.c follows a job from message to message. */
#include "runtime/worker/client.h"

#include <math.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/worker/connection.h"
#include "runtime/worker/job_exchange.h"
#include "runtime/worker/kept_units.h"
#include "runtime/worker/transfer.h"

/* The longest that a tool may take to read the counters for one batch of jobs. */
static const double COUNT_TIMEOUT_S = 300;

void worker_command_add(StringList *words) {
    char *program = own_executable();
    STRING_LIST_ADD(words, program ? program : "sonde", "worker");
    free(program);
}

Worker *worker_create(WorkerOptions options) {
    Worker *worker = NEW(Worker);
    worker->options = options;
    if (options.command)
        string_list_extend(&worker->command, options.command);
    else
        worker_command_add(&worker->command);
    return worker;
}

bool worker_start(Worker *worker, const CompileUnits *upcoming, double deadline, Error *error) {
    return connection_open_gpu(worker, upcoming, deadline, error);
}

void worker_use_compile_helpers(Worker *worker, unsigned most) {
    worker->options.uses_compile_helpers = true;
    worker->options.most_helpers = most;
}

json_t *worker_description(const Worker *worker) { return worker->description; }

/* Returns NULL unless a process is running that keeps units. An older sonde does not. */
static CompileUnits *units_kept_by(Worker *worker) {
    bool keeps_units = worker->child && json_is_true(member(worker->description, "keeps_units"));
    return keeps_units ? &worker->sent_units : NULL;
}

void worker_prepare(Worker *worker, const CompileUnits *units) {
    if (!worker->child)
        return;
    /* A failure to send needs no handling here, because the next job will meet it too. */
    json_t *request = json_pack("{ss so}", "request", "prepare", "units",
                                kept_units_to_json(units_kept_by(worker), units));
    connection_send(worker, request, now_seconds() + worker->options.compile_timeout_s);
}

typedef struct {
    JobExchange exchange;
    const Job *job;
} RunExchange;

static json_t *make_run_request(JobExchange *self, Worker *worker, JobResult *result) {
    (void)result;
    Job job = *((RunExchange *)self)->job;
    json_t *unit = kept_unit_to_json(units_kept_by(worker), job.unit);
    job.unit = NULL;
    json_t *json = job_to_json(&job);
    json_object_set_new(json, "unit", unit);
    return json_pack("{ss so}", "request", "run", "job", json);
}

JobResult worker_run(Worker *worker, const Job *job, double deadline) {
    RunExchange run = {.exchange = {.make_request = make_run_request}, .job = job};
    return job_exchange_run(worker, &run.exchange, deadline);
}

char *worker_ptx(Worker *worker, const CompileUnit *unit, Error *error) {
    json_t *request = json_pack("{ss so}", "request", "ptx", "unit", compile_unit_to_json(unit));
    double timeout_s = connection_timeout(worker, worker->options.compile_timeout_s);
    json_t *reply = connection_ask_with_retries(worker, request, timeout_s, INFINITY, error);
    const char *ptx = field_string(fields_of(reply, NULL, error), "ptx");
    char *copy = error_is_set(error) ? NULL : copy_string(ptx);
    json_decref(reply);
    return copy;
}

bool worker_cubin(Worker *worker, const CompileUnit *unit, Text *cubin, Error *error) {
    /* If a remote connection drops, the same request goes to a new process, which has kept nothing.
     */
    CompileUnits *kept = worker->options.is_remote ? NULL : units_kept_by(worker);
    json_t *request =
        json_pack("{ss so}", "request", "cubin", "unit", kept_unit_to_json(kept, unit));
    double timeout_s = connection_timeout(worker, worker->options.compile_timeout_s);
    json_t *reply = connection_ask_with_retries(worker, request, timeout_s, INFINITY, error);
    if (json_is_string(member(reply, "cubin")))
        bytes_from_json(member(reply, "cubin"), cubin, error);
    json_decref(reply);
    return !error_is_set(error);
}

json_t *worker_count(Worker *worker, CounterTool tool, json_t *jobs, json_t *metrics,
                     double deadline, Error *error) {
    double timeout_s = fmin(COUNT_TIMEOUT_S, deadline - now_seconds());
    const char *name = tool == COUNT_WITH_CUPTI ? "counters" : "count";
    json_t *request = json_pack("{ss sO sO sf}", "request", name, "jobs", jobs, "metrics", metrics,
                                "timeout_s", timeout_s);
    return connection_ask_with_retries(worker, request, timeout_s + WORKER_EXIT_GRACE_S, deadline,
                                       error);
}

Reporter *worker_reporter(const Worker *worker) { return worker->options.reporter; }

const char *worker_loss(const Worker *worker) {
    return worker && error_is_set(&worker->loss) ? worker->loss.message : NULL;
}

WorkerCosts worker_costs(const Worker *worker) { return worker->costs; }

void worker_dismiss(Worker *worker) {
    if (worker->child)
        child_hang_up(worker->child);
}

void worker_finish(Worker *worker, double deadline) {
    connection_end(worker, fmax(0, deadline - now_seconds()));
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    connection_end(worker, WORKER_EXIT_GRACE_S);
    json_decref(worker->description);
    string_list_free(&worker->command);
    free(worker);
}

bool worker_is_remote(const Worker *worker) { return worker->options.is_remote; }
