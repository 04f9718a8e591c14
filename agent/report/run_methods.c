/* Describes each answer's methods and cross-checks, from its verdict in the ledger. */
#include "agent/report/run_methods.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/ledger/counter_checks.h"
#include "agent/ledger/verdicts.h"
#include "agent/report/name_groups.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"

/* A Markdown report of more targets than this is brief. */
enum { MOST_TARGETS_IN_FULL = 20 };
/* A brief report still explains a quantity in full if this many others need it. */
enum { FEWEST_DEPENDANTS_TO_EXPLAIN = 5 };

bool report_is_brief(const Document *document, const Ledger *ledger) {
    return document->markup == MARKUP_MARKDOWN && ledger->target_count > MOST_TARGETS_IN_FULL;
}

static bool was_changed_by_user(const Estimate *estimate) {
    for (size_t i = 0; i < estimate->observations.count; i++)
        if (estimate->observations.items[i]->action.changes.length)
            return true;
    return estimate->probe->edited;
}

static bool was_skipped(const Estimate *estimate) {
    for (size_t i = 0; i < estimate->observations.count; i++)
        if (!observation_has(estimate->observations.items[i], OUTCOME_SKIPPED))
            return false;
    return estimate->observations.count > 0;
}

static void describe_estimate(const Estimate *estimate, double factor, bool is_set_aside,
                              Text *text) {
    text_join(text, "; ", "%s ", estimate->probe->name);
    if (was_skipped(estimate)) {
        text_add(text, "was skipped by the user");
        return;
    }
    if (estimate->state == ESTIMATE_NONE)
        text_add(text, "gave no value");
    else if (estimate->state == ESTIMATE_REFUSED)
        text_add(text, "was refused");
    else
        text_add(text, "%s",
                 figure_of(round_significant(estimate->value * factor, SIGNIFICANT_DIGITS)).text);
    if (estimate->state == ESTIMATE_NOISY)
        text_add(text, " (noisy)");
    if (is_set_aside)
        text_add(text, " (set aside)");
    if (was_changed_by_user(estimate))
        text_add(text, " (changed by the user)");
    else if (estimate->probe->by_model)
        text_add(text, " (written by a model)");
    else if (!estimate->planned)
        text_add(text, " (a model's parameters)");
}

static void describe_difference(double difference, double tolerance, Text *text) {
    text_add(text, "%g%% / %.3g%%", round(1e4 * difference) / 100, 100 * tolerance);
}

/* Each stable estimate is compared with the one that the value rests on. */
static void describe_estimates(const Ledger *ledger, const Verdict *verdict, double factor,
                               Text *methods, Text *agreement) {
    const Estimate *lead = verdict->lead;
    bool has_stable_lead = lead && lead->state == ESTIMATE_STABLE;
    double tolerance = 0, largest = NAN;
    if (has_stable_lead)
        tolerance =
            ledger_verify_context(ledger, lead->observations.items[0]->action.quantity).tolerance;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        bool is_set_aside = false;
        if (has_stable_lead && estimate != lead && estimate->state == ESTIMATE_STABLE) {
            double difference = relative_gap(estimate->value, lead->value);
            /* If a method disagrees and yet nothing is disputed, the verifier did not count it. */
            is_set_aside = difference > tolerance && !status_is_disputed_or_failed(verdict->status);
            if (!is_set_aside)
                largest = fmax(largest, difference);
        }
        describe_estimate(estimate, factor, is_set_aside, methods);
    }
    if (!isnan(largest))
        describe_difference(largest, tolerance, agreement);
    else if (has_stable_lead && lead->probe->reducer.kind == REDUCER_LIMIT)
        text_add(agreement, "one more is refused");
}

void write_method_cells(Document *document, const Ledger *ledger, const Target *target,
                        Answer answer) {
    const Quantity *quantity = target->quantity;
    const Verdict *verdict = answer.conclusion ? &answer.conclusion->verdict : NULL;
    Text methods = {0}, agreement = {0};
    if (answer.allowed_difference > 0) {
        text_add(&methods, "read by ncu; sonde's timing %s", figure_of(answer.by_timing).text);
        describe_difference(relative_gap(answer.value, answer.by_timing), answer.allowed_difference,
                            &agreement);
    } else if (answer.from == ANSWER_FROM_NCU) {
        text_add(&methods, "read by ncu");
    } else if (answer.from == ANSWER_FROM_CLAIMS) {
        text_add(&methods, "not measured");
    } else if (quantity && quantity->formula.text) {
        text_add(&methods, "%s", quantity->formula.text);
    } else if (verdict && !verdict->estimate_count && quantity &&
               quantity->origin == ORIGIN_HIGHEST) {
        for (size_t i = 0; i < quantity->needs.count; i++)
            text_add(&methods, "%s%s", i ? ", " : "the highest of ", quantity->needs.items[i]);
    } else if (verdict) {
        describe_estimates(ledger, verdict, answer.factor, &methods, &agreement);
    } else if (answer.status != STATUS_FAILED && target->counter.expected.text) {
        text_add(&methods, "%s", target->counter.expected.text);
    }
    doc_cell(document, "%s", text_string(&methods));
    doc_cell(document, "%s", text_string(&agreement));
    text_free(&methods);
    text_free(&agreement);
}

static void write_reasoning(Document *document, const Ledger *ledger, const char *name,
                            const Target *target) {
    const char *definition = target_definition(target);
    Text reasoning = {0};
    answer_to(ledger, target, &reasoning);
    doc_fold(document, "%s", name);
    doc_paragraph(document, "%s %s", definition ? definition : "", text_string(&reasoning));
    doc_unfold(document);
    text_free(&reasoning);
}

/* The quantity appears under the name of its first target, or else under its id. */
static void write_reasoning_on_quantity(Document *document, const Ledger *ledger,
                                        const Quantity *quantity) {
    for (size_t i = 0; i < ledger->target_count; i++) {
        if (ledger->targets[i].quantity == quantity) {
            write_reasoning(document, ledger, ledger->targets[i].name, &ledger->targets[i]);
            return;
        }
    }
    write_reasoning(document, ledger, quantity->id, &(Target){.quantity = quantity});
}

static void write_widely_needed_quantities(Document *document, const Ledger *ledger) {
    bool is_first = true;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        /* The caveats begin with those that are disputed or failed. */
        if (ledger_dependants(ledger, quantity) < FEWEST_DEPENDANTS_TO_EXPLAIN ||
            answer_is_disputed_or_failed(answer_for(ledger, quantity)))
            continue;
        if (is_first)
            doc_paragraph(document, "Many other measurements depend on the following values.");
        is_first = false;
        write_reasoning_on_quantity(document, ledger, quantity);
    }
}

void write_methods_section(Document *document, const Ledger *ledger) {
    doc_heading(document, 2, "How each was found");
    if (!report_is_brief(document, ledger)) {
        for (size_t i = 0; i < ledger->target_count; i++)
            write_reasoning(document, ledger, ledger->targets[i].name, &ledger->targets[i]);
        return;
    }
    doc_paragraph(document,
                  "The first table names each target's methods and the difference between them. "
                  "Each method is a separate kernel, repeated until its result is stable. "
                  "report.html and evidence.json have the whole reasoning for every target.");
    write_widely_needed_quantities(document, ledger);
}

static void group_counter_check(NameGroups *groups, const char *name, CounterTool tool,
                                const char *rule) {
    char *sentence = format_string("by %s's counters, %s", counter_tool_title(tool), rule);
    name_groups_add(groups, sentence, name);
    free(sentence);
}

/* Adds the name under each of the target's cross-checks and counter checks with that result. */
static void group_checks(NameGroups *groups, const Ledger *ledger, const char *name,
                         const Quantity *quantity, bool holds) {
    if (!quantity)
        return;
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    const Estimate *lead = conclusion ? conclusion->verdict.lead : NULL;
    for (size_t i = 0; lead && i < lead->cross_check_count; i++)
        if (lead->cross_checks[i].holds == holds)
            name_groups_add(groups, lead->cross_checks[i].rule->why, name);
    CounterChecks counters = counter_checks_on(ledger, quantity);
    for (size_t i = 0; i < counters.check_count; i++)
        if (counters.checks[i].holds == holds)
            group_counter_check(groups, name, counters.ncu_run->tool, counters.checks[i].rule->why);
    counter_checks_free(&counters);
    InstructionCheck instructions = instruction_check_on(ledger, quantity);
    if (instructions.state == (holds ? COUNT_HOLDS : COUNT_TOO_LOW))
        group_counter_check(groups, name, instructions.tool,
                            "the GPU executed the instructions that the timed code accounts for");
}

/* Frees the groups. */
static void write_check_rows(Document *document, NameGroups *groups, bool holds) {
    for (size_t i = 0; i < groups->count; i++) {
        if (document->open != OPEN_TABLE)
            doc_table(document, "`targets|check|!result");
        doc_cell(document, "%s", text_string(&groups->items[i].names));
        doc_cell(document, "%s", groups->items[i].sentence);
        doc_cell(document, "%s", holds ? "holds" : "failed");
    }
    name_groups_free(groups);
}

static void write_checks_of_targets(Document *document, const Ledger *ledger, bool holds) {
    NameGroups groups = {0};
    for (size_t i = 0; i < ledger->target_count; i++)
        group_checks(&groups, ledger, ledger->targets[i].name, ledger->targets[i].quantity, holds);
    write_check_rows(document, &groups, holds);
}

static void write_failed_checks_of_others(Document *document, const Ledger *ledger) {
    NameGroups groups = {0};
    for (size_t i = 0; i < ledger->quantity_count; i++)
        if (!ledger_is_targeted(ledger, ledger->quantities[i]))
            group_checks(&groups, ledger, ledger->quantities[i]->id, ledger->quantities[i], false);
    write_check_rows(document, &groups, false);
}

void write_checks_section(Document *document, const Ledger *ledger) {
    doc_heading(document, 2, "What was cross-checked");
    if (ledger->observation_count)
        doc_paragraph(document, "The checksum of every launch was checked, and the kernel's own "
                                "timing was compared with the host's. No rate may exceed what the "
                                "SMs can do at their clock.");
    else
        doc_paragraph(document, "Nothing was cross-checked, because no experiment ran.");
    write_checks_of_targets(document, ledger, false);
    write_failed_checks_of_others(document, ledger);
    write_checks_of_targets(document, ledger, true);
}
