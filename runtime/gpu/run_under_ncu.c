#include "runtime/gpu/run_under_ncu.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/csv.h"
#include "runtime/ncu/ncu.h"
#include "runtime/ncu/number.h"
#include "runtime/worker/client.h"

enum { MAX_LOG_BYTES = 64 << 20, MAX_RERUNS = 8 };

typedef struct {
    const char *ncu;
    int device;
    double deadline;
    Job jobs[MAX_COUNTED_JOBS];
    size_t job_count;
    json_t *metrics;
} Order;

/* Caches are left as the probe prepared them, and the clocks as they are. */
static void add_ncu_options(const Order *order, StringList *words) {
    Text list = {0};
    for (size_t i = 0; i < json_array_size(order->metrics); i++)
        text_join(&list, ",", "%s", string_at(order->metrics, i));
    STRING_LIST_ADD(words, "--clock-control", "none", "--cache-control", "none",
                    "--profile-from-start", "off", "--print-units", "base", "--csv", "--page",
                    "raw", "--metrics", text_string(&list));
    text_free(&list);
}

static json_t *run_jobs(const Order *order, Worker *worker) {
    json_t *results = json_array();
    CompileUnits units = {0};
    for (size_t i = 0; i < order->job_count; i++)
        compile_units_add(&units, order->jobs[i].unit);
    worker_start(worker, &units, order->deadline, &(Error){0});
    compile_units_free(&units);
    for (bool ok = true; ok && json_array_size(results) < order->job_count;) {
        JobResult result =
            worker_run(worker, &order->jobs[json_array_size(results)], order->deadline);
        json_t *json = json_object();
        job_result_put(json, &result);
        json_array_append_new(results, json);
        ok = result.outcome == OUTCOME_OK;
        job_result_free(&result);
    }
    worker_finish(worker, order->deadline);
    return results;
}

/* ncu writes to a log of its own, so that nothing mixes with the inner worker's replies. */
static json_t *run_under_ncu(const Order *order, Text *log) {
    int descriptor = memfd_create("ncu", MFD_CLOEXEC);
    char *path = format_string("/proc/%ld/fd/%d", (long)getpid(), descriptor);
    StringList wrapper = {0};
    STRING_LIST_ADD(&wrapper, "env", "LC_ALL=C", order->ncu);
    add_ncu_options(order, &wrapper);
    STRING_LIST_ADD(&wrapper, "--log-file", path);
    worker_command_add(&wrapper);
    Worker *worker = worker_create((WorkerOptions){.device = order->device,
                                                   .compile_timeout_s = INFINITY,
                                                   .launch_timeout_s = INFINITY,
                                                   .command = &wrapper});
    json_t *results = run_jobs(order, worker);
    worker_free(worker);
    file_read(path, MAX_LOG_BYTES, log, &(Error){0});
    if (descriptor >= 0)
        close(descriptor);
    string_list_free(&wrapper);
    free(path);
    return results;
}

static bool was_asked_for(const Order *order, const char *column) {
    for (size_t i = 0; i < json_array_size(order->metrics); i++) {
        const char *metric = string_at(order->metrics, i);
        if (starts_with(column, metric) &&
            (!column[strlen(metric)] || column[strlen(metric)] == '.'))
            return true;
    }
    return false;
}

static void put_row(const Order *order, const Row *names, const Row *row, json_t *result) {
    json_t *values = json_object();
    for (size_t i = 0; i < names->count && i < row->count; i++) {
        double value = number_read(row->cells[i], '.');
        if (!isnan(value) && was_asked_for(order, names->cells[i]))
            put_number(values, names->cells[i], value);
    }
    json_object_set_new(result, "values", values);
}

/* The raw page: names, units, then a row for each job's timed launch. False if there is no row. */
static bool read_table(const Order *order, char *log, json_t *reply) {
    char *at = strstr(log, "\"ID\",");
    Row names = {0}, row = {0};
    json_t *units = json_object(), *results = json_object_get(reply, "results");
    size_t launches = 0;
    if (at) {
        csv_read_row(&at, ',', &names);
        csv_read_row(&at, ',', &row);
    }
    for (size_t i = 0; i < names.count && i < row.count; i++)
        if (*row.cells[i] && was_asked_for(order, names.cells[i]))
            put_string(units, names.cells[i], row.cells[i]);
    json_object_set_new(reply, "units", units);
    while (at && *at == '"' && launches < json_array_size(results)) {
        csv_read_row(&at, ',', &row);
        put_row(order, &names, &row, json_array_get(results, launches++));
    }
    row_free(&names);
    row_free(&row);
    return launches > 0;
}

static void put_problem(json_t *reply, NcuProblem problem, const char *message) {
    put_string(reply, "problem", NCU_PROBLEM_NAMES[problem]);
    put_string(reply, "message", message);
}

static void count(Order *order, json_t *reply) {
    Text log = {0}, message = {0};
    int runs = 0;
    do {
        text_free(&log);
        StringList shown = {0};
        string_list_add(&shown, "ncu");
        add_ncu_options(order, &shown);
        json_object_set_new(reply, "results", run_under_ncu(order, &log));
        json_object_set_new(reply, "command", string_list_to_json(&shown));
        string_list_free(&shown);
    } while (++runs <= MAX_RERUNS && ncu_drop_unknown_metrics(order->metrics, text_string(&log)) &&
             json_array_size(order->metrics));
    put_number(reply, "ncu_runs", runs);
    NcuProblem problem = ncu_problem_in(text_string(&log), &message);
    const char *failure =
        string_in(json_array_get(json_object_get(reply, "results"), 0), "message");
    if (!log.data || !read_table(order, log.data, reply) || problem == NCU_NO_PERMISSION)
        put_problem(reply, problem ? problem : NCU_FAILED,
                    message.length ? message.data
                    : failure      ? failure
                                   : "it profiled no kernel");
    text_free(&log);
    text_free(&message);
}

json_t *field_metrics(Fields request) {
    json_t *metrics = field_strings(request, "metrics", MAX_METRICS);
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (!ncu_is_metric_name(string_at(metrics, i)))
            error_set(request.error, "\"%.80s\" is no metric's name", string_at(metrics, i));
    return metrics;
}

static bool read_order(Fields request, Order *order) {
    json_t *jobs = field_array(request, "jobs", MAX_COUNTED_JOBS);
    order->metrics = json_copy(field_metrics(request));
    order->deadline = now_seconds() + field_number(request, "timeout_s");
    order->job_count = json_array_size(jobs);
    for (size_t i = 0; i < order->job_count; i++) {
        job_from_json(json_array_get(jobs, i), &order->jobs[i], request.error);
        order->jobs[i].profiled = true;
    }
    return !error_is_set(request.error);
}

json_t *count_serve(Fields request, int device) {
    Order *order = NEW(Order);
    char *ncu = ncu_find();
    order->ncu = ncu;
    order->device = device;
    json_t *reply = read_order(request, order) ? json_object() : NULL;
    if (reply && ncu)
        count(order, reply);
    else if (reply)
        put_problem(reply, NCU_MISSING, "ncu was not found");
    json_decref(order->metrics);
    for (size_t i = 0; i < order->job_count; i++)
        job_free(&order->jobs[i]);
    free(order);
    free(ncu);
    return reply;
}
