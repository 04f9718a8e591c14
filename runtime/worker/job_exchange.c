/* Each message from the worker shows whether it is now compiling or launching, and so which timeout
 * applies to the next one. A worker that misses a timeout is killed, except under MPS. */
#include "runtime/worker/job_exchange.h"

#include <math.h>

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/connection.h"

typedef enum { STAGE_COMPILING, STAGE_RUNNING, STAGE_DONE } Stage;

/* Returns the stage that the worker is in after this message. */
static Stage take_reply(Worker *worker, JobExchange *exchange, json_t *message, JobResult *result) {
    Error error = {0};
    Fields fields = fields_of(message, NULL, &error);
    worker->costs.compile_s += field_number_or(fields, "compile_s", 0);
    worker->costs.gpu_s += field_number_or(fields, "gpu_s", 0);
    if (field(fields, "error"))
        error_set(&error, "%s", field_string(fields, "error"));
    else if (field(fields, "run") && result->run_count == MAX_REPEATS)
        error_set(&error, "it sent more runs than were asked for");
    else if (field(fields, "run"))
        run_from_json(field(fields, "run"), PUSH(result->runs, result->run_count), &error);
    else if (field(fields, "outcome"))
        job_result_read(message, result, &error);
    if (exchange->take_message)
        exchange->take_message(exchange, message, &error);
    if (error_is_set(&error)) {
        error_prefix(&error, "the worker broke the protocol");
        job_result_fail(result, OUTCOME_WORKER_DIED, error.message);
        return STAGE_DONE;
    }
    if (field(fields, "outcome"))
        return STAGE_DONE;
    bool is_preparing = strings_equal(string_in(message, "stage"), "preparing");
    return is_preparing ? STAGE_COMPILING : STAGE_RUNNING;
}

static double stage_timeout(const Worker *worker, Stage stage) {
    const WorkerOptions *options = &worker->options;
    return connection_timeout(worker, stage == STAGE_COMPILING ? options->compile_timeout_s
                                                               : options->launch_timeout_s);
}

static double stage_deadline(const Worker *worker, Stage stage, double deadline) {
    return fmin(deadline, now_seconds() + stage_timeout(worker, stage));
}

/* If the whole run has to stop, this marks the job as cut short and returns true. */
static bool cut_short_if_over(double deadline, JobResult *result) {
    if (!interrupted() && now_seconds() < deadline)
        return false;
    job_result_fail(result, OUTCOME_CUT_SHORT, interrupted() ? "interrupted" : "time ran out");
    return true;
}

static void kill_silent_worker(Worker *worker, ChildStatus status, Stage stage, JobResult *result) {
    Error error = {0};
    if (status == CHILD_LATE)
        error_set(&error, "%s took more than %g s, so the worker was killed",
                  stage == STAGE_COMPILING ? "compiling" : "a launch",
                  stage_timeout(worker, stage));
    connection_fail(worker, status, &error);
    job_result_fail(result, status == CHILD_LATE ? OUTCOME_TIMEOUT : OUTCOME_WORKER_DIED,
                    error.message);
}

static bool is_under_mps(const Worker *worker) {
    return json_is_true(json_object_get(worker->description, "mps"));
}

/* Closes the pipes, so that the worker exits by itself once its kernel has ended. */
static void wait_for_late_kernel(Worker *worker, double deadline, JobResult *result) {
    double began = now_seconds();
    if (!interrupted() && began < deadline)
        report_warning(worker->options.reporter,
                       "A kernel has run past its time limit. Under MPS, killing it could harm "
                       "other clients, so sonde is waiting for it to end.");
    if (!connection_release(worker, deadline)) {
        job_result_fail(result, OUTCOME_TIMEOUT,
                        "a launch was still running when the run ended; under MPS it is not "
                        "killed, and its worker will exit when it ends");
    } else if (!cut_short_if_over(deadline, result)) {
        char *message = format_string("a launch took more than %g s; under MPS it was waited for, "
                                      "and ended %.1f s later",
                                      worker->options.launch_timeout_s, now_seconds() - began);
        job_result_fail(result, OUTCOME_TIMEOUT, message);
        free(message);
    }
}

/* Sends the request, which it releases, and reads messages until one has the outcome. */
static void follow(Worker *worker, JobExchange *exchange, json_t *request, double deadline,
                   JobResult *result) {
    Stage stage = STAGE_COMPILING;
    ChildStatus status = connection_send(worker, request, stage_deadline(worker, stage, deadline));
    while (status == CHILD_OK && stage != STAGE_DONE) {
        json_t *message = NULL;
        status = connection_receive(worker, stage_deadline(worker, stage, deadline), &message);
        if (status == CHILD_OK)
            stage = take_reply(worker, exchange, message, result);
        json_decref(message);
    }
    if (status == CHILD_OK)
        return;
    bool may_be_running = stage == STAGE_RUNNING || status == CHILD_INTERRUPTED;
    if (status != CHILD_GONE && may_be_running && is_under_mps(worker)) {
        wait_for_late_kernel(worker, deadline, result);
    } else {
        kill_silent_worker(worker, status, stage, result);
        cut_short_if_over(deadline, result);
    }
}

static JobResult try_once(Worker *worker, JobExchange *exchange, double deadline) {
    JobResult result = {0};
    Error error = {0};
    if (cut_short_if_over(deadline, &result))
        return result;
    if (!connection_reopen_gpu(worker, deadline, &error)) {
        Outcome outcome = error_is_set(&worker->loss) ? OUTCOME_CUT_SHORT : OUTCOME_WORKER_DIED;
        if (!cut_short_if_over(deadline, &result))
            job_result_fail(&result, outcome, error.message);
        return result;
    }
    json_t *request = exchange->make_request(exchange, worker, &result);
    if (request)
        follow(worker, exchange, request, deadline, &result);
    else
        cut_short_if_over(deadline, &result);
    /* After a fault, every later CUDA call in that process fails too. */
    if (result.outcome == OUTCOME_FAULT || result.outcome == OUTCOME_WORKER_DIED)
        connection_end(worker, WORKER_EXIT_GRACE_S);
    return result;
}

/* A remote worker that falls silent may only have lost its connection, so the job is tried again.
 * If it fails every time, the job is the cause. A timeout is slow, so it gets only one retry. */
JobResult job_exchange_run(Worker *worker, JobExchange *exchange, double deadline) {
    for (int tries = 1;; tries++) {
        JobResult result = try_once(worker, exchange, deadline);
        bool may_be_the_connection =
            (result.outcome == OUTCOME_WORKER_DIED && tries < REMOTE_TRIES) ||
            (result.outcome == OUTCOME_TIMEOUT && tries == 1 && !is_under_mps(worker));
        if (!worker->options.is_remote || !may_be_the_connection)
            return result;
        report_warning(worker->options.reporter, "Connecting again, because %s.", result.message);
        job_result_free(&result);
    }
}
