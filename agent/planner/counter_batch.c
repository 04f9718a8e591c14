/* Splits a batch into requests of at most MAX_COUNTED_JOBS jobs, and turns each reply into a
 * "counters" event. */
#include "agent/planner/counter_batch.h"

#include "agent/catalogue/render.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

enum { REPEATS = 2 }; /* the first repeat prepares the buffers, and the second is counted */

/* What came of one request. */
typedef struct {
    NcuProblem problem;
    Error why;     /* describes the problem */
    json_t *reply; /* the worker's, or NULL if it was not asked or did not answer */
} CountResult;

/* CUPTI fails if it knows none of the metrics, and is not tried again after a failure. It knows the
 * duration, so a mistyped name cannot put it out of use. */
Batch batch_new(Actor by, bool is_for_explanation) {
    return (Batch){.by = by,
                   .is_for_explanation = is_for_explanation,
                   .metrics = json_pack("[s]", DURATION_METRIC),
                   .jobs = json_array(),
                   .workloads = json_array()};
}

void batch_free(Batch *batch) {
    json_decref(batch->metrics);
    json_decref(batch->workloads);
    json_decref(batch->jobs);
}

void batch_add_metrics(Batch *batch, json_t *metrics) {
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (!strings_contain(batch->metrics, string_at(metrics, i)))
            json_array_append(batch->metrics, json_array_get(metrics, i));
}

void batch_add_attributes(Batch *batch) {
    json_t *attributes = ncu_claim_metrics();
    batch_add_metrics(batch, attributes);
    json_decref(attributes);
}

static bool holds_workload(const Batch *batch, json_t *workload) {
    for (size_t i = 0; i < json_array_size(batch->workloads); i++)
        if (json_equal(json_array_get(batch->workloads, i), workload))
            return true;
    return false;
}

bool batch_add_workload(Batch *batch, const Ledger *ledger, const Quantity *quantity,
                        const Probe *probe, const Values *chosen) {
    Error error = {0};
    Values parameters = {0}, scope = probe_inputs(probe, &ledger->known);
    Job job = {0};
    render_parameters(probe, &ledger->known, chosen, &parameters, &error);
    values_merge(&scope, &parameters);
    if (!error_is_set(&error) && render_job(probe, &scope, &job, &error))
        job.unit = render_unit(probe, &parameters, ledger->headers, &error);
    job.repeats = REPEATS;
    job.workload.seed = 1 + string_hash(probe->name) % 9973;
    json_t *workload = json_pack("{ss? ss so sI}", "quantity", quantity ? quantity->id : NULL,
                                 "probe", probe->name, "parameters", values_to_json(&parameters),
                                 "seed", (json_int_t)job.workload.seed);
    bool usable =
        job.unit && probe_times_a_kernel(probe) && probe == ledger_probe(ledger, probe->name);
    if (usable && !holds_workload(batch, workload)) {
        json_array_append(batch->workloads, workload);
        json_array_append_new(batch->jobs, job_to_json(&job));
    }
    json_decref(workload);
    job_free(&job);
    values_free(&parameters);
    values_free(&scope);
    return usable;
}

static void take_reply(CountResult *result, json_t *reply) {
    result->reply = reply;
    result->problem = NCU_FAILED;
    if (!reply)
        return;
    result->problem = (NcuProblem)field_choice((Fields){reply, &result->why}, "problem",
                                               NCU_PROBLEM_NAMES, NCU_FINE);
    if (result->problem)
        error_set(&result->why, "%s", string_or_empty(reply, "message"));
}

static CountResult count_with_cupti(Loop *loop, json_t *jobs, json_t *metrics) {
    CountResult result = {0};
    take_reply(&result, inspector_count(&loop->inspector, loop->worker, jobs, metrics, false,
                                        loop->deadline));
    if (!result.problem)
        report_progress(loop->reporter, "Read the counters of %zu probe%s with CUPTI.",
                        json_array_size(jobs), plural(json_array_size(jobs)));
    return result;
}

/* Once ncu has turned out to be missing or forbidden, it is not tried again until a resume. */
static CountResult count_with_ncu(Loop *loop, json_t *jobs, json_t *metrics) {
    CountResult result = {0};
    const NcuRun *refusal = ledger_ncu_refusal(&loop->ledger);
    if (refusal) {
        result.problem = refusal->problem;
        error_set(&result.why, "%s", refusal->message);
        return result;
    }
    if (json_is_true(member(worker_description(loop->worker), "ncu")))
        report_progress(loop->reporter, "Reading counters with ncu.");
    take_reply(&result, worker_count(loop->worker, COUNT_WITH_NCU, jobs, metrics, loop->deadline,
                                     &result.why));
    return result;
}

/* The worker gives no result for the jobs after one that failed. */
static json_t *workloads_with_results(json_t *workloads, const CountResult *result) {
    json_t *merged = json_deep_copy(workloads);
    for (size_t i = 0; i < json_array_size(merged); i++) {
        json_t *workload = json_array_get(merged, i);
        put_string(workload, "outcome", OUTCOME_NAMES[OUTCOME_SKIPPED]);
        json_object_update(workload, json_array_get(member(result->reply, "results"), i));
    }
    return merged;
}

static json_t *counters_event(const Batch *batch, CounterTool tool, json_t *workloads,
                              const CountResult *result) {
    static const char *const copied[] = {"command", "units", "ncu_runs"};
    json_t *event = json_pack("{ss ss ss sO so}", "event", "counters", "by", ACTOR_NAMES[batch->by],
                              "tool", COUNTER_TOOL_NAMES[tool], "metrics", batch->metrics,
                              "workloads", workloads_with_results(workloads, result));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        if (member(result->reply, copied[i]))
            json_object_set(event, copied[i], member(result->reply, copied[i]));
    if (batch->is_for_explanation)
        json_object_set_new(event, "for_explanation", json_true());
    if (result->problem) {
        put_string(event, "problem", NCU_PROBLEM_NAMES[result->problem]);
        put_string(event, "message", result->why.message);
    }
    return event;
}

static bool cupti_has_read(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->ncu_run_count; i++)
        if (ledger->ncu_runs[i]->tool == COUNT_WITH_CUPTI)
            return true;
    return false;
}

static void warn_of_problem(Loop *loop, const NcuRun *ncu_run) {
    const char *cure = ncu_cure(ncu_run->problem);
    if (cupti_has_read(&loop->ledger))
        loop_note(loop, "no_counters",
                  "CUPTI read counters, but the metrics and device attributes that only ncu has "
                  "could not be read: %s. %s",
                  ncu_run->message, cure);
    else if (ncu_run->cupti_problem)
        loop_note(loop, "no_counters", "No counters could be read: %s; %s. %s",
                  ncu_run->cupti_problem, ncu_run->message, cure);
    else
        loop_note(loop, "no_counters", "No counters could be read: %s. %s", ncu_run->message, cure);
}

static const NcuRun *run_request(Loop *loop, const Batch *batch, CounterTool tool, json_t *jobs,
                                 json_t *workloads) {
    bool was_refused_before = ledger_ncu_refusal(&loop->ledger) != NULL;
    CountResult result = tool == COUNT_WITH_CUPTI ? count_with_cupti(loop, jobs, batch->metrics)
                                                  : count_with_ncu(loop, jobs, batch->metrics);
    bool is_kept = !loop_stopped(loop) && (tool == COUNT_WITH_NCU || !result.problem);
    json_t *event = is_kept ? counters_event(batch, tool, workloads, &result) : NULL;
    json_decref(result.reply);
    const Error *cupti_problem = &loop->inspector.counter_problems[COUNT_WITH_CUPTI];
    if (event && batch->falls_back && error_is_set(cupti_problem))
        put_string(event, "cupti_problem", cupti_problem->message);
    if (!event || !loop_record(loop, event))
        return NULL;
    const NcuRun *ncu_run = loop->ledger.ncu_runs[loop->ledger.ncu_run_count - 1];
    if (ncu_run->problem && !was_refused_before && !batch->is_for_explanation)
        warn_of_problem(loop, ncu_run);
    return ncu_run;
}

static json_t *slice_of(json_t *array, size_t first) {
    json_t *slice = json_array();
    for (size_t i = first; i < json_array_size(array) && i < first + MAX_COUNTED_JOBS; i++)
        json_array_append(slice, json_array_get(array, i));
    return slice;
}

const NcuRun *batch_run(Loop *loop, const Batch *batch, CounterTool tool) {
    const NcuRun *last = NULL;
    for (size_t first = 0; first < json_array_size(batch->jobs) && !loop_stopped(loop);
         first += MAX_COUNTED_JOBS) {
        json_t *jobs = slice_of(batch->jobs, first), *workloads = slice_of(batch->workloads, first);
        const NcuRun *ncu_run = run_request(loop, batch, tool, jobs, workloads);
        last = ncu_run ? ncu_run : last;
        json_decref(jobs);
        json_decref(workloads);
    }
    return last;
}
