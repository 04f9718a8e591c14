#include "runtime/worker/client.h"

#include <math.h>
#include <string.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* A driver without persistence mode can take many seconds to wake a large machine. */
static const double OPEN_TIMEOUT_S = 120;
/* A scheduler may queue a remote one, and any reply of its may be held up on the way. */
static const double REMOTE_OPEN_TIMEOUT_S = 600, LINK_SLACK_S = 10;
static const double RECONNECT_WAITS_S[] = {0, 0.5, 2, 5};
enum { REMOTE_TRIES = 3 };
static const double EXIT_GRACE_S = 3;
static const double COUNT_TIMEOUT_S = 300, PROGRAM_TIMEOUT_S = 300;

struct Worker {
    WorkerOptions options;
    StringList command;
    Child *child;
    bool has_spoken;
    json_t *description;
    WorkerCosts costs;
    Error loss;
};

Worker *worker_create(WorkerOptions options) {
    Worker *worker = NEW(Worker);
    worker->options = options;
    if (options.command)
        string_list_extend(&worker->command, options.command);
    else
        worker_command_add(&worker->command);
    return worker;
}

static void end_child(Worker *worker, double grace_s, Text *farewell) {
    child_stop(worker->child, grace_s, farewell);
    worker->child = NULL;
    worker->has_spoken = false;
}

static ChildStatus send(Worker *worker, json_t *request, double deadline) {
    char *line = dump_line(request);
    ChildStatus status = child_write(worker->child, line, strlen(line), deadline);
    free(line);
    json_decref(request);
    return status;
}

/* Libraries print as they load, and a login prints its banner, perhaps with no newline after it. A
 * terminal on the way echoes our requests. */
static json_t *reply_in(const char *line, bool is_first) {
    const char *start = is_first ? strstr(line, "{\"protocol\":") : NULL;
    start = start || !is_first ? start : strstr(line, "{\"error\":");
    json_t *reply =
        start || (!is_first && *line == '{') ? json_loads(start ? start : line, 0, NULL) : NULL;
    if (!json_object_get(reply, "request"))
        return reply;
    json_decref(reply);
    return NULL;
}

static ChildStatus receive(Worker *worker, double deadline, json_t **message) {
    for (;;) {
        const char *line;
        ChildStatus status = child_read_line(worker->child, deadline, &line);
        if (status != CHILD_OK)
            return status;
        *message = reply_in(line, !worker->has_spoken);
        if (*message) {
            worker->has_spoken = true;
            child_may_ask(worker->child, false);
            return CHILD_OK;
        }
    }
}

/* Ends a worker that broke off, and says how it did. */
static void explain_silence(Worker *worker, ChildStatus status, Error *error) {
    Text farewell = {0};
    end_child(worker, status == CHILD_GONE ? EXIT_GRACE_S : 0, &farewell);
    if (status == CHILD_GONE)
        error_set(error, "the worker %s", text_string(&farewell));
    else
        error_set(error,
                  status == CHILD_LATE ? "the worker did not answer in time" : "interrupted");
    text_free(&farewell);
}

static json_t *ask(Worker *worker, json_t *request, double deadline, Error *error) {
    json_t *answer = NULL;
    ChildStatus status = send(worker, request, deadline);
    if (status == CHILD_OK)
        status = receive(worker, deadline, &answer);
    if (status != CHILD_OK)
        explain_silence(worker, status, error);
    const char *refusal = string_in(answer, "error");
    if (refusal)
        error_set(error, "%s", refusal);
    return answer;
}

void worker_command_add(StringList *words) {
    char *program = own_executable();
    STRING_LIST_ADD(words, program ? program : "sonde", "worker");
    free(program);
}

static Child *start_child(const Worker *worker, Error *error) {
    Child *child = child_start(&worker->command, error);
    if (child)
        child_may_ask(child, worker->options.is_remote);

    return child;
}

bool worker_start(Worker *worker, const CompileUnits *upcoming, double deadline, Error *error) {
    if (worker->child)
        return true;
    double began = now_seconds();
    worker->child = start_child(worker, error);
    if (!worker->child)
        return false;
    json_t *request = json_pack("{ss si si so*}", "request", "open", "protocol", WORKER_PROTOCOL,
                                "device", worker->options.device, "units",
                                upcoming ? compile_units_to_json(upcoming) : NULL);
    json_decref(worker->description);
    worker->description =
        ask(worker, request,
            fmin(deadline,
                 began + (worker->options.is_remote ? REMOTE_OPEN_TIMEOUT_S : OPEN_TIMEOUT_S)),
            error);
    worker->costs.startup_s += now_seconds() - began;
    worker->costs.starts++;
    if (json_integer_value(json_object_get(worker->description, "protocol")) != WORKER_PROTOCOL)
        error_set(error,
                  "the worker does not speak protocol %d; install the same sonde on both ends",
                  WORKER_PROTOCOL);
    if (error_is_set(error))
        end_child(worker, EXIT_GRACE_S, NULL);
    return !error_is_set(error);
}

static bool is_same_gpu(json_t *before, json_t *now) {
    json_t *id = member(member(before, "claims"), "uuid");
    return !before || (id ? json_equal(id, member(member(now, "claims"), "uuid"))
                          : json_equal(member(before, "host"), member(now, "host")));
}

/* Starts a worker if there is none. A scheduler may hand out another card, whose figures must not
 * mix with the first one's. */
static bool have_worker(Worker *worker, double deadline, Error *error) {
    if (worker->child || !worker->options.is_remote)
        return worker_start(worker, NULL, deadline, error);
    json_t *before = json_incref(worker->description);
    Error problem = {0};
    for (size_t i = 0; i < COUNT_OF(RECONNECT_WAITS_S) && !worker->child && !worker_loss(worker) &&
                       !interrupted() && now_seconds() < deadline;
         i++) {
        sleep_until(fmin(deadline, now_seconds() + RECONNECT_WAITS_S[i]));
        problem = (Error){0};
        worker_start(worker, NULL, deadline, &problem);
    }
    if (worker->child && !is_same_gpu(before, worker->description)) {
        error_set(&problem, "it came back on another GPU");
        end_child(worker, EXIT_GRACE_S, NULL);
    }
    json_decref(before);
    if (!worker->child && !interrupted() && now_seconds() < deadline)
        error_set(&worker->loss, "%s", problem.message);
    return worker->child ||
           FAIL(error, "%s", worker_loss(worker) ? worker_loss(worker) : "the run had to end");
}

const char *worker_loss(const Worker *worker) {
    return worker && error_is_set(&worker->loss) ? worker->loss.message : NULL;
}

json_t *worker_description(const Worker *worker) { return worker->description; }

void worker_prepare(Worker *worker, const CompileUnits *units) {
    /* A worker that is gone shows in the job that follows. */
    if (worker->child)
        send(worker,
             json_pack("{ss so}", "request", "prepare", "units", compile_units_to_json(units)),
             now_seconds() + worker->options.compile_timeout_s);
}

typedef enum { STAGE_COMPILING, STAGE_RUNNING, STAGE_DONE } Stage;

static Stage take_reply(Worker *worker, json_t *message, JobResult *result) {
    Error error = {0};
    Fields fields = fields_of(message, NULL, &error);
    worker->costs.compile_s += field_number_or(fields, "compile_s", 0);
    worker->costs.gpu_s += field_number_or(fields, "gpu_s", 0);
    if (field(fields, "error"))
        error_set(&error, "%s", field_string(fields, "error"));
    else if (field(fields, "run") && result->run_count == MAX_REPEATS)
        error_set(&error, "more runs than were asked for");
    else if (field(fields, "run"))
        run_from_json(field(fields, "run"), PUSH(result->runs, result->run_count), &error);
    else if (field(fields, "outcome"))
        job_result_read(message, result, &error);
    if (!error_is_set(&error))
        return field(fields, "outcome")                                  ? STAGE_DONE
               : strings_equal(string_in(message, "stage"), "preparing") ? STAGE_COMPILING
                                                                         : STAGE_RUNNING;
    error_prefix(&error, "the worker broke the protocol");
    job_result_fail(result, OUTCOME_WORKER_DIED, error.message);
    return STAGE_DONE;
}

static double stage_timeout(const Worker *worker, Stage stage) {
    return (stage == STAGE_COMPILING ? worker->options.compile_timeout_s
                                     : worker->options.launch_timeout_s) +
           (worker->options.is_remote ? LINK_SLACK_S : 0);
}

static bool out_of_time(double deadline, JobResult *result) {
    if (!interrupted() && now_seconds() < deadline)
        return false;
    job_result_fail(result, OUTCOME_CUT_SHORT, interrupted() ? "interrupted" : "time ran out");
    return true;
}

static void note_silence(Worker *worker, ChildStatus status, Stage stage, JobResult *result) {
    Error error = {0};
    if (status == CHILD_LATE)
        error_set(&error, "%s took more than %g s, so the worker was killed",
                  stage == STAGE_COMPILING ? "compiling" : "a launch",
                  stage_timeout(worker, stage));
    explain_silence(worker, status, &error);
    job_result_fail(result, status == CHILD_LATE ? OUTCOME_TIMEOUT : OUTCOME_WORKER_DIED,
                    error.message);
}

static bool is_under_mps(const Worker *worker) {
    return json_is_true(json_object_get(worker->description, "mps"));
}

/* The worker leaves by itself once its kernel has ended. */
static void wait_out_kernel(Worker *worker, double deadline, JobResult *result) {
    double began = now_seconds(), allowed = worker->options.launch_timeout_s;
    if (!interrupted() && began < deadline)
        report_warning(worker->options.reporter,
                       "A kernel is late. Under MPS, killing it could harm other clients, so it is "
                       "waited for.");
    bool ended = child_release(worker->child, deadline);
    worker->child = NULL;
    worker->has_spoken = false;
    char *news = ended ? format_string("a launch took more than %g s; under MPS it was waited for, "
                                       "and ended %.1f s later",
                                       allowed, now_seconds() - began)
                       : format_string("a launch had not ended when the run did; under MPS it is "
                                       "not killed, and its worker will leave when it ends");
    if (!ended || !out_of_time(deadline, result))
        job_result_fail(result, OUTCOME_TIMEOUT, news);
    free(news);
}

/* `heard`, if given, gains all that the worker says. */
static void converse(Worker *worker, json_t *request, double deadline, JobResult *result,
                     json_t *heard) {
    Stage stage = STAGE_COMPILING;
    ChildStatus status = send(worker, json_incref(request),
                              fmin(deadline, now_seconds() + stage_timeout(worker, stage)));
    while (status == CHILD_OK && stage != STAGE_DONE) {
        json_t *message = NULL;
        status =
            receive(worker, fmin(deadline, now_seconds() + stage_timeout(worker, stage)), &message);
        if (status == CHILD_OK)
            stage = take_reply(worker, message, result);
        json_object_update(heard, message);
        json_decref(message);
    }
    if (status == CHILD_OK)
        return;
    bool may_be_running = stage == STAGE_RUNNING || status == CHILD_INTERRUPTED;
    if (status != CHILD_GONE && may_be_running && is_under_mps(worker)) {
        wait_out_kernel(worker, deadline, result);
    } else {
        note_silence(worker, status, stage, result);
        out_of_time(deadline, result);
    }
}

static JobResult try_once(Worker *worker, json_t *request, double deadline, json_t *heard) {
    JobResult result = {0};
    Error error = {0};
    if (out_of_time(deadline, &result))
        return result;
    if (!have_worker(worker, deadline, &error)) {
        if (!out_of_time(deadline, &result))
            job_result_fail(&result, worker_loss(worker) ? OUTCOME_CUT_SHORT : OUTCOME_WORKER_DIED,
                            error.message);
        return result;
    }
    converse(worker, request, deadline, &result, heard);
    /* After a fault every later call in that context fails too. */
    if (result.outcome == OUTCOME_FAULT || result.outcome == OUTCOME_WORKER_DIED)
        end_child(worker, EXIT_GRACE_S, NULL);
    return result;
}

/* What fails every time is the job's own doing. A stall is tried only once more, since it is slow.
 */
static JobResult have_done(Worker *worker, json_t *request, double deadline, json_t *heard) {
    for (int tries = 1;; tries++) {
        JobResult result = try_once(worker, request, deadline, heard);
        bool may_be_the_link =
            (result.outcome == OUTCOME_WORKER_DIED && tries < REMOTE_TRIES) ||
            (result.outcome == OUTCOME_TIMEOUT && tries == 1 && !is_under_mps(worker));
        if (!worker->options.is_remote || !may_be_the_link)
            return result;
        report_warning(worker->options.reporter, "Connecting again, since %s.", result.message);
        job_result_free(&result);
    }
}

JobResult worker_run(Worker *worker, const Job *job, double deadline) {
    json_t *request = json_pack("{ss so}", "request", "run", "job", job_to_json(job));
    JobResult result = have_done(worker, request, deadline, NULL);
    json_decref(request);
    return result;
}

JobResult worker_trial(Worker *worker, const KernelTrial *trial, double deadline, json_t *found) {
    json_t *request = json_pack("{ss so}", "request", "trial", "trial", trial_to_json(trial));
    JobResult result = have_done(worker, request, deadline, found);
    json_decref(request);
    return result;
}

/* A request with one answer, which is sent again if the link drops before that. */
static json_t *ask_patiently(Worker *worker, json_t *request, double timeout_s, double deadline,
                             Error *error) {
    json_t *answer = NULL;
    Error problem;
    int tries = worker->options.is_remote ? REMOTE_TRIES : 1;
    double due;
    do {
        problem = (Error){0};
        bool ready = have_worker(worker, deadline, &problem);
        due = now_seconds() + timeout_s;
        answer = ready ? ask(worker, json_incref(request), due, &problem) : NULL;
    } while (!answer && --tries && now_seconds() < due);
    json_decref(request);
    if (error_is_set(&problem))
        error_set(error, "%s", problem.message);
    return answer;
}

static json_t *ask_about(Worker *worker, const char *request, const CompileUnit *unit,
                         Error *error) {
    return ask_patiently(
        worker, json_pack("{ss so}", "request", request, "unit", compile_unit_to_json(unit)),
        stage_timeout(worker, STAGE_COMPILING), INFINITY, error);
}

json_t *worker_compile(Worker *worker, const CompileUnit *unit, Error *error) {
    json_t *answer = ask_about(worker, "compile", unit, error);
    field_string(fields_of(answer, NULL, error), "log");
    if (!error_is_set(error))
        return answer;
    json_decref(answer);
    return NULL;
}

char *worker_ptx(Worker *worker, const CompileUnit *unit, Error *error) {
    json_t *answer = ask_about(worker, "ptx", unit, error);
    const char *ptx = field_string(fields_of(answer, NULL, error), "ptx");
    char *copy = error_is_set(error) ? NULL : copy_string(ptx);
    json_decref(answer);
    return copy;
}

json_t *worker_count(Worker *worker, json_t *jobs, json_t *metrics, double deadline, Error *error) {
    double timeout_s = fmin(COUNT_TIMEOUT_S, deadline - now_seconds());
    json_t *request = json_pack("{ss sO sO sf}", "request", "count", "jobs", jobs, "metrics",
                                metrics, "timeout_s", timeout_s);
    json_t *answer = ask_patiently(worker, request, timeout_s + EXIT_GRACE_S, deadline, error);
    if (!error_is_set(error))
        return answer;
    json_decref(answer);
    return NULL;
}

void worker_profile(Worker *worker, ProfileRequest profile, double deadline, Capture *capture) {
    Error error = {0};
    end_child(worker, EXIT_GRACE_S, NULL);
    worker->child = start_child(worker, &error);
    /* The program is started twice, and its report has to be read. */
    double timeout_s = fmin(PROGRAM_TIMEOUT_S, 0.45 * (deadline - now_seconds()));
    json_t *answer =
        worker->child ? ask(worker,
                            json_pack("{ss so sO so sf}", "request", "profile", "command",
                                      string_list_to_json(profile.command), "metrics",
                                      profile.metrics, "directory", make_string(profile.directory),
                                      "timeout_s", ceil(10 * timeout_s) / 10),
                            deadline, &error)
                      : NULL;
    if (error_is_set(&error) || !capture_from_json(answer, capture, &error))
        capture_fail(capture, CAPTURE_NCU_FAILED, "It could not be profiled: %s.", error.message);
    json_decref(answer);
    end_child(worker, EXIT_GRACE_S, NULL);
}

bool worker_is_local(const Worker *worker) { return !worker->options.is_remote; }

WorkerCosts worker_costs(const Worker *worker) { return worker->costs; }

void worker_dismiss(Worker *worker) {
    if (worker->child)
        child_hang_up(worker->child);
}

void worker_finish(Worker *worker, double deadline) {
    end_child(worker, fmax(0, deadline - now_seconds()), NULL);
}

void worker_free(Worker *worker) {
    if (!worker)
        return;
    end_child(worker, EXIT_GRACE_S, NULL);
    json_decref(worker->description);
    string_list_free(&worker->command);
    free(worker);
}
