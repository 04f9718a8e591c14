/* Counts the outcomes of every quantity's counter checks. If none could be made, it takes the
 * reason from the latest attempt to read counters. */
#include "agent/results/counter_summary.h"

#include "agent/ledger/counter_checks.h"

static void count_outcome(CounterSummary *summary, CounterTool tool, bool holds) {
    if (holds)
        summary->held++;
    else
        summary->failed++;
    if (tool == COUNT_WITH_CUPTI)
        summary->used_cupti = true;
    else
        summary->used_ncu = true;
}

static void count_checks(CounterSummary *summary, const Ledger *ledger, const Quantity *quantity) {
    CounterChecks checks = counter_checks_on(ledger, quantity);
    for (size_t i = 0; i < checks.check_count; i++)
        count_outcome(summary, checks.ncu_run->tool, checks.checks[i].holds);
    summary->skipped += checks.skipped_count;
    counter_checks_free(&checks);
    InstructionCheck instructions = instruction_check_on(ledger, quantity);
    if (instruction_check_was_made(instructions))
        count_outcome(summary, instructions.tool, instructions.state == COUNT_HOLDS);
    else if (instructions.state != COUNT_NOT_WANTED)
        summary->skipped++;
}

static const NcuRun *latest_planners_run(const Ledger *ledger) {
    for (size_t i = ledger->ncu_run_count; i-- > 0 && ledger->ncu_runs[i]->card == ledger->card;)
        if (ledger->ncu_runs[i]->by == BY_PLANNER)
            return ledger->ncu_runs[i];
    return NULL;
}

static void describe_absence(const Ledger *ledger, CounterSummary *summary) {
    Text *text = &summary->sentences;
    const NcuRun *latest = latest_planners_run(ledger);
    if (summary->skipped && latest && latest->problem) {
        text_add(text, "Hardware counters could not be read (");
        if (latest->cupti_problem)
            text_add(text, "%s; ", latest->cupti_problem);
        text_add(text, "%s), so they checked no probe.", latest->message);
    } else if (summary->skipped && contention_was_seen(&ledger->contention)) {
        text_add(text, "Hardware counters were not read, since another process would have added to "
                       "them.");
    } else {
        text_add(text, "No probe was checked against hardware counters.");
    }
}

static const char *tools_of(const CounterSummary *summary) {
    if (summary->used_cupti && summary->used_ncu)
        return "CUPTI and ncu";
    return counter_tool_title(summary->used_cupti ? COUNT_WITH_CUPTI : COUNT_WITH_NCU);
}

CounterSummary counter_summary_of(const Ledger *ledger) {
    CounterSummary summary = {0};
    for (size_t i = 0; i < ledger->quantity_count; i++)
        count_checks(&summary, ledger, ledger->quantities[i]);
    if (!summary.held && !summary.failed) {
        describe_absence(ledger, &summary);
        return summary;
    }
    text_add(&summary.sentences,
             "Hardware counters were read with %s, to check what the probes did. Of those checks, "
             "%zu held, %zu failed and %zu could not be made.",
             tools_of(&summary), summary.held, summary.failed, summary.skipped);
    return summary;
}

json_t *counter_summary_to_json(const CounterSummary *summary) {
    json_t *tools = json_array();
    if (summary->used_cupti)
        json_array_append_new(tools, json_string(COUNTER_TOOL_NAMES[COUNT_WITH_CUPTI]));
    if (summary->used_ncu)
        json_array_append_new(tools, json_string(COUNTER_TOOL_NAMES[COUNT_WITH_NCU]));
    return json_pack("{so so sI sI sI}", "summary", make_string(text_string(&summary->sentences)),
                     "tools", tools, "held", (json_int_t)summary->held, "failed",
                     (json_int_t)summary->failed, "skipped", (json_int_t)summary->skipped);
}
