/* Starts the worker as a child process, and picks its replies out of whatever else arrives on its
 * standard output. A remote worker is reached through a command such as ssh, so its connection may
 * drop, and is then made again. */
#include "runtime/worker/connection.h"

#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/kept_units.h"

/* A driver without persistence mode can take many seconds to wake a large machine's GPUs. */
static const double START_TIMEOUT_S = 120;
/* A job scheduler may keep a remote worker in its queue. */
static const double REMOTE_START_TIMEOUT_S = 600;
static const double NETWORK_ALLOWANCE_S = 10;
static const double RECONNECT_WAITS_S[] = {0, 0.5, 2, 5};

double connection_start_timeout(const Worker *worker) {
    return worker->options.is_remote ? REMOTE_START_TIMEOUT_S : START_TIMEOUT_S;
}

double connection_timeout(const Worker *worker, double timeout_s) {
    return timeout_s + (worker->options.is_remote ? NETWORK_ALLOWANCE_S : 0);
}

bool connection_start(Worker *worker, Error *error) {
    if (worker->child)
        return true;
    worker->child = child_start(&worker->command, error);
    /* Until the worker's first reply, ssh may need the terminal to ask for a password. */
    if (worker->child)
        child_may_ask(worker->child, worker->options.is_remote);
    return worker->child != NULL;
}

static void forget_process(Worker *worker) {
    for (size_t i = 0; i < worker->upload_count; i++) {
        free(worker->uploads[i].path);
        free(worker->uploads[i].path_on_worker);
    }
    free(worker->uploads);
    worker->uploads = NULL;
    worker->upload_count = 0;
    compile_units_free(&worker->sent_units);
    worker->child = NULL;
    worker->has_spoken = false;
}

void connection_end(Worker *worker, double grace_s) {
    child_stop(worker->child, grace_s, NULL);
    forget_process(worker);
}

bool connection_release(Worker *worker, double deadline) {
    bool has_exited = child_release(worker->child, deadline);
    forget_process(worker);
    return has_exited;
}

void connection_fail(Worker *worker, ChildStatus status, Error *error) {
    Text ending = {0};
    child_stop(worker->child, status == CHILD_GONE ? WORKER_EXIT_GRACE_S : 0, &ending);
    forget_process(worker);
    if (status == CHILD_GONE)
        error_set(error, "the worker %s", text_string(&ending));
    else if (status == CHILD_LATE)
        error_set(error, "the worker did not answer in time");
    else
        error_set(error, "interrupted");
    text_free(&ending);
}

ChildStatus connection_send(Worker *worker, json_t *request, double deadline) {
    char *line = dump_line(request);
    ChildStatus status = child_write(worker->child, line, strlen(line), deadline);
    free(line);
    json_decref(request);
    return status;
}

/* Returns where a reply starts in the line, or NULL. Before the first reply, a login may print a
 * banner and libraries may print as they load, perhaps with no newline at the end. So the first
 * reply is found by its first key. */
static const char *find_reply(const char *line, bool is_first) {
    if (!is_first)
        return *line == '{' ? line : NULL;
    const char *start = strstr(line, "{\"protocol\":");
    return start ? start : strstr(line, "{\"error\":");
}

ChildStatus connection_receive(Worker *worker, double deadline, json_t **message) {
    for (;;) {
        const char *line;
        ChildStatus status = child_read_line(worker->child, deadline, &line);
        if (status != CHILD_OK)
            return status;
        const char *start = find_reply(line, !worker->has_spoken);
        json_t *reply = start ? json_loads(start, 0, NULL) : NULL;
        /* If there is a terminal between the two ends, it echoes the agent's own requests. */
        if (reply && !json_object_get(reply, "request")) {
            worker->has_spoken = true;
            child_may_ask(worker->child, false);
            *message = reply;
            return CHILD_OK;
        }
        json_decref(reply);
    }
}

bool connection_is_refusal(const json_t *message, const char *request, Error *error) {
    /* Every released worker answers an unknown request with these words. */
    static const char unknown_request[] = "\"request\" must be one of";
    const char *refusal = string_in(message, "error");
    if (refusal && starts_with(refusal, unknown_request))
        error_set(error,
                  "the worker is an older sonde that lacks the request \"%s\"; install this "
                  "version on the worker's machine too",
                  request);
    else if (refusal)
        error_set(error, "%s", refusal);
    return refusal != NULL;
}

json_t *connection_ask(Worker *worker, json_t *request, double deadline, Error *error) {
    json_t *reply = NULL;
    ChildStatus status = connection_send(worker, json_incref(request), deadline);
    if (status == CHILD_OK)
        status = connection_receive(worker, deadline, &reply);
    if (status == CHILD_OK)
        connection_is_refusal(reply, string_in(request, "request"), error);
    else
        connection_fail(worker, status, error);
    json_decref(request);
    return reply;
}

bool connection_open_gpu(Worker *worker, const CompileUnits *upcoming, double deadline,
                         Error *error) {
    if (worker->child)
        return true;
    double began = now_seconds();
    if (!connection_start(worker, error))
        return false;
    json_t *request =
        json_pack("{ss si si so*}", "request", "open", "protocol", WORKER_PROTOCOL, "device",
                  worker->options.device, "units",
                  upcoming ? kept_units_to_json(&worker->sent_units, upcoming) : NULL);
    if (worker->options.has_peer)
        put_number(request, "peer", worker->options.peer);
    if (worker->options.uses_compile_helpers)
        json_object_set_new(request, "helpers",
                            json_pack("{sf si}", "timeout_s", worker->options.compile_timeout_s,
                                      "most", (int)worker->options.most_helpers));
    json_decref(worker->description);
    worker->description = connection_ask(
        worker, request, fmin(deadline, began + connection_start_timeout(worker)), error);
    worker->costs.startup_s += now_seconds() - began;
    worker->costs.starts++;
    if (json_integer_value(json_object_get(worker->description, "protocol")) != WORKER_PROTOCOL)
        error_set(error,
                  "the worker does not speak protocol %d; install the same version of sonde on "
                  "both machines",
                  WORKER_PROTOCOL);
    if (worker->options.has_peer && !member(member(worker->description, "claims"), "peer_index"))
        error_set(error, "the worker's sonde is too old for --peer; update it");
    if (error_is_set(error))
        connection_end(worker, WORKER_EXIT_GRACE_S);
    return !error_is_set(error);
}

/* Compares two answers to "open", by the GPU's UUID or, if there is none, by the host's name. */
static bool is_same_gpu(const json_t *before, const json_t *now) {
    if (!before)
        return true;
    const json_t *uuid = member(member(before, "claims"), "uuid");
    if (uuid)
        return json_equal(uuid, member(member(now, "claims"), "uuid"));
    return json_equal(member(before, "host"), member(now, "host"));
}

static bool has_time_left(double deadline) { return !interrupted() && now_seconds() < deadline; }

bool connection_reopen_gpu(Worker *worker, double deadline, Error *error) {
    if (worker->child || !worker->options.is_remote)
        return connection_open_gpu(worker, NULL, deadline, error);
    json_t *before = json_incref(worker->description);
    Error problem = {0};
    for (size_t i = 0; i < COUNT_OF(RECONNECT_WAITS_S); i++) {
        if (worker->child || error_is_set(&worker->loss) || !has_time_left(deadline))
            break;
        sleep_until(fmin(deadline, now_seconds() + RECONNECT_WAITS_S[i]));
        problem = (Error){0};
        connection_open_gpu(worker, NULL, deadline, &problem);
    }
    /* A scheduler may hand out another GPU, whose results must not mix with the first one's. */
    if (worker->child && !is_same_gpu(before, worker->description)) {
        error_set(&problem, "the worker was started again on another GPU");
        connection_end(worker, WORKER_EXIT_GRACE_S);
    }
    json_decref(before);
    if (worker->child)
        return true;
    if (has_time_left(deadline))
        error_set(&worker->loss, "%s", problem.message);
    if (error_is_set(&worker->loss))
        return FAIL(error, "%s", worker->loss.message);
    return FAIL(error, "the run ended before the worker could be reached again");
}

json_t *connection_ask_with_retries(Worker *worker, json_t *request, double timeout_s,
                                    double deadline, Error *error) {
    json_t *reply = NULL;
    Error problem = {0};
    int max_tries = worker->options.is_remote ? REMOTE_TRIES : 1;
    for (int tries = 0; !reply && tries < max_tries; tries++) {
        problem = (Error){0};
        bool is_open = connection_reopen_gpu(worker, deadline, &problem);
        double due = now_seconds() + timeout_s;
        if (is_open)
            reply = connection_ask(worker, json_incref(request), due, &problem);
        if (now_seconds() >= due) /* The request itself is slow, so another try would not help. */
            break;
    }
    json_decref(request);
    if (!error_is_set(&problem))
        return reply;
    error_set(error, "%s", problem.message);
    json_decref(reply);
    return NULL;
}
