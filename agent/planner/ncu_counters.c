#include "agent/planner/ncu_counters.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

/* The first repeat prepares the buffers, and the second is counted. */
enum { REPEATS = 2, MOST_METRICS_ASKED = 64 };

typedef struct {
    json_t *metrics, *workloads, *jobs;
} Batch;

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

static bool is_a_launch(const Probe *probe) {
    const StepPlan *step = probe->steps;
    while (step->fixed.timer == TIMER_NONE)
        step++;
    return step->fixed.kind == STEP_LAUNCH;
}

static bool holds_workload(const Batch *batch, json_t *workload) {
    for (size_t i = 0; i < json_array_size(batch->workloads); i++)
        if (json_equal(json_array_get(batch->workloads, i), workload))
            return true;
    return false;
}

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
    bool usable = job.unit && is_a_launch(probe) && probe == ledger_probe(ledger, probe->name);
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
    return estimate && estimate->from && estimate->state >= ESTIMATE_NOISY &&
           add_workload(batch, ledger, quantity, estimate->probe, &estimate->from->parameters);
}

/* The probe that the quantity's value rests on, or failing that another of its own. */
static bool add_best_probe(Batch *batch, const Ledger *ledger, const char *id) {
    const Conclusion *conclusion = ledger_conclusion_on(ledger, id);
    bool added =
        conclusion && add_estimate(batch, ledger, conclusion->quantity, conclusion->verdict.lead);
    for (size_t i = 0; conclusion && !added && i < conclusion->verdict.estimate_count; i++)
        added =
            add_estimate(batch, ledger, conclusion->quantity, &conclusion->verdict.estimates[i]);
    return added;
}

static json_t *ask_worker(Loop *loop, const Batch *batch) {
    const NcuRun *refusal = ledger_ncu_refusal(&loop->ledger);
    Error error = {0};
    json_t *reply =
        refusal ? NULL
                : worker_count(loop->worker, batch->jobs, batch->metrics, loop->deadline, &error);
    return reply ? reply
                 : json_pack("{ss so}", "problem",
                             NCU_PROBLEM_NAMES[refusal ? refusal->problem : NCU_FAILED], "message",
                             make_string(refusal ? refusal->message : error.message));
}

/* NULL if there was nothing to count, or the loop stopped. */
static const NcuRun *count(Loop *loop, const Batch *batch, Actor by) {
    if (!json_array_size(batch->jobs) || loop_stopped(loop))
        return NULL;
    bool knew = ledger_ncu_refusal(&loop->ledger) != NULL;
    if (!knew)
        report_progress(loop->reporter, "Reading counters with ncu.");
    json_t *reply = ask_worker(loop, batch), *results = json_object_get(reply, "results");
    for (size_t i = 0; i < json_array_size(batch->workloads); i++) {
        json_t *workload = json_array_get(batch->workloads, i);
        put_string(workload, "outcome", OUTCOME_NAMES[OUTCOME_SKIPPED]);
        json_object_update(workload, json_array_get(results, i));
    }
    json_object_del(reply, "results");
    json_t *event = json_pack("{ss ss sO sO}", "event", "counters", "by", ACTOR_NAMES[by],
                              "metrics", batch->metrics, "workloads", batch->workloads);
    json_object_update_missing_new(event, reply);
    if (loop_stopped(loop)) {
        json_decref(event);
        return NULL;
    }
    const NcuRun *ncu_run =
        loop_record(loop, event) ? loop->ledger.ncu_runs[loop->ledger.ncu_run_count - 1] : NULL;
    if (ncu_run && ncu_run->problem && !knew)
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
                         string_in(units, name) ? string_in(units, name) : "");
        }
        if (report->length == before)
            text_add(report, "\n%s: ncu has no such metric on this chip", string_at(asked, i));
    }
}

bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error) {
    if (!json_array_size(metrics) || json_array_size(metrics) > MOST_METRICS_ASKED)
        return FAIL(error, "name 1 to %d metrics", MOST_METRICS_ASKED);
    for (size_t i = 0; i < json_array_size(metrics); i++)
        if (!string_at(metrics, i) || !ncu_is_metric_name(string_at(metrics, i)))
            return FAIL(
                error,
                "a metric's name has letters, digits, '_' and '.', as dram__bytes_read.sum has");
    const Point *point =
        observation && observation->card == loop->ledger.card ? best_point(observation) : NULL;
    Batch batch = batch_new();
    add_metrics(&batch, metrics);
    if (!point || !add_workload(&batch, &loop->ledger, observation->action.quantity,
                                observation->action.probe, &point->parameters))
        error_set(error, "counters need a kernel that has run and proved its work");
    const NcuRun *ncu_run = count(loop, &batch, by);
    if (!ncu_run || ncu_run->problem || !ncu_run->workloads->values)
        error_set(error, "no counters could be read: %s",
                  ncu_run && ncu_run->problem ? ncu_run->message
                                              : "the probe did not run under ncu");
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

static void add_witness(Batch *batch, const Ledger *ledger, const Quantity *quantity) {
    CounterChecks counter_checks = counter_checks_on(ledger, quantity);
    const char *name;
    json_t *spellings;
    if ((!counter_checks.ncu_run || counter_checks.ncu_run->problem) &&
        add_best_probe(batch, ledger, quantity->id))
        json_object_foreach(quantity->counter_rules.metrics, name, spellings) {
            add_metrics(batch, spellings);
        }
    counter_checks_free(&counter_checks);
}

/* Many metrics take several passes, which would spoil a probe that depends on what the caches hold.
 * So those probes get a run of their own. */
void ncu_counters_gather(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    Batch any = batch_new(), one_pass = batch_new();
    bool wants_attribute = false;
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Counter *counter = &ledger->targets[i].counter;
        const NcuRun *earlier = counter->json ? ledger_ncu_run_for(ledger, counter) : NULL;
        if (counter->json && !counter->of_program && (!earlier || earlier->problem)) {
            add_target(&any, loop, counter);
            wants_attribute = wants_attribute || counter->is_attribute;
        }
    }
    for (size_t i = 0; i < ledger->quantity_count && ledger->settings.checks_counters; i++)
        if (ledger->quantities[i]->counter_rules.metrics)
            add_witness(ledger->quantities[i]->counter_rules.one_pass ? &one_pass : &any, ledger,
                        ledger->quantities[i]);
    if (wants_attribute && !json_array_size(any.jobs))
        add_best_probe(&any, ledger, SM_QUANTITY);
    count(loop, &any, BY_PLANNER);
    count(loop, &one_pass, BY_PLANNER);
    batch_free(&any);
    batch_free(&one_pass);
}
