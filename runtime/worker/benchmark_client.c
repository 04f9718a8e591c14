/* A local worker reads a job's array files by their paths. A remote worker cannot, so the part of
 * each file that holds the array is copied to it with "upload" requests. The copy lasts as long as
 * the worker process does, and is made again after a reconnection. */
#include "runtime/worker/benchmark_client.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/worker/connection.h"
#include "runtime/worker/job_exchange.h"
#include "runtime/worker/transfer.h"

/* The longest that one piece of a file may take to reach the worker. */
static const double PIECE_TIMEOUT_S = 300;
/* The longest that a worker may take to accept the units of a list of tickets. */
static const double TICKETS_TIMEOUT_S = 60;
/* The time that a worker gets to end a sanitizer, or a Python, that has passed its deadline. */
static const double SANITIZER_EXIT_S = 30, PYTHON_EXIT_S = 30;

bool worker_compile(Worker *worker, const CompileUnit *unit, CompileReply *reply, Error *error) {
    json_t *request =
        json_pack("{ss so}", "request", "compile", "unit", compile_unit_to_json(unit));
    double timeout_s = connection_timeout(worker, worker->options.compile_timeout_s);
    json_t *json = connection_ask_with_retries(worker, request, timeout_s, INFINITY, error);
    Fields fields = fields_of(json, NULL, error);
    json_t *symbols = field_strings(fields, "symbols", SIZE_MAX);
    *reply = (CompileReply){.succeeded = symbols != NULL,
                            .log = copy_string(field_string(fields, "log")),
                            .symbols = string_list_from_json(symbols)};
    snprintf(reply->digest.text, sizeof reply->digest.text, "%s", string_or_empty(json, "digest"));
    json_decref(json);
    return !error_is_set(error);
}

void compile_reply_free(CompileReply *reply) {
    free(reply->log);
    string_list_free(&reply->symbols);
    *reply = (CompileReply){0};
}

bool worker_compile_ahead(Worker *worker, Ticket tickets[], size_t count, double wait_s,
                          Error *error) {
    json_t *wanted = json_array();
    for (size_t i = 0; i < count; i++) {
        bool is_new = tickets[i].state == TICKET_UNKNOWN;
        json_array_append_new(wanted,
                              json_pack("{sI so*}", "ticket", (json_int_t)tickets[i].number, "unit",
                                        is_new ? compile_unit_to_json(tickets[i].unit) : NULL));
    }
    json_t *request =
        json_pack("{ss so sf}", "request", "compile_ahead", "wanted", wanted, "wait_s", wait_s);
    double timeout_s = connection_timeout(worker, wait_s + TICKETS_TIMEOUT_S);
    json_t *reply = connection_ask_with_retries(worker, request, timeout_s, INFINITY, error);
    for (size_t i = 0; i < count; i++) {
        const char *name = string_at(member(reply, "states"), i);
        tickets[i].state = TICKET_UNKNOWN;
        for (TicketState state = TICKET_WAITING; state <= TICKET_READY; state++)
            if (strings_equal(name, TICKET_STATE_NAMES[state]))
                tickets[i].state = state;
    }
    json_decref(reply);
    return !error_is_set(error);
}

/* Appends the bytes to the worker's file at `*path`. If `*path` is NULL, the worker makes a new
 * file, and `*path` receives its path. */
static bool upload_piece(Worker *worker, char **path, const char *bytes, size_t count,
                         Error *error) {
    json_t *request = json_pack("{ss ss* so}", "request", "upload", "path", *path, "data",
                                bytes_to_json(bytes, count));
    json_t *reply = connection_ask(worker, request, now_seconds() + PIECE_TIMEOUT_S, error);
    if (!*path)
        *path = copy_string(field_string(fields_of(reply, NULL, error), "path"));
    json_decref(reply);
    return !error_is_set(error) || error_reclassify(error, ERROR_UNAVAILABLE);
}

/* Returns the path of the copy on the worker's machine, which the caller frees, or NULL. */
static char *upload_array(Worker *worker, FilePart part, size_t bytes, Error *error) {
    FILE *file = fopen(part.path, "rbe");
    if (!file) {
        error_set(error, "%s", strerror(errno));
        return NULL;
    }
    char *piece = allocate(TRANSFER_PIECE_BYTES, 1), *path = NULL;
    bool ok = fseeko(file, (off_t)part.offset, SEEK_SET) == 0 || FAIL(error, "%s", strerror(errno));
    for (size_t left = bytes; ok && left > 0;) {
        size_t count = left < TRANSFER_PIECE_BYTES ? left : TRANSFER_PIECE_BYTES;
        if (fread(piece, 1, count, file) == count)
            ok = upload_piece(worker, &path, piece, count, error);
        else
            ok = FAIL(error, "the file ends before its array does");
        left -= count;
    }
    free(piece);
    fclose(file);
    if (ok)
        return path;
    free(path);
    return NULL;
}

/* Returns a string that the worker's list of uploads owns, or NULL with the error set. */
static char *path_on_worker(Worker *worker, FilePart part, size_t bytes, Error *error) {
    for (size_t i = 0; i < worker->upload_count; i++) {
        const Upload *upload = &worker->uploads[i];
        if (strings_equal(upload->path, part.path) && upload->offset == part.offset &&
            upload->bytes == bytes)
            return upload->path_on_worker;
    }
    report_progress(worker->options.reporter, "Sending %.300s to the worker.", part.path);
    char *path = upload_array(worker, part, bytes, error);
    if (path)
        *PUSH(worker->uploads, worker->upload_count) = (Upload){.path = copy_string(part.path),
                                                                .path_on_worker = path,
                                                                .offset = part.offset,
                                                                .bytes = bytes};
    else
        error_prefix(error, "%.300s could not be sent", part.path);
    return path;
}

/* Changes the part to name the worker's copy. The new path is borrowed. */
static bool move_to_worker(Worker *worker, FilePart *part, size_t bytes, Error *error) {
    if (!part->path || !worker->options.is_remote)
        return true;
    *part = (FilePart){.path = path_on_worker(worker, *part, bytes, error)};
    return part->path != NULL;
}

/* An older worker would ignore the keys that it does not know, and so do another job. */
static bool check_version(const Worker *worker, const BenchmarkJob *job, Error *error) {
    double version = fmax(1, number_in(worker->description, "trial_version"));
    return version >= benchmark_job_version(job) ||
           FAIL_AS(error, ERROR_UNAVAILABLE,
                   "the worker's sonde is too old to check a kernel, or to make this kind of "
                   "launch; update it");
}

json_t *benchmark_job_for_worker(Worker *worker, const BenchmarkJob *job, Error *error) {
    BenchmarkJob view = *job; /* It borrows every pointer but that of its buffers. */
    view.buffers = allocate(job->buffer_count, sizeof *view.buffers);
    bool ok = check_version(worker, job, error);
    for (size_t i = 0; ok && i < job->buffer_count; i++) {
        BenchmarkBuffer *buffer = &view.buffers[i];
        *buffer = job->buffers[i];
        ok = move_to_worker(worker, &buffer->file, buffer_bytes(buffer), error) &&
             move_to_worker(worker, &buffer->expected, buffer_bytes(buffer), error);
    }
    json_t *json = ok ? benchmark_job_to_json(&view) : NULL;
    free(view.buffers);
    return json;
}

typedef struct {
    JobExchange exchange;
    const BenchmarkJob *job;
    BenchmarkReply *reply;
} BenchmarkExchange;

static Outcome outcome_of_failed_upload(const Worker *worker, const Error *error) {
    if (!worker->child)
        return OUTCOME_WORKER_DIED;
    return error->kind == ERROR_UNAVAILABLE ? OUTCOME_SKIPPED : OUTCOME_REFUSED;
}

static json_t *make_request(JobExchange *self, Worker *worker, JobResult *result) {
    Error error = {0};
    json_t *job = benchmark_job_for_worker(worker, ((BenchmarkExchange *)self)->job, &error);
    if (job)
        return json_pack("{ss so}", "request", "trial", "trial", job);
    job_result_fail(result, outcome_of_failed_upload(worker, &error), error.message);
    return NULL;
}

static void take_message(JobExchange *self, json_t *message, Error *error) {
    BenchmarkReply *reply = ((BenchmarkExchange *)self)->reply;
    Fields fields = fields_of(message, NULL, error);
    if (field(fields, "contender")) {
        reply->last_kernel = (size_t)field_integer(fields, "contender", 0, INT32_MAX);
        reply->last_seed = (uint64_t)field_integer_or(fields, "seed", 0, INT64_MAX, 0);
        reply->has_launched =
            reply->has_launched || strings_equal(string_in(message, "stage"), "running");
        reply->was_in_doubt = field_flag(fields, "in_doubt");
    }
    if (field(fields, "outcome")) {
        benchmark_result_free(&reply->result);
        benchmark_result_from_json(message, &reply->result, error);
    }
}

void worker_benchmark(Worker *worker, const BenchmarkJob *job, double deadline,
                      BenchmarkReply *reply) {
    *reply = (BenchmarkReply){.last_kernel = MAX_COMPARED_KERNELS};
    BenchmarkExchange benchmark = {{make_request, take_message}, job, reply};
    JobResult result = job_exchange_run(worker, &benchmark.exchange, deadline);
    if (result.outcome == OUTCOME_OK && reply->result.kernel_count != job->contender_count)
        job_result_fail(&result, OUTCOME_WORKER_DIED, "the worker's reply leaves out a kernel");
    reply->outcome = result.outcome;
    reply->message = result.message ? copy_string(result.message) : NULL;
    job_result_free(&result);
}

void benchmark_reply_free(BenchmarkReply *reply) {
    free(reply->message);
    reply->message = NULL;
    benchmark_result_free(&reply->result);
}

SanitizerFinding worker_sanitize(Worker *worker, const BenchmarkJob *job, double timeout_s,
                                 Text *message) {
    Error error = {0};
    json_t *trial = NULL, *reply = NULL;
    if (connection_reopen_gpu(worker, INFINITY, &error))
        trial = benchmark_job_for_worker(worker, job, &error);
    if (trial) {
        json_t *request =
            json_pack("{ss so sf}", "request", "sanitize", "trial", trial, "timeout_s", timeout_s);
        double deadline = now_seconds() + connection_timeout(worker, timeout_s) + SANITIZER_EXIT_S;
        reply = connection_ask(worker, request, deadline, &error);
    }
    Fields fields = fields_of(reply, NULL, &error);
    int finding = field_choice(fields, "finding", SANITIZER_FINDING_NAMES, -1);
    const char *words = field_string_or(fields, "message", "");
    text_add(message, "%s", error_is_set(&error) ? error.message : words);
    json_decref(reply);
    return error_is_set(&error) ? SANITIZER_COULD_NOT_RUN : (SanitizerFinding)finding;
}

json_t *worker_ask_python(Worker *worker, json_t *request, Error *error) {
    double timeout_s = number_in(member(request, "module"), "timeout_s") + PYTHON_EXIT_S;
    json_t *outer = json_pack("{ss so}", "request", "python", "python", request);
    json_t *reply = connection_ask_with_retries(
        worker, outer, connection_timeout(worker, timeout_s), INFINITY, error);
    if (string_in(reply, "failure"))
        error_set_kind(
            error, json_is_true(member(reply, "is_missing")) ? ERROR_UNAVAILABLE : ERROR_BAD_INPUT,
            "%s", string_in(reply, "failure"));
    json_t *answer = error_is_set(error) ? NULL : json_incref(member(reply, "answer"));
    json_decref(reply);
    if (!answer)
        error_set_kind(error, ERROR_UNAVAILABLE, "the worker gave no answer from Python");
    return answer;
}
