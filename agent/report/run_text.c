/* Prints a run's results at 80 columns. The table's rows are collected first, so that each column
 * can be as wide as its longest entry. */
#include "agent/report/run_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/display/chart_text.h"
#include "agent/environment/findings.h"
#include "agent/ledger/claims.h"
#include "agent/report/run_charts.h"
#include "agent/report/run_parts.h"
#include "agent/results/model_basis.h"
#include "agent/results/target_answer.h"
#include "agent/results/unreadable_code.h"
#include "runtime/base/memory.h"

enum {
    NARROWEST_VALUE = 9,
    NARROWEST_UNIT = 8,
    WIDEST_UNIT = 24, /* a unit that comes from ncu can be any text */
    STATUS_WIDTH = 9,
    WIDEST_MODEL_NAME = 39
};
enum { ANSI_RED = 31, ANSI_GREEN = 32, ANSI_YELLOW = 33 };
static const char DRIVER_TITLE[] = "driver says";

typedef struct {
    const char *heading; /* may be NULL */
    char *name, *unit;
    Answer answer;
    Figure value;
    double by_driver; /* in the answer's unit; NaN if the driver reports nothing */
    bool rests_on_model;
} Row;

typedef struct {
    Row *rows;
    size_t row_count;
    int name_width, value_width, unit_width;
} Table;

static double value_by_driver(const Ledger *ledger, const Quantity *quantity) {
    if (!quantity)
        return NAN;
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (quantity->reported_by[i].source == SOURCE_DRIVER)
            return quantity->claim_scale *
                   claimed_number(ledger, SOURCE_DRIVER, quantity->reported_by[i].name);
    return claimed_value(ledger, SOURCE_DRIVER, quantity);
}

static void widen(int *width, const char *text) {
    if ((int)strlen(text) > *width)
        *width = (int)strlen(text);
}

static void add_row(Table *table, const Ledger *ledger, const char *name, ShownTarget shown) {
    const Target *target = shown.target;
    Answer answer = answer_to(ledger, target, NULL);
    Row *row = PUSH(table->rows, table->row_count);
    *row =
        (Row){.heading = shown.heading,
              .name = one_line(name, COLUMNS - 1),
              .unit = one_line(answer.unit ? answer.unit : "", WIDEST_UNIT),
              .answer = answer,
              .value = answer.text ? (Figure){"(below)"} : figure_of(shown_value(ledger, answer)),
              .by_driver = answer.factor * value_by_driver(ledger, target->quantity),
              .rests_on_model = answer_rests_on_model(ledger, target, answer)};
    widen(&table->name_width, row->name);
    widen(&table->value_width, row->value.text);
    widen(&table->unit_width, row->unit);
}

/* A target's companion gets a row in brackets, once, unless it is a target itself. */
static Table table_of(const Ledger *ledger) {
    Table table = {.name_width = (int)strlen("target"),
                   .value_width = NARROWEST_VALUE,
                   .unit_width = NARROWEST_UNIT};
    Values companions_shown = {0};
    ShownTarget *shown = targets_in_shown_order(ledger);
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Target *target = shown[i].target;
        add_row(&table, ledger, target->name, shown[i]);
        const Quantity *companion = companion_of(ledger, target);
        if (!companion || ledger_is_targeted(ledger, companion) ||
            values_have(&companions_shown, companion->id))
            continue;
        values_set(&companions_shown, companion->id, 1);
        char *name = format_string("(%s)", companion->id);
        add_row(&table, ledger, name, (ShownTarget){.target = &(Target){.quantity = companion}});
        free(name);
    }
    free(shown);
    values_free(&companions_shown);
    /* The names get the room that the other columns, and the four spaces between columns, leave. */
    int room = COLUMNS - table.value_width - table.unit_width - STATUS_WIDTH -
               (int)strlen(DRIVER_TITLE) - 4;
    if (table.name_width > room)
        table.name_width = room;
    return table;
}

static int colour_of(Answer answer) {
    if (answer.status == STATUS_VERIFIED)
        return ANSI_GREEN;
    return answer_is_disputed_or_failed(answer) ? ANSI_RED : ANSI_YELLOW;
}

/* A name that is too long for its column gets a line of its own. */
static void print_row(FILE *stream, const Table *table, const Row *row, bool in_progress) {
    if (row->heading)
        fprintf(stream, "\n[%s]\n", row->heading);
    bool name_fits = (int)strlen(row->name) <= table->name_width;
    if (!name_fits)
        print_plain(stream, "%s\n", row->name);
    print_plain(stream, "%-*s %*s %-*s ", table->name_width, name_fits ? row->name : "",
                table->value_width, row->value.text, table->unit_width, row->unit);
    bool is_open = in_progress && !row->answer.conclusion && row->answer.status == STATUS_FAILED;
    const char *status = is_open ? "open" : STATUS_NAMES[row->answer.status];
    if (wants_colour(stream))
        fprintf(stream, "\033[%dm%s\033[0m", colour_of(row->answer), status);
    else
        fputs(status, stream);
    if (!isnan(row->by_driver))
        fprintf(stream, "%*s %s", STATUS_WIDTH - (int)strlen(status), "",
                figure_of(row->by_driver).text);
    fputs("\n", stream);
}

static void print_rows_by_model(FILE *stream, const Table *table) {
    Text names = {0};
    size_t count = 0;
    for (const Row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (row->rests_on_model) {
            text_join(&names, ", ", "%s", row->name);
            count++;
        }
    }
    if (!count)
        return;
    char *sentence =
        format_string("%s on probes that a language model wrote: %s.",
                      count == 1 ? "This value rests" : "These values rest", names.data);
    fputs("\n", stream);
    print_wrapped(stream, "", sentence);
    free(sentence);
    text_free(&names);
}

void run_print_rows(FILE *stream, const Ledger *ledger, bool in_progress) {
    Table table = table_of(ledger);
    fprintf(stream, "%-*s %*s %-*s %-*s %s\n", table.name_width, "target", table.value_width,
            "value", table.unit_width, "unit", STATUS_WIDTH, "status", DRIVER_TITLE);
    for (size_t i = 0; i < table.row_count; i++)
        print_row(stream, &table, &table.rows[i], in_progress);
    print_rows_by_model(stream, &table);
    for (size_t i = 0; i < table.row_count; i++) {
        free(table.rows[i].name);
        free(table.rows[i].unit);
    }
    free(table.rows);
}

static bool needs_explaining(const Ledger *ledger, const Target *target, Answer answer,
                             Status up_to) {
    /* --all adds quantities that can only be reported, and those are no surprise. */
    if (answer.status == STATUS_REPORTED && string_list_has(&ledger->start.optional, target->name))
        return false;
    /* A lower bound is explained whenever values that are only measured are. */
    return answer.status <= up_to || (answer_is_lower_bound(answer) && up_to >= STATUS_MEASURED);
}

static void describe_models_probe(const Estimate *estimate, Text *text) {
    const Assurance *assurance = &estimate->assurance;
    const char *name = estimate->probe->name;
    if (assurance->timed.length)
        text_join(text, " ", "The model's probe %s timed %s.", name, assurance->timed.data);
    else
        text_join(text, " ", "The model describes its probe %s as: %s.", name,
                  estimate->probe->summary);
    if (assurance->caveat.length)
        text_add(text, " It cannot verify the value: %s.", assurance->caveat.data);
}

/* A value is the mean of the stable estimates that agree, or else it is the leading one. */
static void describe_models_probes(const Conclusion *conclusion, Text *text) {
    const Verdict *verdict = &conclusion->verdict;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        if (estimate->probe->by_model &&
            (estimate == verdict->lead || estimate->state == ESTIMATE_STABLE))
            describe_models_probe(estimate, text);
    }
    if (!estimate_has_code_rules(verdict->lead))
        text_add(text, " This recording holds no machine code, so what was timed is not known.");
}

/* With `has_reasoning`, the text already describes the probes of the answer's own quantity. */
static void describe_model_basis(const Ledger *ledger, const Target *target, Answer answer,
                                 bool has_reasoning, Text *text) {
    ModelBasis basis = model_basis_of(ledger, target, answer);
    for (size_t i = 0; i < basis.count; i++) {
        const Conclusion *part = basis.items[i];
        bool is_own = part == answer.conclusion;
        if (is_own && has_reasoning)
            continue;
        if (!is_own)
            text_join(text, " ", "The value is built on %s, which is %s.", part->quantity->id,
                      STATUS_NAMES[part->verdict.status]);
        describe_models_probes(part, text);
        if (part->verdict.status == STATUS_MEASURED && part->verdict.reason != REASON_UNCHECKED)
            text_join(text, " ", "%s", text_string(&part->verdict.finding));
    }
    model_basis_free(&basis);
}

static void print_explanation(FILE *stream, const Target *target, Answer answer, const char *text) {
    bool is_bound = answer_is_lower_bound(answer) && !answer_is_disputed_or_failed(answer);
    char *name = one_line(target->name, COLUMNS - sizeof " (verified)");
    print_plain(stream, "\n%s (%s)\n", name, is_bound ? "at least" : STATUS_NAMES[answer.status]);
    print_wrapped(stream, "  ", text);
    free(name);
}

void run_print_problems(FILE *stream, const Ledger *ledger, Status up_to) {
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Target *target = &ledger->targets[i];
        Answer answer = answer_to(ledger, target, NULL);
        bool has_reasoning = needs_explaining(ledger, target, answer, up_to);
        Text text = {0};
        if (has_reasoning)
            answer_to(ledger, target, &text);
        if (has_reasoning || up_to >= STATUS_MEASURED)
            describe_model_basis(ledger, target, answer, has_reasoning, &text);
        if (has_reasoning || text.length)
            print_explanation(stream, target, answer, text_string(&text));
        text_free(&text);
    }
}

static void print_unreadable_code(FILE *stream, const Ledger *ledger) {
    UnreadableCode unreadable = unreadable_code_of(ledger);
    if (unreadable.summary.length) {
        fputs("\n", stream);
        print_wrapped(stream, "", unreadable.summary.data);
    }
    unreadable_code_free(&unreadable);
}

static void print_left_out(FILE *stream, const Ledger *ledger) {
    const char *id;
    json_t *reason;
    json_object_foreach(ledger->left_out, id, reason) {
        fputs("\n", stream);
        say(stream, "", "Left out: %s. %s", id, string_or_empty(ledger->left_out, id));
    }
}

static void print_findings(FILE *stream, const Ledger *ledger) {
    Environment environment = environment_of(ledger);
    for (size_t i = 0; i < environment.finding_count; i++) {
        fprintf(stream, "\nFound: %s\n", ENVIRONMENT_ISSUE_IDS[environment.findings[i].issue]);
        print_wrapped(stream, "  ", environment.findings[i].summary);
    }
    environment_free(&environment);
}

static void print_model_use(FILE *stream, const Ledger *ledger) {
    TokenUse tokens = ledger_tokens(ledger);
    char *name = one_line(string_in(ledger->model.briefing, "model"), WIDEST_MODEL_NAME);
    fputs("\n", stream);
    say(stream, "", "Model %s: %zu turn%s, %s%lld tokens in and %lld out.", name,
        ledger->model.turn_count, plural(ledger->model.turn_count),
        tokens.estimated ? "about " : "", (long long)tokens.input, (long long)tokens.output);
    free(name);
}

void run_print(FILE *stream, const Ledger *ledger) {
    run_print_rows(stream, ledger, false);
    print_chart(stream, latency_curve_chart(ledger, L2_QUANTITY));
    print_chart(stream, measured_roofline_chart(ledger));
    run_print_problems(stream, ledger, STATUS_MEASURED);
    print_left_out(stream, ledger);
    print_unreadable_code(stream, ledger);
    print_findings(stream, ledger);
    if (ledger->model.briefing)
        print_model_use(stream, ledger);
}
