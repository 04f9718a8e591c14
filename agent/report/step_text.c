/* Prints experiments as labelled fields. Source code is coloured by a small tokenizer that knows
 * only comments, strings, numbers and keywords. */
#include "agent/report/step_text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"
#include "agent/common/terminal.h"
#include "agent/loop/experiment.h"
#include "agent/results/target_answer.h"
#include "agent/results/timed_loop.h"
#include "runtime/base/memory.h"

enum { SOURCE_COLUMNS = 73, NAME_COLUMNS = 32, LABEL_COLUMNS = 12 };

typedef enum { INK_PLAIN, INK_COMMENT, INK_STRING, INK_NUMBER, INK_KEYWORD } Ink;

static const char *const INK_CODES[] = {"\033[0m", "\033[0;2m", "\033[0;32m", "\033[0;35m",
                                        "\033[0;36m"};
static const char *const KEYWORDS[] = {
    "asm",   "bool", "const",    "constexpr", "do",       "double", "else",   "extern",
    "float", "for",  "if",       "int",       "return",   "static", "struct", "template",
    "u32",   "u64",  "unsigned", "void",      "volatile", "while"};

static bool is_keyword(const char *at, size_t length) {
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (strlen(KEYWORDS[i]) == length && starts_with(at, KEYWORDS[i]))
            return true;
    return starts_with(at, "__");
}

/* Gives the length of the token at `at`, and its colour. */
static size_t next_token(const char *at, Ink *ink) {
    size_t length = identifier_length(at);
    *ink = length && is_keyword(at, length) ? INK_KEYWORD : INK_PLAIN;
    if (starts_with(at, "//")) {
        *ink = INK_COMMENT;
        return strcspn(at, "\n");
    }
    if (starts_with(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        *ink = INK_COMMENT;
        return end ? (size_t)(end - at) + 2 : strlen(at);
    }
    if (*at == '"') {
        *ink = INK_STRING;
        length = 1 + strcspn(at + 1, "\"\n");
        return length + (at[length] == '"');
    }
    if (*at == '#' || isdigit((unsigned char)*at)) {
        *ink = *at == '#' ? INK_KEYWORD : INK_NUMBER;
        for (length = 1; isalnum((unsigned char)at[length]);)
            length++;
    }
    return length ? length : 1;
}

static Ink *ink_for_each_byte(const char *source) {
    Ink *inks = allocate(strlen(source) + 1, sizeof *inks);
    for (size_t at = 0; source[at];) {
        Ink ink;
        for (size_t end = at + next_token(source + at, &ink); at < end; at++)
            inks[at] = ink;
    }
    return inks;
}

/* A line that is too long is wrapped after a space, if there is one in the row's second half. */
static size_t row_width(const char *text) {
    if (strcspn(text, "\n") <= SOURCE_COLUMNS)
        return SOURCE_COLUMNS;
    size_t width = SOURCE_COLUMNS;
    while (width > SOURCE_COLUMNS / 2 && text[width - 1] != ' ')
        width--;
    return text[width - 1] == ' ' ? width : SOURCE_COLUMNS;
}

/* Prints as much of the line as fits in one row, and gives how many bytes that took. */
static size_t print_row(FILE *stream, const char *text, const Ink *inks, bool colour) {
    size_t at = 0;
    Ink ink = INK_PLAIN;
    for (size_t width = row_width(text); text[at] && text[at] != '\n' && at < width;) {
        size_t length = 1; /* of one UTF-8 character */
        while (length < 4 && ((unsigned char)text[at + length] & 0xC0) == 0x80)
            length++;
        if (colour && inks[at] != ink) {
            ink = inks[at];
            fputs(INK_CODES[ink], stream);
        }
        print_plain(stream, "%.*s", (int)length,
                    text[at] == '\t' || text[at] == '\r' ? " " : text + at);
        at += length;
    }
    fprintf(stream, "%s\n", ink == INK_PLAIN ? "" : INK_CODES[INK_PLAIN]);
    return at;
}

void print_source(FILE *stream, const char *source, bool colour) {
    Ink *inks = ink_for_each_byte(source);
    for (size_t at = 0, line = 1; source[at]; line++) {
        fprintf(stream, "%4zu| ", line);
        at += print_row(stream, source + at, inks + at, colour);
        while (source[at] && source[at] != '\n') {
            fputs("    | ", stream);
            at += print_row(stream, source + at, inks + at, colour);
        }
        at += source[at] == '\n';
    }
    free(inks);
}

/* Empties the text, so that it can be used for the next field. */
static void print_field(FILE *stream, const char *name, Text *text) {
    char *label = format_string("%-*s", LABEL_COLUMNS, name);
    print_wrapped(stream, label, text_string(text));
    free(label);
    text_free(text);
}

char *describe_action(const Action *action, const Values *known, Text *parameters) {
    Action shown = *action;
    shown.parameters = (Values){0};
    experiment_parameters(action, known, 0, &shown.parameters, &(Error){0});
    char *source = render_source(action->probe, &shown.parameters);
    if (action->swept)
        values_remove(&shown.parameters, action->swept->name);
    action_describe_parameters(&shown, parameters);
    text_join(parameters, "; ", "%u repeat%s", action->repeats, plural(action->repeats));
    values_free(&shown.parameters);
    return source;
}

void print_action(FILE *stream, int id, const Action *action, const Values *known) {
    Text text = {0};
    text_add(&text, "%d: %s by %s, chosen by the %s", id, action->quantity->id, action->probe->name,
             ACTOR_NAMES[action->by]);
    fputs("\n", stream);
    print_field(stream, "Experiment", &text);
    text_add(&text, "%s", text_string(&action->hypothesis));
    print_field(stream, "Hypothesis", &text);
    text_add(&text, "%.5g to %.5g %s", action->expect_low, action->expect_high,
             action->quantity->unit->name);
    print_field(stream, "Expected", &text);
    char *source = describe_action(action, known, &text);
    print_field(stream, "Parameters", &text);
    print_source(stream, source, wants_colour(stream));
    free(source);
}

void describe_point(const Action *action, const Point *point, Text *text) {
    ReducerKind reducer = action->probe->reducer.kind;
    const Unit *unit = action->quantity->unit;
    if (action->swept)
        text_add(text, "%s=%.12g: ", action->swept->name, point_fact(point, action->swept->name));
    if (point->result.outcome != OUTCOME_OK)
        text_add(text, "%s: %.1500s", OUTCOME_NAMES[point->result.outcome], point->result.message);
    else if (point->objection)
        text_add(text, "rejected: %s", point->objection);
    else if (reducer == REDUCER_LIMIT)
        text_add(text, "launched, and did its work");
    else if (reducer_reads_shape(action->probe->reducer))
        text_add(text, "%.5g per operation", point_reading(action->probe, point));
    else
        text_add(text, "%.5g %s", point_reading(action->probe, point) / unit->scale, unit->name);
    if (point->control)
        text_add(text, " (at half the work, to check its timing)");
}

/* A copy by the driver has no listing, but there is still a phrase for it. */
void describe_timed(const Observation *observation, Text *text) {
    const Parameter *swept = observation->action.swept;
    const Point *point = listed_point_of(observation);
    if (!point)
        point = observation->points;
    if (!point || point->result.outcome != OUTCOME_OK ||
        observation->analysis < FIRST_ANALYSIS_WITH_CODE)
        return;
    describe_timed_point(observation, point, text);
    if (text->length && swept)
        text_add(text, " (at %s=%.12g)", swept->name, point_fact(point, swept->name));
}

void print_listing(FILE *stream, const char *listing) {
    print_plain(stream, "%-*s%s%s", LABEL_COLUMNS, "Code", listing,
                ends_with(listing, "\n") ? "" : "\n");
}

void print_observation(FILE *stream, const Observation *observation, const char *verdict) {
    Text text = {0};
    if (observation->rejection) {
        text_add(&text, "%s", observation->rejection);
        print_field(stream, "Not run", &text);
    }
    for (size_t i = 0; i < observation->point_count; i++) {
        describe_point(&observation->action, &observation->points[i], &text);
        print_field(stream, i ? "" : "Observed", &text);
    }
    describe_timed(observation, &text);
    if (text.length)
        print_field(stream, "Timed", &text);
    text_free(&text);
    text_add(&text, "%s", verdict);
    print_field(stream, "Verdict", &text);
}

void print_old_beside_new(FILE *stream, const Ledger *old, bool recorded, const Ledger *now) {
    fprintf(stream, "%-*s %9s %-8s %9s %-8s %7s\n", NAME_COLUMNS, "target", "recorded", "", "now",
            "", "change");
    for (size_t i = 0; i < old->target_count && i < now->target_count; i++) {
        Answer before = answer_to(old, &old->targets[i], NULL),
               after = answer_to(now, &now->targets[i], NULL);
        if (recorded && before.conclusion && !old->targets[i].counter.json)
            before = (Answer){.status = before.conclusion->recorded_status,
                              .value = before.factor * before.conclusion->recorded_value};
        char *name = one_line(old->targets[i].name, NAME_COLUMNS);
        print_plain(stream, "%-*s %9s %-8s %9s %-8s", NAME_COLUMNS, name,
                    figure_of(before.value).text, STATUS_NAMES[before.status],
                    figure_of(after.value).text, STATUS_NAMES[after.status]);
        double change = 100 * (after.value / before.value - 1);
        fprintf(stream, isfinite(change) ? " %+6.1f%%\n" : "\n", change);
        free(name);
    }
    fputs("\n", stream);
}
