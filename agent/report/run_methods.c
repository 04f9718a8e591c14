#include "agent/report/run_methods.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/ledger/verdicts.h"
#include "agent/results/answer.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"

enum { MOST_TARGETS_IN_FULL = 20, DEPENDANTS_OF_A_FOUNDATION = 5 };

bool report_is_brief(const Document *document, const Ledger *ledger) {
    return document->markup == MARKUP_MARKDOWN && ledger->target_count > MOST_TARGETS_IN_FULL;
}

static bool was_changed(const Estimate *estimate) {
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

static void describe_estimate(const Estimate *estimate, double factor, bool set_aside, Text *text) {
    text_join(text, "; ", "%s ", estimate->probe->name);
    if (was_skipped(estimate)) {
        text_add(text, "was skipped by the user");
        return;
    }
    if (estimate->state >= ESTIMATE_NOISY)
        text_add(text, "%s",
                 figure_of(round_significant(estimate->value * factor, SIGNIFICANT_DIGITS)).text);
    else
        text_add(text, estimate->state == ESTIMATE_REFUSED ? "is refused" : "gives nothing");
    text_add(text, "%s%s%s", estimate->state == ESTIMATE_NOISY ? " (unsteady)" : "",
             set_aside ? " (set aside)" : "",
             was_changed(estimate)       ? " (changed by the user)"
             : estimate->probe->by_model ? " (written by a model)"
             : !estimate->planned        ? " (a model's parameters)"
                                         : "");
}

static void describe_gap(double gap, double allowed, Text *text) {
    text_add(text, "%g%% / %.3g%%", round(1e4 * gap) / 100, 100 * allowed);
}

static void describe_estimates(const Ledger *ledger, const Verdict *verdict, double factor,
                               Text *methods, Text *agreement) {
    const Estimate *lead = verdict->lead;
    bool can_agree = lead && lead->state == ESTIMATE_STABLE;
    double widest = NAN,
           allowed = can_agree ? ledger_verify_context(ledger,
                                                       lead->observations.items[0]->action.quantity)
                                     .tolerance
                               : 0;
    for (const Estimate *estimate = verdict->estimates;
         estimate < verdict->estimates + verdict->estimate_count; estimate++) {
        double gap = can_agree && estimate != lead && estimate->state == ESTIMATE_STABLE
                         ? relative_gap(estimate->value, lead->value)
                         : (double)NAN;
        bool set_aside = gap > allowed && verdict->status > STATUS_DISPUTED;
        describe_estimate(estimate, factor, set_aside, methods);
        widest = set_aside ? widest : fmax(widest, gap);
    }
    if (!isnan(widest))
        describe_gap(widest, allowed, agreement);
    else if (can_agree && lead->probe->reducer.kind == REDUCER_LIMIT)
        text_add(agreement, "one more is refused");
}

void write_method_cells(Document *document, const Ledger *ledger, const Target *target) {
    Answer answer = answer_to(ledger, target, NULL);
    const Quantity *quantity = target->quantity;
    Text methods = {0}, agreement = {0};
    if (answer.allowed_gap > 0) {
        text_add(&methods, "read by ncu; sonde's timing %s", figure_of(answer.by_timing).text);
        describe_gap(relative_gap(answer.value, answer.by_timing), answer.allowed_gap, &agreement);
    } else if (strings_equal(answer.source, "ncu")) {
        text_add(&methods, "read by ncu");
    } else if (strings_equal(answer.source, "claims")) {
        text_add(&methods, "a claim");
    } else if (quantity && quantity->formula.text) {
        text_add(&methods, "%s", quantity->formula.text);
    } else if (answer.conclusion && !answer.conclusion->verdict.estimate_count && quantity &&
               quantity->origin == ORIGIN_HIGHEST) {
        for (size_t i = 0; i < quantity->needs.count; i++)
            text_add(&methods, "%s%s", i ? ", " : "the highest of ", quantity->needs.items[i]);
    } else if (answer.conclusion) {
        describe_estimates(ledger, &answer.conclusion->verdict, answer.factor, &methods,
                           &agreement);
    } else if (answer.status && target->counter.expected.text) {
        text_add(&methods, "%s", target->counter.expected.text);
    }
    doc_cell(document, "%s", text_string(&methods));
    doc_cell(document, "%s", text_string(&agreement));
    text_free(&methods);
    text_free(&agreement);
}

static void write_method(Document *document, const char *name, json_t *entry) {
    doc_fold(document, "%s", name);
    doc_paragraph(document, "%s %s", string_or_empty(entry, "definition"),
                  string_or_empty(entry, "reasoning"));
    doc_unfold(document);
}

/* Once each, be it a target under any name or only measured on the way. */
static void write_foundations(Document *document, const Ledger *ledger, json_t *evidence) {
    for (size_t i = 0, written = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const char *name = quantity->id;
        json_t *entry = member(member(evidence, "supporting"), name);
        for (size_t j = 0; !entry && j < ledger->target_count; j++)
            if (ledger->targets[j].quantity == quantity)
                entry = member(member(evidence, "targets"), name = ledger->targets[j].name);
        if (ledger_dependants(ledger, quantity) < DEPENDANTS_OF_A_FOUNDATION)
            continue;
        if (!written++)
            doc_paragraph(document, "These are the values that others build on.");
        write_method(document, name, entry);
    }
}

void write_methods(Document *document, const Ledger *ledger, json_t *evidence) {
    const char *name;
    json_t *entry;
    doc_heading(document, 2, "How each was found");
    if (report_is_brief(document, ledger)) {
        doc_paragraph(
            document,
            "The first table names each target's methods and the gap between them. A method is a "
            "kernel of its own, repeated until it is steady. report.html and evidence.json have "
            "the whole reasoning for every target.");
        write_foundations(document, ledger, evidence);
        return;
    }
    json_object_foreach(member(evidence, "targets"), name, entry) {
        write_method(document, name, entry);
    }
}

static void write_checks_that(Document *document, json_t *targets, bool hold) {
    static const char *const kinds[] = {"cross_checks", "counter_checks"};
    json_t *rules = json_object(), *entry, *check;
    const char *name, *said;
    json_object_foreach(targets, name, entry) {
        for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
            for (size_t i = 0; (check = json_array_get(member(entry, kinds[kind]), i)); i++) {
                char *rule = format_string("%s%s", kind ? "by ncu's counters, " : "",
                                           string_or_empty(check, "why"));
                if (json_is_true(member(check, "holds")) == hold)
                    put_listed(rules, rule, name);
                free(rule);
            }
        }
    }
    json_object_foreach(rules, said, entry) {
        if (document->open != OPEN_TABLE)
            doc_table(document, "`targets|check|!result");
        doc_cell(document, "%s", json_string_value(entry));
        doc_cell(document, "%s", said);
        doc_cell(document, "%s", hold ? "holds" : "failed");
    }
    json_decref(rules);
}

void write_checks(Document *document, const Ledger *ledger, json_t *evidence) {
    doc_heading(document, 2, "What was cross-checked");
    doc_paragraph(document, !ledger->observation_count
                                ? "Nothing, since no experiment ran."
                                : "Every launch's proof of work was checked, and its own timing "
                                  "held against the host's. "
                                  "No rate may pass what the SMs and their clock allow.");
    write_checks_that(document, member(evidence, "targets"), false);
    write_checks_that(document, member(evidence, "supporting"), false);
    write_checks_that(document, member(evidence, "targets"), true);
}
