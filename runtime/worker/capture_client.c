/* The worker sends a capture bit by bit: before each run of ncu, and at the end, it sends the files
 * and launches that are new, and then the capture's status. So the agent keeps what the earlier
 * runs gave even if it is interrupted, or the connection drops. To cancel a capture, the agent
 * closes the worker's input, which also works through ssh. */
#include "runtime/worker/capture_client.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_client.h"
#include "runtime/worker/connection.h"
#include "runtime/worker/transfer.h"

/* The worker enforces the time limit on ncu. After a run it still has to read the report, which can
 * be slow, so the agent gives up only after this much further silence. */
static const double READ_REPORT_ALLOWANCE_S = 1800;
/* A cancelled worker gives the program two seconds to exit, and then cleans up. */
static const double CANCEL_GRACE_S = 5;
/* The longest that one start of a spec's program may take. */
static const double SPEC_PROGRAM_TIMEOUT_S = 300;

typedef struct {
    Worker *worker;
    const char *directory;
    Capture *capture;
    LaunchPages pending; /* the launch whose pages are arriving */
    bool is_done;
    Error worker_error, save_error;
} Receiver;

static void save_piece(Receiver *receiver, const char *name, bool is_first, const Text *bytes) {
    char *path = format_string("%s/%s", receiver->directory, name);
    int flags = O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | (is_first ? O_TRUNC : O_APPEND);
    int file = open(path, flags, 0666);
    bool written = file >= 0 && file_write_all(file, text_string(bytes), bytes->length);
    if (file >= 0 && close(file) != 0)
        written = false;
    if (!written)
        error_set_kind(&receiver->save_error, ERROR_FAILED, "%s: %s", path, strerror(errno));
    free(path);
}

static void take_file_piece(Receiver *receiver, Fields message) {
    const char *name = field_string(message, "file");
    bool is_first = field_flag(message, "first");
    /* The worker chose the name, and must not be able to write anywhere else on this machine. */
    if (!is_capture_file(name))
        error_set(message.error, "the worker sent \"%.200s\", which is not a file of ncu's", name);
    Text bytes = {0};
    bytes_from_json(field(message, "data"), &bytes, message.error);
    if (!error_is_set(message.error))
        save_piece(receiver, name, is_first, &bytes);
    text_free(&bytes);
}

static void take_message(Receiver *receiver, json_t *json) {
    Fields message = fields_of(json, NULL, &receiver->worker_error);
    Capture *capture = receiver->capture;
    if (field(message, "progress"))
        report_progress(receiver->worker->options.reporter, "%s",
                        field_string(message, "progress"));
    if (field(message, "file"))
        take_file_piece(receiver, message);
    if (field(message, "page")) {
        int64_t page = field_integer(message, "page", 0, LAUNCH_PAGE_COUNT - 1);
        bytes_from_json(field(message, "data"), &receiver->pending.pages[page], message.error);
    }
    if (field_flag(message, "launch_complete")) {
        *PUSH(capture->launches, capture->launch_count) = receiver->pending;
        receiver->pending = (LaunchPages){0};
    }
    if (field(message, "status"))
        capture_status_from_json(field(message, "status"), capture, message.error);
    receiver->is_done = field_flag(message, "done");
}

static bool is_receiving(const Receiver *receiver) {
    return !receiver->is_done && !error_is_set(&receiver->worker_error) &&
           !error_is_set(&receiver->save_error);
}

static void fail_for_worker(Capture *capture, const Error *error) {
    if (interrupted())
        capture_fail_as_interrupted(capture);
    else
        capture_fail(capture, CAPTURE_NCU_FAILED, "Profiling failed: %s.", error->message);
}

/* Completes the request with the options, sends it, and receives the capture. */
static bool receive_capture(Worker *worker, json_t *request, CaptureOptions options,
                            Capture *capture, Error *error) {
    json_object_set_new(request, "directory", exact_string_to_json(options.directory));
    json_object_set_new(request, "send_files", json_boolean(worker->options.is_remote));
    put_number(request, "timeout_s", options.timeout_s);
    Receiver receiver = {.worker = worker, .directory = options.directory, .capture = capture};
    double silence_s = options.timeout_s + READ_REPORT_ALLOWANCE_S;
    ChildStatus status = connection_send(worker, json_incref(request), now_seconds() + silence_s);
    while (status == CHILD_OK && is_receiving(&receiver)) {
        json_t *message = NULL;
        status = connection_receive(worker, now_seconds() + silence_s, &message);
        if (status == CHILD_OK &&
            !connection_is_refusal(message, string_in(request, "request"), &receiver.worker_error))
            take_message(&receiver, message);
        json_decref(message);
    }
    if (status == CHILD_GONE || status == CHILD_LATE)
        connection_fail(worker, status, &receiver.worker_error);
    connection_end(worker, CANCEL_GRACE_S);
    launch_pages_free(&receiver.pending);
    json_decref(request);
    if (error_is_set(&receiver.save_error))
        return FAIL_AS(error, ERROR_FAILED, "%s", receiver.save_error.message);
    if (!receiver.is_done || error_is_set(&receiver.worker_error))
        fail_for_worker(capture, &receiver.worker_error);
    return true;
}

static json_t *exact_strings_to_json(char *const strings[], size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, exact_string_to_json(strings[i]));
    return array;
}

static bool find_program(Worker *worker, const StringList *command, bool starts_ncu,
                         Capture *capture, Error *error) {
    if (!connection_start(worker, error))
        return error_reclassify(error, ERROR_UNAVAILABLE);
    json_t *request = json_pack("{ss sb so}", "request", "find_program", "start_ncu", starts_ncu,
                                "command", exact_strings_to_json(command->items, command->count));
    double deadline = now_seconds() + connection_start_timeout(worker);
    json_t *reply = connection_ask(worker, request, deadline, error);
    if (!error_is_set(error))
        capture_status_from_json(member(reply, "status"), capture, error);
    json_decref(reply);
    return !error_is_set(error) || error_reclassify(error, ERROR_UNAVAILABLE);
}

bool worker_find_program(Worker *worker, const StringList *command, Capture *capture,
                         Error *error) {
    return find_program(worker, command, false, capture, error);
}

bool worker_start_ncu(Worker *worker, Capture *capture, Error *error) {
    StringList any_program = {0};
    string_list_add(&any_program, "/bin/sh");
    bool ok = find_program(worker, &any_program, true, capture, error);
    string_list_free(&any_program);
    return ok;
}

/* A worker is started without the variables that look like secrets, but the user's own program may
 * need them, as a training script needs HF_TOKEN. They are never sent to another machine. */
static json_t *environment_for(const Worker *worker) {
    size_t count = 0;
    while (!worker->options.is_remote && environ[count])
        count++;
    return exact_strings_to_json(environ, count);
}

bool worker_capture_program(Worker *worker, ProgramSelection program, CaptureOptions options,
                            Capture *capture, Error *error) {
    Error problem = {0};
    if (!connection_start(worker, &problem)) {
        fail_for_worker(capture, &problem);
        return true;
    }
    json_t *request = json_pack("{ss}", "request", "capture_program");
    json_object_set_new(request, "command",
                        exact_strings_to_json(program.command->items, program.command->count));
    json_object_set_new(request, "environment", environment_for(worker));
    if (program.filter)
        json_object_set_new(request, "filter", exact_string_to_json(program.filter));
    put_number(request, "top", (double)program.top);
    put_number(request, "max_launches", (double)program.max_launches);
    if (program.choice.range)
        put_string(request, "range", program.choice.range);
    if (program.choice.has_skip)
        put_number(request, "skip", (double)program.choice.skip);
    json_object_set_new(request, "trace", json_boolean(program.may_trace));
    json_object_set_new(request, "stop_early", json_boolean(program.stop_early));
    return receive_capture(worker, request, options, capture, error);
}

/* A local worker is replaced by one that has not opened the GPU, so that the process under ncu has
 * the GPU to itself. A remote worker is kept, because a new connection might be queued, or be given
 * another GPU. */
static bool prepare_for_kernel_capture(Worker *worker, Error *error) {
    if (worker->options.is_remote)
        return connection_reopen_gpu(worker, INFINITY, error);
    connection_end(worker, WORKER_EXIT_GRACE_S);
    return connection_start(worker, error);
}

bool worker_capture_kernels(Worker *worker, const BenchmarkJob *job, CaptureOptions options,
                            Capture *capture, Error *error) {
    Error problem = {0};
    json_t *kernels = NULL;
    if (prepare_for_kernel_capture(worker, &problem))
        kernels = benchmark_job_for_worker(worker, job, &problem);
    if (!kernels) {
        fail_for_worker(capture, &problem);
        connection_end(worker, WORKER_EXIT_GRACE_S);
        return true;
    }
    json_t *request = json_pack("{ss so si}", "request", "capture_kernels", "trial", kernels,
                                "device", worker->options.device);
    return receive_capture(worker, request, options, capture, error);
}

void worker_profile(Worker *worker, ProfileRequest profile, double deadline, Capture *capture) {
    Error error = {0};
    connection_end(worker, WORKER_EXIT_GRACE_S);
    if (connection_start(worker, &error)) {
        /* The program is started twice, and some time must be left to read ncu's report. */
        double timeout_s = fmin(SPEC_PROGRAM_TIMEOUT_S, 0.45 * (deadline - now_seconds()));
        json_t *request = json_pack(
            "{ss so so so sf}", "request", "profile", "command",
            string_list_to_json(profile.command), "metrics", string_list_to_json(profile.metrics),
            "directory", make_string(profile.directory), "timeout_s", ceil(10 * timeout_s) / 10);
        json_t *reply = connection_ask(worker, request, deadline, &error);
        if (!error_is_set(&error))
            capture_from_json(reply, capture, &error);
        json_decref(reply);
    }
    if (error_is_set(&error))
        capture_fail(capture, CAPTURE_NCU_FAILED, "The program could not be profiled: %s.",
                     error.message);
    connection_end(worker, WORKER_EXIT_GRACE_S);
}
