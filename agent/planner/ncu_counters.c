/* Starting ncu takes seconds, so probes and metrics are collected into a batch that the worker runs
 * in one request. Each batch becomes one "counters" event, even if ncu could not be run. */
#include "agent/planner/ncu_counters.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

enum {
    REPEATS = 2, /* the first repeat prepares the buffers, and ncu counts the second */
    MOST_METRICS_ASKED = 64,
};

/* `jobs` goes to the worker, and `workloads` describes each job for the transcript. */
typedef struct {
    json_t *metrics, *workloads, *jobs;
} Batch;

/* Every batch also reads the kernel's duration, and the device attributes that ncu reports. */
static Batch batch_new(void) {
    json_t *metrics = ncu_claim_metrics();
    json_array_append_new(metrics, json_string(DURATION_METRIC));
    return (Batch){metrics, json_array(), json_array()};
}

static void batch_free(Batch *batch) {
    json_decref(batch->metrics);
    json_decref(batch->workloads);
    json_decref(batch->jobs);
}

static void add_metrics(Batch *batch, json_t *metrics) {
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (!strings_contain(batch->metrics, string_at(metrics, i)))
            json_array_append(batch->metrics, json_array_get(metrics, i));
}

static bool holds_workload(const Batch *batch, json_t *workload) {
    for (size_t i = 0; i < json_array_size(batch->workloads); i++)
        if (json_equal(json_array_get(batch->workloads, i), workload))
            return true;
    return false;
}

/* Returns whether the probe can be counted with these parameters. */
static bool add_workload(Batch *batch, const Ledger *ledger, const Quantity *quantity,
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
    if (usable && !holds_workload(batch, workload) &&
        json_array_size(batch->jobs) < MAX_COUNTED_JOBS) {
        json_array_append(batch->workloads, workload);
        json_array_append_new(batch->jobs, job_to_json(&job));
    }
    json_decref(workload);
    job_free(&job);
    values_free(&parameters);
    values_free(&scope);
    return usable;
}

static bool add_estimate(Batch *batch, const Ledger *ledger, const Quantity *quantity,
                         const Estimate *estimate) {
    if (!estimate || !estimate->from || !estimate_has_value(estimate))
        return false;
    return add_workload(batch, ledger, quantity, estimate->probe, &estimate->from->parameters);
}

/* Adds the probe that the quantity's value rests on. If that one cannot be counted, it adds another
 * of the quantity's probes. Returns false if none can be counted. */
static bool add_best_probe(Batch *batch, const Ledger *ledger, const char *id) {
    const Conclusion *conclusion = ledger_conclusion_on(ledger, id);
    if (!conclusion)
        return false;
    const Verdict *verdict = &conclusion->verdict;
    bool added = add_estimate(batch, ledger, conclusion->quantity, verdict->lead);
    for (size_t i = 0; !added && i < verdict->estimate_count; i++)
        added = add_estimate(batch, ledger, conclusion->quantity, &verdict->estimates[i]);
    return added;
}

static json_t *problem_reply(NcuProblem problem, const char *message) {
    return json_pack("{ss so}", "problem", NCU_PROBLEM_NAMES[problem], "message",
                     make_string(message));
}

/* Once ncu has turned out to be missing or forbidden, it is not tried again until a resume. */
static json_t *ask_worker(Loop *loop, const Batch *batch) {
    const NcuRun *refusal = ledger_ncu_refusal(&loop->ledger);
    if (refusal)
        return problem_reply(refusal->problem, refusal->message);
    report_progress(loop->reporter, "Reading counters with ncu.");
    Error error = {0};
    json_t *reply = worker_count(loop->worker, COUNT_WITH_NCU, batch->jobs, batch->metrics,
                                 loop->deadline, &error);
    return reply ? reply : problem_reply(NCU_FAILED, error.message);
}

/* Merges the worker's reply into the batch's workloads, and releases the reply. */
static json_t *counters_event(const Batch *batch, json_t *reply, Actor by) {
    json_t *results = json_object_get(reply, "results");
    for (size_t i = 0; i < json_array_size(batch->workloads); i++) {
        json_t *workload = json_array_get(batch->workloads, i);
        put_string(workload, "outcome", OUTCOME_NAMES[OUTCOME_SKIPPED]);
        json_object_update(workload, json_array_get(results, i));
    }
    json_object_del(reply, "results");
    json_t *event = json_pack("{ss ss sO sO}", "event", "counters", "by", ACTOR_NAMES[by],
                              "metrics", batch->metrics, "workloads", batch->workloads);
    json_object_update_missing_new(event, reply);
    return event;
}

/* Returns NULL if the batch is empty, or if the loop has stopped. */
static const NcuRun *run_batch(Loop *loop, const Batch *batch, Actor by) {
    if (!json_array_size(batch->jobs) || loop_stopped(loop))
        return NULL;
    bool was_refused_before = ledger_ncu_refusal(&loop->ledger) != NULL;
    json_t *event = counters_event(batch, ask_worker(loop, batch), by);
    if (loop_stopped(loop)) {
        json_decref(event);
        return NULL;
    }
    if (!loop_record(loop, event))
        return NULL;
    const NcuRun *ncu_run = loop->ledger.ncu_runs[loop->ledger.ncu_run_count - 1];
    if (ncu_run->problem && !was_refused_before)
        loop_note(loop, "no_counters", "No counters could be read: %s. %s", ncu_run->message,
                  ncu_cure(ncu_run->problem));
    return ncu_run;
}

static const Point *best_point(const Observation *observation) {
    const Probe *probe = observation->action.probe;
    const Point *best = NULL;
    for (const Point *point = observation->points;
         point < observation->points + observation->point_count; point++)
        if (point_is_sound(point) && !point->control &&
            (!best || point_reading(probe, point) >= point_reading(probe, best)))
            best = point;
    return best;
}

/* ncu expands a metric's base name into several, so every name that begins with it is listed. */
static void report_values(const NcuRun *ncu_run, json_t *asked, Text *report) {
    const NcuWorkload *counted = ncu_run->workloads;
    json_t *units = json_object_get(ncu_run->event, "units"), *value;
    text_add(report, "ncu on %s with ", counted->probe->name);
    values_describe(&counted->point.parameters, report);
    text_add(report, ":");
    for (size_t i = 0; i < json_array_size(asked); i++) {
        size_t before = report->length;
        const char *name;
        json_object_foreach(counted->values, name, value) {
            if (starts_with(name, string_at(asked, i)))
                text_add(report, "\n%s = %.9g %s", name, json_number_value(value),
                         string_or_empty(units, name));
        }
        if (report->length == before)
            text_add(report, "\n%s: ncu has no such metric on this GPU", string_at(asked, i));
    }
}

static bool check_metric_names(json_t *metrics, Error *error) {
    if (!json_array_size(metrics) || json_array_size(metrics) > MOST_METRICS_ASKED)
        return FAIL(error, "name 1 to %d metrics", MOST_METRICS_ASKED);
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (!string_at(metrics, i) || !ncu_is_metric_name(string_at(metrics, i)))
            return FAIL(error, "a metric's name may hold only letters, digits, '_' and '.', as in "
                               "dram__bytes_read.sum");
    return true;
}

bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error) {
    if (!check_metric_names(metrics, error))
        return false;
    bool is_on_this_gpu = observation && observation->card == loop->ledger.card;
    const Point *point = is_on_this_gpu ? best_point(observation) : NULL;
    Batch batch = batch_new();
    add_metrics(&batch, metrics);
    if (!point || !add_workload(&batch, &loop->ledger, observation->action.quantity,
                                observation->action.probe, &point->parameters))
        error_set(error, "counters need a kernel that has run on this GPU with a correct checksum");
    const NcuRun *ncu_run = run_batch(loop, &batch, by);
    if (ncu_run && ncu_run->problem)
        error_set(error, "no counters could be read: %s", ncu_run->message);
    else if (!ncu_run || !ncu_run->workloads->values)
        error_set(error, "no counters could be read: the probe did not run under ncu");
    else
        report_values(ncu_run, metrics, report);
    batch_free(&batch);
    return !error_is_set(error);
}

static void add_target(Batch *batch, Loop *loop, const Counter *counter) {
    const Probe *probe = counter->probe ? loop_probe(loop, counter->probe) : NULL;
    Values chosen = {0};
    add_metrics(batch, counter->spellings);
    if (probe && values_from_json(counter->parameters, &chosen, &(Error){0}))
        add_workload(batch, &loop->ledger, NULL, probe, &chosen);
    else if (!counter->is_attribute)
        add_best_probe(batch, &loop->ledger, counter->quantity);
    values_free(&chosen);
}

/* Adds what --ncu needs to check the quantity's probe, unless that has been read already. */
static void add_counter_check(Batch *batch, const Ledger *ledger, const Quantity *quantity) {
    CounterChecks counter_checks = counter_checks_on(ledger, quantity);
    bool was_read = counter_checks.ncu_run && !counter_checks.ncu_run->problem;
    counter_checks_free(&counter_checks);
    if (was_read || !add_best_probe(batch, ledger, quantity->id))
        return;
    const char *name;
    json_t *spellings;
    json_object_foreach(quantity->counter_rules.metrics, name, spellings) {
        add_metrics(batch, spellings);
    }
}

static bool needs_reading(const Ledger *ledger, const Counter *counter) {
    if (!counter->json || counter->of_program)
        return false;
    const NcuRun *earlier = ledger_ncu_run_for(ledger, counter);
    return !earlier || earlier->problem;
}

/* To read many metrics, ncu replays a kernel in several passes. That would disturb a probe which
 * depends on what the caches hold, so such probes get a batch of their own with few metrics. */
void ncu_counters_gather(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    Batch any_passes = batch_new(), one_pass = batch_new();
    bool wants_attribute = false;
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Counter *counter = &ledger->targets[i].counter;
        if (needs_reading(ledger, counter)) {
            add_target(&any_passes, loop, counter);
            wants_attribute = wants_attribute || counter->is_attribute;
        }
    }
    for (size_t i = 0; i < ledger->quantity_count && ledger->settings.checks_counters; i++) {
        const CounterRules *rules = &ledger->quantities[i]->counter_rules;
        Batch *batch = rules->one_pass ? &one_pass : &any_passes;
        if (rules->metrics)
            add_counter_check(batch, ledger, ledger->quantities[i]);
    }
    /* ncu reports device attributes only along with a kernel, and any kernel will do. */
    if (wants_attribute && !json_array_size(any_passes.jobs))
        add_best_probe(&any_passes, ledger, SM_QUANTITY);
    run_batch(loop, &any_passes, BY_PLANNER);
    run_batch(loop, &one_pass, BY_PLANNER);
    batch_free(&any_passes);
    batch_free(&one_pass);
}
