/* Runs all but the last repeat of a job as usual. The last repeat is then run once for each pass
 * that the counters need, with all its untimed steps, so every pass finds the same caches. */
#include "runtime/server/count_in_process.h"

#include "runtime/base/memory.h"
#include "runtime/gpu/cupti.h"
#include "runtime/gpu/execute.h"
#include "runtime/server/run_under_ncu.h"

typedef struct {
    StepWatcher watcher;
    Cupti *cupti;
    Error *error;
    bool needs_another_pass;
} PassWatcher;

static void begin_pass(StepWatcher *self) {
    PassWatcher *passes = (PassWatcher *)self;
    cupti_begin_pass(passes->cupti, passes->error);
}

static void end_pass(StepWatcher *self) {
    PassWatcher *passes = (PassWatcher *)self;
    passes->needs_another_pass = cupti_end_pass(passes->cupti, passes->error);
}

static bool run_repeat(Execution *execution, unsigned round, bool is_kept) {
    JobResult *result = execution->result;
    Run run = {0};
    bool ok = execution_run(execution, round, &run);
    if (ok && is_kept)
        *PUSH(result->runs, result->run_count) = run;
    else
        run_free(&run);
    return ok;
}

static json_t *count_last_repeat(Execution *execution, Cupti *cupti, Error *error) {
    PassWatcher passes = {{begin_pass, end_pass}, cupti, error, true};
    execution->watcher = &passes.watcher;
    cupti_begin_reading(cupti, 0, error);
    bool ok = true;
    for (int pass = 0; ok && passes.needs_another_pass; pass++) {
        if (pass == MAX_COUNTER_PASSES)
            error_set(error, "these metrics need more than %d passes", MAX_COUNTER_PASSES);
        ok = run_repeat(execution, execution->job->repeats - 1, pass == 0) && !error_is_set(error);
    }
    execution->watcher = NULL;
    return ok ? cupti_end_reading(cupti, error) : NULL;
}

/* Adds the job's result to `results`, and returns whether the job ran. */
static bool count_job(Device *device, Cupti *cupti, const Job *job, json_t *results, Error *error) {
    JobResult result = {0};
    Execution execution = {.device = device, .job = job, .result = &result};
    bool ok =
        execution_begin(&execution, compile_pool_get(device->pool, job->unit, device->target));
    for (unsigned round = 0; ok && round + 1 < job->repeats; round++)
        ok = run_repeat(&execution, round, true);
    json_t *entry = json_object();
    json_t *values = ok ? count_last_repeat(&execution, cupti, error) : NULL;
    if (values)
        json_object_set_new(entry, "values", values);
    execution_end(&execution);
    job_result_put(entry, &result);
    json_array_append_new(results, entry);
    job_result_free(&result);
    return values != NULL;
}

static json_t *count_jobs(Device *device, const Job *jobs, size_t count,
                          const StringList *metrics) {
    Error error = {0};
    NcuProblem problem = NCU_FAILED;
    json_t *reply = json_pack("{ss}", "tool", "cupti");
    Cupti *cupti = cupti_open(device, metrics, &problem, &error);
    if (cupti) {
        json_t *results = json_array();
        for (size_t i = 0; i < count && count_job(device, cupti, &jobs[i], results, &error); i++) {
        }
        json_object_set_new(reply, "results", results);
        cupti_close(cupti);
    }
    if (error_is_set(&error)) {
        put_string(reply, "problem", NCU_PROBLEM_NAMES[problem]);
        put_string(reply, "message", error.message);
    }
    return reply;
}

json_t *count_in_process(Device *device, Fields request) {
    json_t *listed = field_array(request, "jobs", MAX_COUNTED_JOBS);
    StringList metrics = field_metrics(request);
    size_t count = json_array_size(listed);
    Job *jobs = allocate(count, sizeof *jobs);
    for (size_t i = 0; i < count; i++)
        job_from_json(json_array_get(listed, i), &jobs[i], request.error);
    json_t *reply = error_is_set(request.error) ? NULL : count_jobs(device, jobs, count, &metrics);
    for (size_t i = 0; i < count; i++)
        job_free(&jobs[i]);
    free(jobs);
    string_list_free(&metrics);
    return reply;
}
