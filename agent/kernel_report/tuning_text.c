/* The terminal gets the overview, a table of the fastest tries, the first failure of each kind, the
 * best of each case, and the conclusions. Macros that have only one value are left out of tables.
 */
#include "agent/kernel_report/tuning_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/tune/launch_tuning.h"
#include "agent/tune/ranking.h"
#include "runtime/base/memory.h"
#include "runtime/base/shell_words.h"

enum { PRINTED_RANKS = 10, MOST_NAME_BYTES = 200, MOST_DETAIL_BYTES = 400 };
/* A measured roof has some error, so a kernel is said to be above it only beyond this. */
static const double ABOVE_ROOF_PCT = 110;

char *tuning_define_line(const Tuning *tuning, const Try *attempt) {
    StringList defines = configuration_defines(&tuning->parameters, &attempt->configuration),
               words = {0};
    for (size_t i = 0; i < defines.count; i++)
        string_list_add_format(&words, "-D%s", defines.items[i]);
    Text line = {0};
    command_quote(&words, &line);
    string_list_free(&words);
    string_list_free(&defines);
    return text_take(&line);
}

static const char *value_in(const Tuning *tuning, const Try *attempt, size_t parameter) {
    return tuning->parameters.items[parameter]
        .values[attempt->configuration.choices[parameter]]
        .text;
}

static bool is_shown(const Tuning *tuning, size_t parameter) {
    return tuning->parameters.items[parameter].value_count > 1 || tuning->parameters.count == 1;
}

char *tuning_short_name(const Tuning *tuning, const Try *attempt) {
    return configuration_name(&tuning->parameters, &attempt->configuration);
}

/* The names come from a transcript, so they are kept to one line. */
static void add_subject(const Tuning *tuning, Text *text) {
    const char *kernel = string_in(tuning->start, "kernel"), *gpu = string_in(tuning->start, "gpu");
    char *subject =
        format_string("%s on %s", kernel ? kernel : "the kernel", gpu ? gpu : "an unnamed GPU");
    char *line = one_line(subject, MOST_NAME_BYTES);
    text_add_plain(text, line);
    free(line);
    free(subject);
}

char *tuning_header(const Tuning *tuning) {
    const Try *best = tuning_best(tuning, ALL_CASES);
    const json_t *template_parameters =
        member(member(tuning->start, "source"), "template_parameters");
    Text text = {0};
    text_add(&text, TUNING_HEADER_START " for ");
    add_subject(tuning, &text);
    text_add(&text, ".\n%s#pragma once\n\n",
             tuning->status == TUNING_FINISHED
                 ? ""
                 : "// The search did not finish, so they are only the best so far.\n");
    for (size_t i = 0; i < tuning->parameters.count; i++) {
        const char *name = tuning->parameters.items[i].name;
        if (strings_contain(template_parameters, name))
            text_add(&text, "// The template parameter %s is %s.\n", name,
                     value_in(tuning, best, i));
        else
            text_add(&text, "#ifndef %s\n#define %s %s\n#endif\n", name, name,
                     value_in(tuning, best, i));
    }
    return text_take(&text);
}

char *tuning_overview(const Tuning *tuning) {
    double all = number_in(tuning->start, "configurations");
    size_t tries = tuning->searched_count;
    Text text = {0}, failures = {0};
    text_add(&text, "For ");
    add_subject(tuning, &text);
    if (all == (double)tries)
        text_add(&text, ", all %zu configuration%s", tries, tries == 1 ? " was" : "s were");
    else if (isnan(all))
        text_add(&text, ", %zu of the configurations %s", tries, tries == 1 ? "was" : "were");
    else
        text_add(&text, ", %zu of %.0f configurations %s", tries, all, tries == 1 ? "was" : "were");
    if (member(tuning->start, "recorded"))
        text_add(&text, " looked up in the recording.");
    else
        text_add(&text, " tried in %.1f s.", tuning->elapsed_s);
    for (TryOutcome outcome = TRY_OK + 1; outcome < TRY_OUTCOME_COUNT; outcome++)
        if (tuning_count(tuning, outcome))
            text_join(&failures, ", ", "%zu %s", tuning_count(tuning, outcome),
                      try_outcome_phrase(outcome));
    if (failures.length)
        text_add(&text, " Of those, %s.", failures.data);
    if (tuning->status && isnan(all) && tries < tuning->budget.tries &&
        isinf(tuning->budget.time_limit_s))
        text_add(
            &text,
            " No more were found that meet the conditions, but there may be some: the space is "
            "too large to go through. Leave out values that can never meet them.");
    text_free(&failures);
    return text_take(&text);
}

static void describe_gain(const Tuning *tuning, const Try *best, Text *text) {
    const Try *baseline = tuning_baseline(tuning);
    double time_ns = try_time(tuning, best, 0), speedup = tuning_speedup(tuning, best, 0);
    double recorded_ns = number_in(member(tuning->start, "recorded"), "best_ns");
    text_add(text, "The best configuration %stakes %s.", tuning->status ? "" : "so far ",
             time_of(time_ns).text);
    if (!isnan(recorded_ns))
        text_add(text, " That is %.3g%% of the speed of the best in the recording.",
                 100 * recorded_ns / time_ns);
    if (!baseline)
        return;
    if (baseline->original == best->original)
        text_add(text, " It is the untuned kernel%s.",
                 best->is_searched ? "" : ", which is outside the space");
    else if (baseline->outcome != TRY_OK)
        text_add(text, " The untuned one %s.", try_outcome_phrase(baseline->outcome));
    else if (!tuning_gain_is_beyond_spread(tuning))
        text_add(text, " The untuned one takes %s, and the difference may be noise.",
                 time_of(try_time(tuning, baseline, 0)).text);
    else
        text_add(text, " That is %.3g times as %s as the untuned one, which takes %s.",
                 fmax(speedup, 1 / speedup), speedup >= 1 ? "fast" : "slow",
                 time_of(try_time(tuning, baseline, 0)).text);
    if (tuning->cases.count > 1 && !isnan(speedup))
        text_add(text, " Over all %zu cases, the geometric mean of its speed-ups is %.3g.",
                 tuning->cases.count, tuning_speedup(tuning, best, ALL_CASES));
}

static void describe_roof(const Tuning *tuning, Text *text) {
    RoofShare share = tuning_roof_share(tuning);
    if (!isnan(share.fp32_pct))
        text_join(text, " ", "It does %.9g GFLOP/s, which is %.3g%% of the measured FP32 roof%s.",
                  round_significant(share.flops / 1e9, 4), share.fp32_pct,
                  share.fp32_pct > ABOVE_ROOF_PCT
                      ? ", as only packed arithmetic or tensor cores can"
                      : "");
    if (!isnan(share.dram_pct))
        text_join(text, " ", "%s %.9g GB/s, which is %.3g%% of the measured DRAM roof.",
                  share.bytes_are_stated ? "It moves" : "Moving each buffer once, it reaches",
                  round_significant(share.bytes / 1e9, 4), share.dram_pct);
    if (isnan(share.flops) && !isnan(share.dram_pct))
        text_add(text, " --flops would give its share of the arithmetic roof too.");
}

static void add_paragraph(StringList *paragraphs, Text *text) {
    if (text->length)
        string_list_add(paragraphs, text->data);
    text_free(text);
}

StringList tuning_conclusions(const Tuning *tuning) {
    const Try *best = tuning_best(tuning, ALL_CASES);
    StringList paragraphs = {0};
    Text text = {0};
    if (!best) {
        if (tuning->status == TUNING_NO_WINNER && tuning_count(tuning, TRY_OK))
            string_list_add(&paragraphs,
                            "compute-sanitizer found a fault in each of the fastest "
                            "configurations, so there is no winner. Mend the kernel, or "
                            "tune it with --no-sanitize.");
        else
            string_list_add(&paragraphs, "No configuration has passed.");
        return paragraphs;
    }
    describe_gain(tuning, best, &text);
    describe_roof(tuning, &text);
    launch_tuning_describe(&tuning->parameters, &best->configuration, &text);
    add_paragraph(&paragraphs, &text);
    const json_t *remarks = member(best->check, "remarks");
    for (size_t i = 0; string_at(remarks, i); i++)
        string_list_add_format(&paragraphs, "%s%s", i ? "" : "It has passed the whole check. ",
                               string_at(remarks, i));
    if (!best->check && !member(tuning->start, "recorded"))
        string_list_add(&paragraphs, "It was right on one input, but has not had the whole check.");
    if (2 * tuning_count(tuning, TRY_WRONG) > tuning->searched_count &&
        !member(tuning->start, "reference") && !member(tuning->start, "recorded"))
        string_list_add(
            &paragraphs,
            "Warning: Most configurations failed the check. If they are compared with the "
            "untuned kernel, that may be the wrong one; --against names another reference.");
    return paragraphs;
}

char *tuning_progress(const Tuning *tuning) {
    double most = fmin((double)tuning->budget.tries, number_in(tuning->start, "configurations"));
    Text text = {0};
    text_add(&text, "[%zu", tuning->searched_count);
    text_add(&text, most < MAX_TRIES ? "/%.0f]" : "]", most);
    if (!tuning->leader)
        return text_take(&text);
    const Try *leader = &tuning->tries[tuning->leader - 1];
    char *name = tuning_short_name(tuning, leader);
    text_add(&text, " best %s", time_of(try_time(tuning, leader, 0)).text);
    if (!isnan(tuning_speedup(tuning, leader, 0)))
        text_add(&text, " (%.3gx)", tuning_speedup(tuning, leader, 0));
    text_add(&text, ": %s", name);
    free(name);
    return text_take(&text);
}

typedef struct {
    const Try *attempt;
    char label[24];
} TableRow;

static void print_row(FILE *stream, const Tuning *tuning, const TableRow *row, const int widths[]) {
    const Try *attempt = row->attempt;
    fprintf(stream, "%7s", row->label);
    for (size_t i = 0; i < tuning->parameters.count; i++)
        if (is_shown(tuning, i))
            print_plain(stream, "  %*s", widths[i],
                        attempt ? value_in(tuning, attempt, i) : tuning->parameters.items[i].name);
    if (!attempt) {
        fprintf(stream, "  %10s%s\n", tuning->cases.count > 1 ? "mean time" : "time",
                tuning->has_untuned ? "  speed-up  launches" : "");
        return;
    }
    fprintf(stream, "  %10s", time_of(try_time(tuning, attempt, ALL_CASES)).text);
    if (tuning->has_untuned)
        fprintf(stream, "  %8s  %8zu",
                figure_of(round_significant(tuning_speedup(tuning, attempt, ALL_CASES), 3)).text,
                try_launches(attempt));
    fputc('\n', stream);
}

static void print_ranking(FILE *stream, const Tuning *tuning) {
    TableRow rows[PRINTED_RANKS + 2] = {{.label = "rank"}};
    size_t count = 1;
    RankedTry *ranking = tuning_ranking(tuning, ALL_CASES);
    for (size_t i = 0;
         i < tuning->searched_count && i < PRINTED_RANKS && isfinite(ranking[i].time_ns); i++) {
        rows[count].attempt = ranking[i].attempt;
        snprintf(rows[count++].label, sizeof rows->label, "%zu", i + 1);
    }
    free(ranking);
    if (count == 1)
        return;
    const Try *baseline = tuning_baseline(tuning);
    if (baseline && baseline->outcome == TRY_OK)
        rows[count++] = (TableRow){baseline, "untuned"};
    int widths[MAX_TUNED_PARAMETERS] = {0};
    for (size_t i = 0; i < tuning->parameters.count; i++) {
        size_t width = strlen(tuning->parameters.items[i].name);
        for (size_t row = 1; row < count; row++)
            if (strlen(value_in(tuning, rows[row].attempt, i)) > width)
                width = strlen(value_in(tuning, rows[row].attempt, i));
        widths[i] = (int)width;
    }
    fputc('\n', stream);
    for (size_t row = 0; row < count; row++)
        print_row(stream, tuning, &rows[row], widths);
}

static void print_first_failures(FILE *stream, const Tuning *tuning) {
    bool is_printed[TRY_OUTCOME_COUNT] = {false};
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count;
         attempt++) {
        if (!attempt->detail || is_printed[attempt->outcome])
            continue;
        is_printed[attempt->outcome] = true;
        char *name = tuning_short_name(tuning, attempt),
             *detail = one_line(attempt->detail, MOST_DETAIL_BYTES);
        fputc('\n', stream);
        say(stream, "", "The first that %s is %s: %s", try_outcome_phrase(attempt->outcome), name,
            detail);
        free(name);
        free(detail);
    }
}

static void print_cases(FILE *stream, const Tuning *tuning) {
    if (tuning->cases.count == 1 || !tuning_best(tuning, ALL_CASES))
        return;
    fputs("\nThe best for each case:\n", stream);
    for (size_t i = 0; i < tuning->cases.count; i++) {
        const Try *best = tuning_best(tuning, i);
        Values sizes = tuning_case_sizes(tuning, i);
        Text described = {0};
        values_describe(&sizes, &described);
        char *name = tuning_short_name(tuning, best);
        say(stream, "  ", "%s: %s with %s; the best overall takes %s", text_string(&described),
            time_of(try_time(tuning, best, i)).text, name,
            time_of(try_time(tuning, tuning_best(tuning, ALL_CASES), i)).text);
        free(name);
        text_free(&described);
        values_free(&sizes);
    }
}

void print_tuning(FILE *stream, const Tuning *tuning) {
    char *overview = tuning_overview(tuning);
    print_wrapped(stream, "", overview);
    free(overview);
    print_first_failures(stream, tuning);
    print_ranking(stream, tuning);
    print_cases(stream, tuning);
    StringList paragraphs = tuning_conclusions(tuning);
    for (size_t i = 0; i < paragraphs.count; i++) {
        fputc('\n', stream);
        print_wrapped(stream, "", paragraphs.items[i]);
    }
    string_list_free(&paragraphs);
    const Try *best = tuning_best(tuning, ALL_CASES);
    char *line = best ? tuning_define_line(tuning, best) : NULL;
    if (line)
        print_plain(stream, "\n%s\n", line);
    free(line);
}
