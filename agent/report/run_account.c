#include "agent/report/run_account.h"

#include <math.h>

#include "agent/report/results.h"
#include "agent/report/table.h"
#include "runtime/base/memory.h"

enum { MOST_TARGETS_IN_FULL = 20, MOST_DOUBTS_IN_BRIEF = 6, DEPENDANTS_OF_A_FOUNDATION = 5 };

bool account_is_brief(const Document *document, const Ledger *ledger) {
    return document->markup == MARKUP_MARKDOWN && ledger->target_count > MOST_TARGETS_IN_FULL;
}

/* Lists the name with the others of which the same is said. */
static void file_under(json_t *groups, const char *said, const char *name) {
    Text names = {0};
    text_add(&names, "%s", words_in(groups, said));
    text_join(&names, ", ", "%s", name);
    put_string(groups, said, names.data);
    text_free(&names);
}

static bool was_changed(const Estimate *estimate) {
    for (size_t i = 0; i < estimate->observations.count; i++)
        if (estimate->observations.items[i]->action.changes.length)
            return true;
    return estimate->probe->edited;
}

static void describe_estimate(const Estimate *estimate, double factor, bool set_aside, Text *text) {
    text_join(text, "; ", "%s ", estimate->probe->name);
    if (estimate->state >= ESTIMATE_UNSTEADY)
        text_add(text, "%s",
                 figure_of(round_significant(estimate->value * factor, SIGNIFICANT_DIGITS)).text);
    else
        text_add(text, estimate->state == ESTIMATE_REFUSED ? "is refused" : "gives nothing");
    text_add(text, "%s%s%s", estimate->state == ESTIMATE_UNSTEADY ? " (unsteady)" : "",
             set_aside ? " (set aside)" : "",
             was_changed(estimate)       ? " (changed by the user)"
             : estimate->probe->by_model ? " (written by a model)"
             : !estimate->planned        ? " (a model's parameters)"
                                         : "");
}

static void describe_estimates(const Ledger *ledger, const Verdict *verdict, double factor,
                               Text *methods, Text *agreement) {
    const Estimate *lead = verdict->lead;
    bool can_agree = lead && lead->state == ESTIMATE_STEADY;
    double widest = NAN,
           allowed =
               can_agree
                   ? ledger_grounds(ledger, lead->observations.items[0]->action.quantity).tolerance
                   : 0;
    for (const Estimate *estimate = verdict->estimates;
         estimate < verdict->estimates + verdict->estimate_count; estimate++) {
        double gap = can_agree && estimate != lead && estimate->state == ESTIMATE_STEADY
                         ? relative_gap(estimate->value, lead->value)
                         : (double)NAN;
        bool set_aside = gap > allowed && verdict->status > STATUS_DISPUTED;
        describe_estimate(estimate, factor, set_aside, methods);
        widest = set_aside ? widest : fmax(widest, gap);
    }
    if (!isnan(widest))
        text_add(agreement, "%g%% / %.3g%%", round(1e4 * widest) / 100, 100 * allowed);
    else if (can_agree && lead->probe->reducer.kind == REDUCER_LIMIT)
        text_add(agreement, "one more is refused");
}

void write_method_cells(Document *document, const Ledger *ledger, const Target *target) {
    Answer answer = answer_to(ledger, target, NULL);
    Text methods = {0}, agreement = {0};
    if (strings_equal(answer.source, "ncu"))
        text_add(&methods, "read by ncu");
    else if (strings_equal(answer.source, "claims"))
        text_add(&methods, "a claim");
    if (answer.conclusion)
        describe_estimates(ledger, &answer.conclusion->verdict, answer.factor, &methods,
                           &agreement);
    if (!methods.length && answer.status)
        text_add(&methods, "worked out from other values");
    doc_cell(document, "%s", text_string(&methods));
    doc_cell(document, "%s", text_string(&agreement));
    text_free(&methods);
    text_free(&agreement);
}

static bool rests_on_a_model(json_t *entry) {
    json_t *estimates = member(entry, "estimates");
    for (size_t i = 0; i < json_array_size(estimates); i++)
        if (!strings_equal(string_in(json_array_get(estimates, i), "author"), "model"))
            return false;
    return json_array_size(estimates) > 0;
}

static void write_doubtful_targets(Document *document, json_t *targets, bool brief) {
    json_t *reasons = json_object(), *classes = json_object(), *entry;
    const char *name, *said;
    json_object_foreach(targets, name, entry) {
        const char *status = words_in(entry, "status");
        char *reason = format_string("%s. %s", status, words_in(entry, "reasoning"));
        bool has_room =
            !brief || json_object_size(reasons) < MOST_DOUBTS_IN_BRIEF || member(reasons, reason);
        if (entry_is_in_doubt(entry) && !has_room)
            file_under(classes, "Also disputed or failed, for reasons in report.html", name);
        else if (member(entry, "lower_bound") && !has_room)
            file_under(classes, "Also lower bounds", name);
        else if (entry_is_in_doubt(entry) || member(entry, "lower_bound"))
            file_under(reasons, reason, name);
        else if (!strings_equal(status, STATUS_NAMES[STATUS_VERIFIED]))
            file_under(classes, "On one method, or one source's word", name);
        else if (rests_on_a_model(entry))
            file_under(classes, "On a model's probes alone, which no template checked", name);
        free(reason);
    }
    json_object_foreach(reasons, said, entry) {
        doc_item(document, json_string_value(entry), "%s", said);
    }
    json_object_foreach(classes, said, entry) {
        doc_item(document, said, "%s.", json_string_value(entry));
    }
    if (!json_object_size(reasons) && !json_object_size(classes))
        doc_paragraph(document, "No target: each is verified.");
    json_decref(reasons);
    json_decref(classes);
}

void write_doubts(Document *document, const Ledger *ledger, json_t *evidence) {
    json_t *skipped = member(evidence, "environment_skipped"), *notes = member(evidence, "notes"),
           *entry;
    const char *name;
    Text unchecked = {0};
    doc_heading(document, 2, "What is in doubt");
    write_doubtful_targets(document, member(evidence, "targets"),
                           account_is_brief(document, ledger));
    json_object_foreach(member(evidence, "left_out"), name, entry) {
        doc_item(document, name, "left out. %s",
                 json_is_string(entry) ? json_string_value(entry) : "");
    }
    for (size_t i = 0; string_at(notes, i); i++)
        doc_item(document, "Note", "%s", string_at(notes, i));
    for (size_t i = 0; (entry = json_array_get(skipped, i)); i++)
        text_join(&unchecked, " ", "%s (%s): %s", words_in(entry, "id"), words_in(entry, "check"),
                  words_in(entry, "reason"));
    if (unchecked.length)
        doc_item(document, "Checks that did not run", "%s", unchecked.data);
    text_free(&unchecked);
}

static bool is_a_foundation(const Ledger *ledger, const Quantity *quantity) {
    size_t dependants = 0;
    for (size_t i = 0; i < ledger->quantity_count; i++)
        dependants += strings_contain(ledger->quantities[i]->needs, quantity->id);
    return dependants >= DEPENDANTS_OF_A_FOUNDATION;
}

static void write_method(Document *document, const char *name, json_t *entry) {
    doc_fold(document, "%s", name);
    doc_paragraph(document, "%s %s", words_in(entry, "definition"), words_in(entry, "reasoning"));
    doc_unfold(document);
}

/* Once each, be it a target under any name or only measured on the way. */
static void write_foundations(Document *document, const Ledger *ledger, json_t *evidence) {
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const char *name = quantity->id;
        json_t *entry = member(member(evidence, "supporting"), name);
        for (size_t j = 0; !entry && j < ledger->target_count; j++)
            if (ledger->targets[j].quantity == quantity)
                entry = member(member(evidence, "targets"), name = ledger->targets[j].name);
        if (is_a_foundation(ledger, quantity))
            write_method(document, name, entry);
    }
}

void write_methods(Document *document, const Ledger *ledger, json_t *evidence) {
    const char *name;
    json_t *entry;
    doc_heading(document, 2, "How each was found");
    if (account_is_brief(document, ledger)) {
        doc_paragraph(
            document,
            "The first table names each target's methods and the gap between them. A method is a "
            "kernel of its own, repeated until it is steady. The values that others build on "
            "follow in full; report.html and evidence.json have the same for every target.");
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
                                           words_in(check, "why"));
                if (json_is_true(member(check, "holds")) == hold)
                    file_under(rules, rule, name);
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

void write_checks(Document *document, json_t *evidence) {
    doc_heading(document, 2, "What was cross-checked");
    doc_paragraph(
        document,
        "Every launch's proof of work was checked, and its own timing held against the host's. "
        "No rate may pass what the SMs and their clock allow.");
    write_checks_that(document, member(evidence, "targets"), false);
    write_checks_that(document, member(evidence, "targets"), true);
}
