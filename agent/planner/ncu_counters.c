/* Decides which probes and metrics go into which batch. Checks go to CUPTI first. The ledger then
 * shows which of them still lack a metric, and only those go to ncu. */
#include "agent/planner/ncu_counters.h"

#include <math.h>

#include "agent/analysis/check_code.h"
#include "agent/analysis/check_run.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/counter_checks.h"
#include "agent/ledger/ncu_queries.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/counter_batch.h"
#include "runtime/base/memory.h"

enum { MOST_METRICS_ASKED = 64 };

static bool add_estimate(Batch *batch, const Ledger *ledger, const Quantity *quantity,
                         const Estimate *estimate) {
    if (!estimate || !estimate->from || !estimate_has_value(estimate))
        return false;
    return batch_add_workload(batch, ledger, quantity, estimate->probe,
                              &estimate->from->parameters);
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
    const char *tool = counter_tool_title(ncu_run->tool);
    json_t *units = json_object_get(ncu_run->event, "units"), *value;
    text_add(report, "%s on %s with ", tool, counted->probe->name);
    values_describe(&counted->point.parameters, report);
    text_add(report, ":");
    for (size_t i = 0; i < json_array_size(asked); i++) {
        size_t before = report->length;
        const char *name;
        json_object_foreach(counted->values, name, value) {
            if (!starts_with(name, string_at(asked, i)))
                continue;
            text_add(report, "\n%s = %.9g", name, json_number_value(value));
            if (string_in(units, name))
                text_add(report, " %s", string_in(units, name));
        }
        if (report->length == before)
            text_add(report, "\n%s: %s has no such metric on this GPU", string_at(asked, i), tool);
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

static bool has_values(const NcuRun *ncu_run) {
    return ncu_run && !ncu_run->problem && ncu_run->workloads->values;
}

static bool has_every_metric(const NcuRun *ncu_run, json_t *metrics) {
    bool has_all = has_values(ncu_run);
    for (size_t i = 0; has_all && i < json_array_size(metrics); i++)
        has_all = member(ncu_run->workloads->values, string_at(metrics, i)) != NULL;
    return has_all;
}

/* If CUPTI lacks a metric and ncu fails, what CUPTI did read is still reported. */
static void read_for_report(Loop *loop, Batch *batch, json_t *metrics, Text *report, Error *error) {
    const NcuRun *by_cupti = batch_run(loop, batch, COUNT_WITH_CUPTI), *by_ncu = NULL;
    batch->falls_back = true;
    if (!has_every_metric(by_cupti, metrics))
        by_ncu = batch_run(loop, batch, COUNT_WITH_NCU);
    if (has_values(by_ncu)) {
        report_values(by_ncu, metrics, report);
    } else if (has_values(by_cupti)) {
        report_values(by_cupti, metrics, report);
        if (by_ncu && by_ncu->problem)
            text_add(report, "\nncu may have more metrics, but it failed: %s", by_ncu->message);
    } else if (by_ncu && by_ncu->problem && by_ncu->cupti_problem) {
        error_set(error, "no counters could be read: %s; %s", by_ncu->cupti_problem,
                  by_ncu->message);
    } else if (by_ncu && by_ncu->problem) {
        error_set(error, "no counters could be read: %s", by_ncu->message);
    } else {
        error_set(error, "no counters could be read: the probe failed when it was run again");
    }
}

bool ncu_counters_read(Loop *loop, const Observation *observation, json_t *metrics, Actor by,
                       Text *report, Error *error) {
    if (!check_metric_names(metrics, error))
        return false;
    bool is_on_this_gpu = observation && observation->card == loop->ledger.card;
    const Point *point = is_on_this_gpu ? best_point(observation) : NULL;
    Batch batch = batch_new(by, false);
    batch_add_metrics(&batch, metrics);
    if (point && batch_add_workload(&batch, &loop->ledger, observation->action.quantity,
                                    observation->action.probe, &point->parameters))
        read_for_report(loop, &batch, metrics, report, error);
    else
        error_set(error, "counters need a kernel that has run on this GPU with a correct checksum");
    batch_free(&batch);
    return !error_is_set(error);
}

/* To read many metrics, ncu replays a kernel in several passes. That would disturb a probe which
 * depends on what the caches hold, so such probes get a batch of their own with few metrics.
 * CUPTI's passes each prepare the caches again, but it gets the same batches. */
typedef struct {
    Batch any_passes, one_pass;
} Batches;

static Batches batches_new(bool is_for_explanation) {
    return (Batches){batch_new(BY_PLANNER, is_for_explanation),
                     batch_new(BY_PLANNER, is_for_explanation)};
}

static void run_and_free(Loop *loop, Batches *batches, CounterTool tool) {
    batch_run(loop, &batches->any_passes, tool);
    batch_run(loop, &batches->one_pass, tool);
    batch_free(&batches->any_passes);
    batch_free(&batches->one_pass);
}

/* If ncu has run and lacks a metric, there is no other tool to ask. */
static bool rules_need_reading(const Ledger *ledger, const Quantity *quantity, CounterTool tool) {
    CounterChecks checks = counter_checks_on(ledger, quantity);
    const NcuRun *earlier = checks.ncu_run;
    bool is_complete = checks.metric_count == json_object_size(quantity->counter_rules.metrics);
    counter_checks_free(&checks);
    if (!earlier || earlier->problem)
        return true;
    return !is_complete && tool == COUNT_WITH_NCU && earlier->tool == COUNT_WITH_CUPTI;
}

/* Adds what the quantities' counter rules need, unless that has been read already. */
static void add_rules(Batches *batches, const Ledger *ledger, CounterTool tool) {
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const CounterRules *rules = &quantity->counter_rules;
        Batch *batch = rules->one_pass ? &batches->one_pass : &batches->any_passes;
        if (!rules->metrics || !rules_need_reading(ledger, quantity, tool) ||
            !add_best_probe(batch, ledger, quantity->id))
            continue;
        batch->falls_back = tool == COUNT_WITH_NCU;
        const char *name;
        json_t *spellings;
        json_object_foreach(rules->metrics, name, spellings) {
            batch_add_metrics(batch, spellings);
        }
    }
}

static void read_rules(Loop *loop, CounterTool tool, bool is_for_explanation) {
    Batches batches = batches_new(is_for_explanation);
    add_rules(&batches, &loop->ledger, tool);
    run_and_free(loop, &batches, tool);
}

static void add_target(Batch *batch, Loop *loop, const Counter *counter) {
    const Probe *probe = counter->probe ? loop_probe(loop, counter->probe) : NULL;
    Values chosen = {0};
    batch_add_metrics(batch, counter->spellings);
    if (probe && values_from_json(counter->parameters, &chosen, &(Error){0}))
        batch_add_workload(batch, &loop->ledger, NULL, probe, &chosen);
    else if (!counter->is_attribute)
        add_best_probe(batch, &loop->ledger, counter->quantity);
    values_free(&chosen);
}

static bool needs_reading(const Ledger *ledger, const Counter *counter) {
    if (!counter->json || counter->of_program)
        return false;
    const NcuRun *earlier = ledger_ncu_run_for(ledger, counter);
    return !earlier || earlier->problem;
}

/* --ncu also compares the driver's attributes with ncu's, so it runs ncu even if CUPTI has made all
 * the checks. Returns a quantity that CUPTI checked if ncu has yet to give them, and otherwise
 * NULL. */
static const Quantity *checked_without_attributes(const Ledger *ledger) {
    const Quantity *checked = NULL;
    for (size_t i = 0; ledger->settings.checks_counters && i < ledger->ncu_run_count; i++) {
        const NcuRun *ncu_run = ledger->ncu_runs[i];
        if (ncu_run->by != BY_PLANNER || ncu_run->card != ledger->card || ncu_run->problem ||
            ncu_run->is_for_explanation || !ncu_run->workload_count)
            continue;
        if (ncu_run->tool == COUNT_WITH_NCU)
            return NULL;
        checked = ncu_run->workloads->quantity;
    }
    return checked;
}

void ncu_counters_gather(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    if (ledger->settings.checks_counters)
        read_rules(loop, COUNT_WITH_CUPTI, false);
    Batches batches = batches_new(false);
    Batch *any_passes = &batches.any_passes;
    batch_add_attributes(any_passes);
    batch_add_attributes(&batches.one_pass);
    const Quantity *checked = checked_without_attributes(ledger);
    bool wants_attribute = checked != NULL;
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Counter *counter = &ledger->targets[i].counter;
        if (ledger_wants_ncu_for(ledger, &ledger->targets[i]) && needs_reading(ledger, counter)) {
            add_target(any_passes, loop, counter);
            wants_attribute = wants_attribute || counter->is_attribute;
        }
    }
    if (ledger->settings.checks_counters)
        add_rules(&batches, ledger, COUNT_WITH_NCU);
    /* ncu reports device attributes only along with a kernel, and any kernel will do. */
    if (wants_attribute && !json_array_size(any_passes->jobs)) {
        bool added = add_best_probe(any_passes, ledger, SM_QUANTITY);
        if (!added && checked)
            add_best_probe(any_passes, ledger, checked->id);
    }
    run_and_free(loop, &batches, COUNT_WITH_NCU);
}

static void read_instruction_counts(Loop *loop, CounterTool tool) {
    const Ledger *ledger = &loop->ledger;
    Batch batch = batch_new(BY_PLANNER, true);
    batch.falls_back = tool == COUNT_WITH_NCU;
    json_array_append_new(batch.metrics, json_string(WARP_INSTRUCTIONS_METRIC));
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        InstructionCheck check = instruction_check_on(ledger, ledger->quantities[i]);
        if (check.state == COUNT_UNREAD)
            add_estimate(&batch, ledger, ledger->quantities[i], check.lead);
    }
    batch_run(loop, &batch, tool);
    batch_free(&batch);
}

/* Another process would add to the counters, and so could make a right value look wrong. */
void ncu_counters_gather_for_explanation(Loop *loop) {
    static const CounterTool tools[] = {COUNT_WITH_CUPTI, COUNT_WITH_NCU};
    const Ledger *ledger = &loop->ledger;
    if (!ledger->settings.explains || contention_was_seen(&ledger->contention))
        return;
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        if (!ledger->settings.checks_counters)
            read_rules(loop, tools[i], true);
        read_instruction_counts(loop, tools[i]);
    }
}
