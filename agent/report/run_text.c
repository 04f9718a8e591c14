#include "agent/report/run_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/environment/card.h"
#include "agent/environment/findings.h"
#include "agent/ledger/claims.h"
#include "agent/report/chart_text.h"
#include "agent/report/run_charts.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"

enum { WIDEST_NAME = 39 };

static double drivers_word(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (quantity->reported_by[i].source == SOURCE_DRIVER)
            return quantity->claim_scale *
                   claimed_number(ledger, SOURCE_DRIVER, quantity->reported_by[i].name);
    return claimed_value(ledger, SOURCE_DRIVER, quantity);
}

static void print_row(FILE *stream, const Ledger *ledger, int width, const char *name,
                      const Target *target, bool in_progress) {
    Answer answer = answer_to(ledger, target, NULL);
    double claim =
        target->quantity ? answer.factor * drivers_word(ledger, target->quantity) : (double)NAN;
    const char *status =
        in_progress && !answer.conclusion && !answer.status ? "open" : STATUS_NAMES[answer.status];
    bool fits = strlen(name) <= (size_t)width;
    char *shown = one_line(name, COLUMNS - 1);
    if (!fits)
        print_plain(stream, "%s\n", shown);
    print_plain(stream, "%-*s %9s %-8.12s ", width, fits ? shown : "",
                answer.text ? "(below)" : figure_of(answer.value).text,
                answer.unit ? answer.unit : "");
    int ink = answer.status == STATUS_VERIFIED ? 32 : answer.status <= STATUS_DISPUTED ? 31 : 33;
    if (wants_colour(stream))
        fprintf(stream, "\033[%dm%s\033[0m", ink, status);
    else
        fputs(status, stream);
    fprintf(stream, isnan(claim) ? "\n" : "%*s%s\n", 10 - (int)strlen(status), "",
            figure_of(claim).text);
    free(shown);
}

/* Once, under the first target that has it. */
static const Quantity *unasked_companion(const Ledger *ledger, const Target *target) {
    const Quantity *beside = companion_of(ledger, target);
    for (const Target *earlier = ledger->targets; beside && earlier < target; earlier++)
        if (companion_of(ledger, earlier) == beside)
            return NULL;
    return ledger_is_targeted(ledger, beside) ? NULL : beside;
}

static int name_width(const Ledger *ledger) {
    size_t width = strlen("target");
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Quantity *beside = unasked_companion(ledger, &ledger->targets[i]);
        size_t lengths[] = {strlen(ledger->targets[i].name), beside ? strlen(beside->id) + 2 : 0};
        for (size_t j = 0; j < COUNT_OF(lengths); j++)
            width = lengths[j] > width ? lengths[j] : width;
    }
    return (int)(width < WIDEST_NAME ? width : WIDEST_NAME);
}

void run_print_problems(FILE *stream, const Ledger *ledger, Status up_to) {
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        Answer answer = answer_to(ledger, target, NULL);
        bool is_bound = answer_is_lower_bound(answer);
        bool is_unasked_claim = answer.status == STATUS_REPORTED &&
                                strings_contain(member(ledger->start, "optional"), target->name);
        if (is_unasked_claim || (answer.status > up_to && !(is_bound && up_to >= STATUS_MEASURED)))
            continue;
        Text reasoning = {0};
        answer_to(ledger, target, &reasoning);
        char *shown = one_line(target->name, COLUMNS - sizeof " (verified)");
        print_plain(stream, "\n%s (%s)\n", shown,
                    is_bound && answer.status > STATUS_DISPUTED ? "at least"
                                                                : STATUS_NAMES[answer.status]);
        print_wrapped(stream, "  ", text_string(&reasoning));
        free(shown);
        text_free(&reasoning);
    }
}

void run_print_rows(FILE *stream, const Ledger *ledger, bool in_progress) {
    int width = name_width(ledger);
    fprintf(stream, "%-*s %9s %-8s %-9s %s\n", width, "target", "value", "unit", "status",
            "driver says");
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        print_row(stream, ledger, width, target->name, target, in_progress);
        const Quantity *beside = unasked_companion(ledger, target);
        if (beside) {
            char *name = format_string("(%s)", beside->id);
            print_row(stream, ledger, width, name, &(Target){.quantity = beside}, in_progress);
            free(name);
        }
    }
}

static void print_findings(FILE *stream, const Ledger *ledger) {
    Findings findings = findings_of(ledger);
    json_t *card = card_to_json(ledger);
    json_array_extend(findings.found, member(card, "alerts"));
    json_decref(card);
    for (size_t i = 0; i < json_array_size(findings.found); i++) {
        const json_t *finding = json_array_get(findings.found, i);
        fprintf(stream, "\nFound: %s\n", string_in(finding, "id"));
        print_wrapped(stream, "  ", string_in(finding, "summary"));
    }
    findings_free(&findings);
}

void run_print(FILE *stream, const Ledger *ledger) {
    run_print_rows(stream, ledger, false);
    print_chart(stream, curve_chart(ledger, L2_QUANTITY));
    print_chart(stream, roofline_chart(ledger));
    run_print_problems(stream, ledger, STATUS_MEASURED);
    const char *id;
    json_t *why;
    json_object_foreach(ledger->left_out, id, why) {
        fputs("\n", stream);
        say(stream, "", "Left out: %s. %s", id, json_is_string(why) ? json_string_value(why) : "");
    }
    print_findings(stream, ledger);
    if (!ledger->model.briefing)
        return;
    TokenUse tokens = ledger_tokens(ledger);
    char *name = one_line(string_in(ledger->model.briefing, "model"), WIDEST_NAME);
    char *use = format_string("Model %s: %zu turn%s, %s%lld tokens in and %lld out.", name,
                              ledger->model.turn_count, plural(ledger->model.turn_count),
                              tokens.estimated ? "about " : "", (long long)tokens.input,
                              (long long)tokens.output);
    fputs("\n", stream);
    print_wrapped(stream, "", use);
    free(name);
    free(use);
}
