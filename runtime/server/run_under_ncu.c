/* The second worker is driven through the same client code that the agent uses. ncu starts with
 * profiling switched off, and that worker switches it on only around the launches of interest. */
#include "runtime/server/run_under_ncu.h"

#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/invocation.h"
#include "runtime/program/memory_file.h"
#include "runtime/worker/benchmark_client.h"

enum { MAX_LOG_BYTES = 64 << 20 };

/* Completes ncu's command with that of a worker, and returns the client for that worker. ncu
 * replays each kernel many times, so no limit is put on one launch, only on the whole run. */
static Worker *create_worker_under_ncu(StringList *ncu_command, int device) {
    worker_command_add(ncu_command);
    return worker_create((WorkerOptions){.device = device,
                                         .compile_timeout_s = INFINITY,
                                         .launch_timeout_s = INFINITY,
                                         .command = ncu_command});
}

/* ncu writes its results only after the worker has exited, so it is waited for. */
static void finish_worker_under_ncu(Worker *worker, double deadline) {
    worker_finish(worker, interrupted() ? 0 : deadline);
    worker_free(worker);
}

static void import_kernels(const Invocation *invocation, size_t count, const char *failure,
                           Capture *capture) {
    Text log = invocation_check_log(invocation, failure ? failure : "", capture);
    text_free(&log);
    if (!capture->problem && invocation_import(invocation, count, capture) < count)
        capture_fail(capture, CAPTURE_NCU_FAILED, "ncu profiled nothing: %s. Its log is %s.",
                     failure ? failure : "it gave no reason", invocation->log);
}

void capture_under_ncu(const BenchmarkJob *job, KernelCaptureOptions options, Capture *capture) {
    Invocation invocation;
    if (invocation_begin(&invocation, options.directory, "report", capture)) {
        invocation_collect_everything(&invocation);
        if (options.source_folder)
            STRING_LIST_ADD(&invocation.words, "--source-folders", options.source_folder);
        STRING_LIST_ADD(&invocation.words, "--profile-from-start", "off");
        Worker *worker = create_worker_under_ncu(&invocation.words, options.device);
        invocation_record(&invocation, capture, options.observer);
        double deadline = now_seconds() + options.timeout_s;
        BenchmarkReply reply;
        worker_benchmark(worker, job, deadline, &reply);
        finish_worker_under_ncu(worker, deadline);
        if (interrupted())
            capture_fail_as_interrupted(capture);
        import_kernels(&invocation, benchmark_job_launches(job), reply.message, capture);
        benchmark_reply_free(&reply);
    }
    invocation_free(&invocation);
}

/* A "count" request, and what the latest run of ncu gave for it. */
typedef struct {
    char *ncu;
    int device;
    double deadline;
    Job jobs[MAX_COUNTED_JOBS];
    size_t job_count;
    StringList metrics;

    JobResult results[MAX_COUNTED_JOBS]; /* up to and including the first that failed */
    size_t result_count;
    Report report; /* ncu's log, which holds a raw page with one launch for each job */
} Count;

/* The caches are left as the probe prepared them. */
static void add_count_command(StringList *words, const char *ncu, const StringList *metrics) {
    ncu_begin_command(words, ncu);
    STRING_LIST_ADD(words, "--cache-control", "none", "--profile-from-start", "off",
                    "--print-units", "base", "--csv", "--page", "raw");
    ncu_add_metrics(words, metrics);
}

static void run_jobs(Count *count, Worker *worker) {
    CompileUnits units = {0};
    for (size_t i = 0; i < count->job_count; i++)
        compile_units_add(&units, count->jobs[i].unit);
    /* If this fails, the first job starts the worker again, and reports the error as its result. */
    worker_start(worker, &units, count->deadline, &(Error){0});
    compile_units_free(&units);
    for (size_t i = 0; i < count->job_count; i++) {
        count->results[count->result_count++] =
            worker_run(worker, &count->jobs[i], count->deadline);
        if (count->results[i].outcome != OUTCOME_OK)
            break;
    }
}

static void clear_results(Count *count) {
    for (size_t i = 0; i < count->result_count; i++)
        job_result_free(&count->results[i]);
    count->result_count = 0;
    report_free(&count->report);
}

/* ncu writes to a log file, so that its output does not mix with the second worker's replies. */
static bool run_count_once(Count *count, Error *error) {
    clear_results(count);
    MemoryFile log;
    if (!memory_file_create(&log, error))
        return false;
    StringList words = {0};
    STRING_LIST_ADD(&words, "env", "LC_ALL=C");
    add_count_command(&words, count->ncu, &count->metrics);
    STRING_LIST_ADD(&words, "--log-file", log.path);
    Worker *worker = create_worker_under_ncu(&words, count->device);
    run_jobs(count, worker);
    finish_worker_under_ncu(worker, count->deadline);
    bool ok = file_read(log.path, MAX_LOG_BYTES, &count->report.text, error);
    memory_file_close(&log);
    string_list_free(&words);
    return ok;
}

/* For a name with no suffix, ncu gives a column for each suffix, such as NAME.sum and NAME.max. */
static bool was_asked_for(const Count *count, const char *column) {
    for (size_t i = 0; column && i < count->metrics.count; i++) {
        const char *metric = count->metrics.items[i];
        size_t length = strlen(metric);
        if (starts_with(column, metric) && (!column[length] || column[length] == '.'))
            return true;
    }
    return false;
}

static json_t *values_to_reply(const Count *count, const KernelLaunch *launch) {
    json_t *values = json_object();
    for (size_t i = 0; i < launch->metric_count; i++) {
        const char *name = count->report.metric_types[launch->metrics[i].id].name;
        if (was_asked_for(count, name))
            put_number(values, name, launch->metrics[i].value);
    }
    return values;
}

static void put_results(const Count *count, json_t *reply) {
    const Report *report = &count->report;
    json_t *results = json_array(), *units = json_object();
    for (size_t i = 0; i < count->result_count; i++) {
        json_t *result = json_object();
        job_result_put(result, &count->results[i]);
        if (i < report->launch_count)
            json_object_set_new(result, "values", values_to_reply(count, &report->launches[i]));
        json_array_append_new(results, result);
    }
    for (size_t i = 0; i < report->metric_type_count; i++) {
        const MetricType *type = &report->metric_types[i];
        if (*type->unit && was_asked_for(count, type->name))
            put_string(units, type->name, type->unit);
    }
    json_object_set_new(reply, "results", results);
    json_object_set_new(reply, "units", units);
}

static void put_problem(json_t *reply, NcuProblem problem, const char *message) {
    put_string(reply, "problem", NCU_PROBLEM_NAMES[problem]);
    put_string(reply, "message", message);
}

/* ncu's own words explain a failure best, and after those the first job's. */
static const char *failure_of(const Count *count, const Error *error) {
    if (count->report.complaints.length)
        return count->report.complaints.data;
    if (count->result_count && count->results[0].message)
        return count->results[0].message;
    return error_is_set(error) ? error->message : "it profiled no kernel";
}

static void run_count(Count *count, json_t *reply) {
    Error error = {0};
    int runs = 0;
    for (bool again = true; again;) {
        StringList shown = {0};
        add_count_command(&shown, "ncu", &count->metrics);
        json_object_set_new(reply, "command", string_list_to_json(&shown));
        string_list_free(&shown);
        runs++;
        again = run_count_once(count, &error) && runs <= NCU_MAX_RERUNS &&
                ncu_drop_unknown_metrics(&count->metrics, text_string(&count->report.text)) &&
                count->metrics.count > 0;
    }
    put_number(reply, "ncu_runs", runs);
    /* The parser's error is advice for a user who ran ncu, so failure_of explains instead. */
    bool has_launches = report_parse_as_printed(&count->report, &(Error){0});
    put_results(count, reply);
    NcuProblem problem = count->report.problem;
    if (!has_launches || problem == NCU_NO_PERMISSION)
        put_problem(reply, problem ? problem : NCU_FAILED, failure_of(count, &error));
}

StringList field_metrics(Fields request) {
    StringList metrics = string_list_from_json(field_strings(request, "metrics", MAX_METRICS));
    for (size_t i = 0; i < metrics.count; i++)
        if (!ncu_is_metric_name(metrics.items[i]))
            error_set(request.error, "\"%.80s\" is not the name of a metric", metrics.items[i]);
    return metrics;
}

static bool read_count(Fields request, Count *count) {
    json_t *jobs = field_array(request, "jobs", MAX_COUNTED_JOBS);
    count->metrics = field_metrics(request);
    count->deadline = now_seconds() + field_number(request, "timeout_s");
    count->job_count = json_array_size(jobs);
    for (size_t i = 0; i < count->job_count; i++) {
        job_from_json(json_array_get(jobs, i), &count->jobs[i], request.error);
        count->jobs[i].profiled = true;
    }
    return !error_is_set(request.error);
}

json_t *count_under_ncu(Fields request, int device) {
    Count *count = NEW(Count);
    count->ncu = ncu_find();
    count->device = device;
    json_t *reply = read_count(request, count) ? json_object() : NULL;
    if (reply && count->ncu)
        run_count(count, reply);
    else if (reply)
        put_problem(reply, NCU_MISSING, "ncu was not found");
    clear_results(count);
    for (size_t i = 0; i < count->job_count; i++)
        job_free(&count->jobs[i]);
    string_list_free(&count->metrics);
    free(count->ncu);
    free(count);
    return reply;
}
