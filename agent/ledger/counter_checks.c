/* Takes all of a quantity's metrics from one tool, so that a message can name that tool. Without
 * --ncu it uses only what was read for --explain, and not the counters that answer a target. */
#include "agent/ledger/counter_checks.h"

#include <math.h>

#include "agent/analysis/check_code.h"
#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

/* The counter may be this fraction below what the timed code accounts for. */
static const double COUNT_SLACK = 0.03;

static const char *why_not_read(const Ledger *ledger, const NcuRun *ncu_run,
                                const NcuWorkload *counted) {
    if (!ncu_run && contention_was_seen(&ledger->contention))
        return "no counters were read, since another process would have added to them";
    if (!ncu_run)
        return "no counters were read for this probe";
    if (ncu_run->problem)
        return "the counters could not be read";
    if (!counted || !counted->values)
        return "the probe failed while its counters were being read";
    return "the tool lacks the metric on this GPU";
}

/* Fills in where the metrics come from, and returns those that have a value, by the rules' names.
 */
static Values read_metrics(const Ledger *ledger, const Quantity *quantity, CounterTool tool,
                           CounterChecks *checks) {
    RunFilter filter = {.tool = tool, .is_for_explanation = !ledger->settings.checks_counters};
    Values metrics = {0};
    const char *name;
    json_t *spellings;
    json_object_foreach(quantity->counter_rules.metrics, name, spellings) {
        Reading reading = quantity_reading(ledger, filter, quantity, spellings);
        checks->ncu_run = reading.ncu_run;
        checks->counted = reading.counted;
        if (!isnan(reading.value))
            values_set(&metrics, name, reading.value);
    }
    checks->metric_count = metrics.count;
    return metrics;
}

/* ncu is asked after CUPTI, so it counts only if it gave more, or if CUPTI gave nothing. */
static Values read_with_best_tool(const Ledger *ledger, const Quantity *quantity,
                                  CounterChecks *checks) {
    CounterChecks by_ncu = {0};
    Values of_cupti = read_metrics(ledger, quantity, COUNT_WITH_CUPTI, checks);
    Values of_ncu = read_metrics(ledger, quantity, COUNT_WITH_NCU, &by_ncu);
    bool cupti_gave_nothing = !checks->counted || !checks->counted->values;
    if (of_ncu.count > of_cupti.count || (by_ncu.ncu_run && cupti_gave_nothing)) {
        *checks = by_ncu;
        values_free(&of_cupti);
        return of_ncu;
    }
    values_free(&of_ncu);
    return of_cupti;
}

static char *why_skipped(const Ledger *ledger, const Quantity *quantity, const Rule *rule,
                         const CounterChecks *checks, const Values *scope) {
    if (!checks->counted || !checks->counted->values)
        return copy_string(why_not_read(ledger, checks->ncu_run, checks->counted));
    Values names = {0};
    Error error = {0};
    json_t *formula = make_string(rule->holds.text);
    formula_read(formula, &names, &(Error){0});
    json_decref(formula);
    for (size_t i = 0; i < names.count; i++) {
        const json_t *spellings = member(quantity->counter_rules.metrics, names.items[i].name);
        if (spellings && !values_have(scope, names.items[i].name))
            error_set(&error, "%s has no value for %s on this GPU",
                      counter_tool_title(checks->ncu_run->tool), string_at(spellings, 0));
    }
    values_free(&names);
    if (!error_is_set(&error))
        formula_value(rule->holds, scope, NAN, &error);
    return copy_string(error.message);
}

CounterChecks counter_checks_on(const Ledger *ledger, const Quantity *quantity) {
    CounterChecks checks = {0};
    bool has_code_rules = ledger->analysis >= FIRST_ANALYSIS_WITH_CODE;
    if (!ledger->settings.checks_counters && !(ledger->settings.explains && has_code_rules))
        return checks;
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    bool lists_skipped =
        has_code_rules && conclusion && conclusion->verdict.status != STATUS_FAILED;
    Values scope = read_with_best_tool(ledger, quantity, &checks);
    for (const char *const *fact = POINT_FACT_NAMES; checks.counted && *fact; fact++)
        values_set(&scope, *fact, point_fact(&checks.counted->point, *fact));
    for (size_t i = 0; i < quantity->counter_rules.rule_count; i++) {
        const Rule *rule = &quantity->counter_rules.rules[i];
        if (checks.counted && cross_check_apply(rule, &scope, &checks.checks[checks.check_count]))
            checks.check_count++;
        else if (lists_skipped)
            checks.skipped[checks.skipped_count++] =
                (SkippedRule){rule, why_skipped(ledger, quantity, rule, &checks, &scope)};
    }
    values_free(&scope);
    return checks;
}

void counter_checks_free(CounterChecks *counter_checks) {
    for (size_t i = 0; i < counter_checks->check_count; i++)
        values_free(&counter_checks->checks[i].named);
    for (size_t i = 0; i < counter_checks->skipped_count; i++)
        free(counter_checks->skipped[i].reason);
}

bool skipped_rules_are_notable(const Ledger *ledger, const CounterChecks *counter_checks) {
    const NcuRun *ncu_run = counter_checks->ncu_run;
    return ledger->settings.checks_counters || (ncu_run && !ncu_run->problem);
}

/* This must be a lower bound. In a bandwidth test only a few threads read the timer and write a
 * record, and they execute far more than the rest. So where many warps work, each is taken to do as
 * little as the traced thread that does the least. A latency's one warp executes what its busiest
 * lane does, but only in the blocks that wrote a record, as the others may have been idle. */
static double accounted_instructions(const Probe *probe, const Point *point) {
    const TimedCode *code = &point->code;
    bool is_latency = probe_reads_latency(probe);
    bool is_one_chain = is_latency && code->working_warps == 1;
    double per_warp = 0, blocks = point->launch.grid;
    for (size_t i = 0; i < code->count; i++)
        per_warp += is_one_chain ? code->counts[i].executed : code->counts[i].fewest;
    if (is_latency && point->result.run_count)
        blocks = fmin(blocks, (double)point->result.runs[0].record_count);
    return per_warp * code->working_warps * blocks;
}

static const Estimate *timed_lead(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    const Estimate *lead = conclusion ? conclusion->verdict.lead : NULL;
    if (!lead || !lead->from || !estimate_has_code_rules(lead) || !estimate_has_value(lead) ||
        quantity->origin != ORIGIN_MEASURED || quantity_detects_contention(quantity))
        return NULL;
    bool times_work = probe_reads_latency(lead->probe) || probe_reads_rate(lead->probe);
    return times_work && lead->from->launch.kind == STEP_LAUNCH ? lead : NULL;
}

/* Returns NULL if the code does show how many instructions to expect. */
static const char *why_unaccounted(const Point *point, double accounted) {
    if (!timed_code_was_read(&point->code))
        return "the probe's machine code was not read";
    if (point->code.state == CODE_DATA_DEPENDENT)
        return "the length of the probe's loop depends on data";
    if (point->launch.times > 1)
        return "the probe times several launches together";
    return accounted > 0 ? NULL : "the probe's threads do not all run the timed code";
}

/* After a resume, the value may rest on another launch than the one that was counted. */
static bool is_launch_of(const NcuWorkload *counted, const Estimate *lead) {
    const Point *ours = lead->from, *theirs = &counted->point;
    return counted->probe == lead->probe && values_equal(&ours->parameters, &theirs->parameters) &&
           ours->launch.grid == theirs->launch.grid && ours->launch.block == theirs->launch.block &&
           point_fact(ours, "operations") == point_fact(theirs, "operations");
}

static Reading read_instructions(const Ledger *ledger, const Quantity *quantity, CounterTool tool,
                                 const Estimate *lead) {
    json_t *spellings = json_pack("[s]", WARP_INSTRUCTIONS_METRIC);
    RunFilter filter = {.tool = tool, .is_for_explanation = true};
    Reading reading = quantity_reading(ledger, filter, quantity, spellings);
    json_decref(spellings);
    reading.spelling = NULL;
    if (reading.counted && !is_launch_of(reading.counted, lead))
        return (Reading){.value = NAN};
    return reading;
}

InstructionCheck instruction_check_on(const Ledger *ledger, const Quantity *quantity) {
    const Estimate *lead = ledger->settings.explains ? timed_lead(ledger, quantity) : NULL;
    InstructionCheck check = {.state = COUNT_NOT_WANTED, .lead = lead, .counted = NAN};
    if (!lead)
        return check;
    check.accounted = accounted_instructions(lead->probe, lead->from);
    check.why_unchecked = why_unaccounted(lead->from, check.accounted);
    if (check.why_unchecked) {
        check.state = COUNT_UNACCOUNTED;
        return check;
    }
    Reading reading = read_instructions(ledger, quantity, COUNT_WITH_CUPTI, lead);
    if (isnan(reading.value))
        reading = read_instructions(ledger, quantity, COUNT_WITH_NCU, lead);
    if (isnan(reading.value)) {
        check.state = COUNT_UNREAD;
        check.why_unchecked = why_not_read(ledger, reading.ncu_run, reading.counted);
        return check;
    }
    check.tool = reading.ncu_run->tool;
    check.counted = reading.value;
    check.state =
        check.counted >= (1 - COUNT_SLACK) * check.accounted ? COUNT_HOLDS : COUNT_TOO_LOW;
    return check;
}
