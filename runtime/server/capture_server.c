/* Reads each request into the options of runtime/program/collect.h or run_under_ncu.h, and runs the
 * capture with a CaptureStream, which passes the results to the agent as they come. */
#include "runtime/server/capture_server.h"

#include <string.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/invocation.h"
#include "runtime/program/collect.h"
#include "runtime/server/capture_stream.h"
#include "runtime/server/run_under_ncu.h"
#include "runtime/worker/transfer.h"

static StringList field_exact_strings(Fields request, const char *key) {
    json_t *array = field_array(request, key, SIZE_MAX);
    StringList list = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        char *string = exact_string_from_json(json_array_get(array, i), request.error);
        string_list_add(&list, string);
        free(string);
    }
    return list;
}

static StringList field_command(Fields request) {
    StringList command = field_exact_strings(request, "command");
    if (!command.count)
        error_set(request.error, "\"command\" is missing");
    return command;
}

/* Returns NULL if the request has no filter. */
static Pattern *field_filter(Fields request) {
    if (!field(request, "filter"))
        return NULL;
    char *source = exact_string_from_json(field(request, "filter"), request.error);
    Pattern *filter = pattern_compile(source, request.error);
    free(source);
    return filter;
}

/* Sets those of the request's NAME=VALUE entries that the worker's own environment lacks. */
static void extend_environment(Fields request) {
    StringList entries = field_exact_strings(request, "environment");
    for (size_t i = 0; i < entries.count; i++) {
        char *name = entries.items[i], *equals = strchr(name, '=');
        if (equals) {
            *equals = '\0';
            setenv(name, equals + 1, 0);
        }
    }
    string_list_free(&entries);
}

void capture_serve_find_program(const Replies *replies, Fields request) {
    StringList command = field_command(request);
    if (!error_is_set(request.error)) {
        Capture capture = {0};
        char *ncu = collect_can_start(&command, &capture) ? ncu_find() : NULL;
        if (ncu && field_flag(request, "start_ncu"))
            capture_check_ncu_starts(ncu, &capture);
        free(ncu);
        replies_send(replies, json_pack("{si so}", "protocol", WORKER_PROTOCOL, "status",
                                        capture_status_to_json(&capture)));
        capture_free(&capture);
    }
    string_list_free(&command);
}

void capture_serve_program(const Replies *replies, Fields request) {
    StringList command = field_command(request);
    Pattern *filter = field_filter(request);
    extend_environment(request);
    CollectOptions options = {
        .command = &command,
        .filter = filter,
        .top = (size_t)field_integer(request, "top", 1, MAX_COLLECTED_KERNELS),
        .max_launches = (size_t)field_integer(request, "max_launches", 1, INT32_MAX),
        .choice = {.range = field_string_or(request, "range", NULL),
                   .has_skip = field(request, "skip") != NULL,
                   .skip = (size_t)field_integer_or(request, "skip", 0, INT32_MAX, 0)},
        .may_trace = field_flag(request, "trace"),
        .stop_early = field_flag(request, "stop_early"),
        .timeout_s = field_number(request, "timeout_s")};
    CaptureStream *stream = capture_stream_open(replies, request);
    if (stream) {
        options.directory = capture_stream_directory(stream);
        options.reporter = capture_stream_reporter(stream);
        options.observer = capture_stream_observer(stream);
        Capture capture = {0};
        if (collect_can_start(&command, &capture))
            collect(&options, &capture);
        capture_stream_close(stream, &capture);
        capture_free(&capture);
    }
    pattern_free(filter);
    string_list_free(&command);
}

/* The first file of each name wins, because ncu searches a source folder by name alone. */
static void save_source(const char *folder, const char *path, const char *text, Error *error) {
    char *copy = format_string("%s/%s", folder, file_name(path));
    if (access(copy, F_OK) != 0)
        file_replace(copy, text, error);
    free(copy);
}

/* ncu reads source lines from the paths that are compiled into the kernel, which are those on the
 * agent's machine. If this machine lacks the file, the unit's own text is saved in a new folder for
 * ncu to search. Returns that folder, or NULL. */
static char *save_missing_sources(const CompileUnit *unit, Error *error) {
    if (!unit->path || access(unit->path, R_OK) == 0)
        return NULL;
    char *folder = directory_for_scratch(error);
    if (!folder)
        return NULL;
    save_source(folder, unit->path, unit->source, error);
    /* The user's own headers are named by absolute paths, and sonde's stubs are not. */
    for (size_t i = 0; i < unit->header_count; i++)
        if (*unit->headers[i].name == '/')
            save_source(folder, unit->headers[i].name, unit->headers[i].text, error);
    return folder;
}

void capture_serve_kernels(const Replies *replies, Fields request) {
    BenchmarkJob job;
    char *source_folder = NULL;
    KernelCaptureOptions options = {.device = (int)field_integer(request, "device", 0, INT32_MAX),
                                    .timeout_s = field_number(request, "timeout_s")};
    /* Only the last kernel, which is the new one, has its hot lines shown. */
    if (benchmark_job_from_json(field_object(request, "trial"), &job, request.error))
        source_folder =
            save_missing_sources(job.contenders[job.contender_count - 1].unit, request.error);
    CaptureStream *stream = capture_stream_open(replies, request);
    if (stream) {
        options.directory = capture_stream_directory(stream);
        options.source_folder = source_folder;
        options.observer = capture_stream_observer(stream);
        Capture capture = {0};
        job.purpose = PURPOSE_PROFILE;
        capture_under_ncu(&job, options, &capture);
        capture_stream_close(stream, &capture);
        capture_free(&capture);
    }
    if (source_folder)
        directory_remove(source_folder);
    free(source_folder);
    benchmark_job_free(&job);
}

void capture_serve_profile(const Replies *replies, Fields request) {
    StringList command = field_command(request), metrics = field_metrics(request);
    CollectOptions options = {.command = &command,
                              .directory = field_string_or(request, "directory", NULL),
                              .top = 1,
                              .max_launches = DEFAULT_MAX_LAUNCHES,
                              .timeout_s = field_number(request, "timeout_s"),
                              .metrics = &metrics};
    char *scratch = NULL;
    if (!options.directory && !error_is_set(request.error))
        options.directory = scratch = directory_for_scratch(request.error);
    if (!error_is_set(request.error) && directory_create(options.directory, request.error)) {
        Capture capture = {0};
        if (collect_can_start(&command, &capture))
            collect(&options, &capture);
        json_t *message = json_pack("{si}", "protocol", WORKER_PROTOCOL);
        json_object_update_new(message, capture_to_json(&capture));
        replies_send(replies, message);
        capture_free(&capture);
    }
    if (scratch)
        directory_remove(scratch);
    free(scratch);
    string_list_free(&metrics);
    string_list_free(&command);
}
