/* The report has the conclusions, a chart of speed against tries, the ranking, the best of each
 * case, the effect of each parameter, and the failures. A speed is shown as a percentage of the
 * best one's. */
#include "agent/kernel_report/tuning_report.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/display/chart_svg.h"
#include "agent/kernel_report/tuning_text.h"
#include "agent/tune/ranking.h"
#include "runtime/base/memory.h"

enum {
    LISTED_RANKS = 30,
    LISTED_FAILURES = 100,
    MOST_CHARTED_TRIES = 2000,
    MOST_DETAIL_BYTES = 400
};

static double speed_pct(const Tuning *tuning, double time_ns) {
    return 100 * try_time(tuning, tuning_best(tuning, ALL_CASES), ALL_CASES) / time_ns;
}

static void write_progress(Document *document, const Tuning *tuning) {
    doc_heading(document, 2, "Speed against tries");
    Chart chart = chart_new("Speed against tries", "tries", SCALE_LINEAR, "speed (% of the best)",
                            SCALE_LINEAR);
    chart.y.low = 0;
    double winner_ns = try_time(tuning, tuning_best(tuning, ALL_CASES), ALL_CASES), so_far = 0;
    size_t stride = 1 + tuning->try_count / MOST_CHARTED_TRIES;
    chart_trace(&chart, STROKE_DOTS, "each try");
    for (size_t i = 0; i < tuning->try_count; i += stride)
        chart_point(&chart, (double)i + 1,
                    100 * winner_ns / try_time(tuning, &tuning->tries[i], ALL_CASES));
    chart_trace(&chart, STROKE_LINE, "the best so far");
    for (size_t i = 0; i < tuning->try_count; i++) {
        double pct = 100 * winner_ns / try_time(tuning, &tuning->tries[i], ALL_CASES);
        if (pct > so_far || i + 1 == tuning->try_count) {
            if (i)
                chart_point(&chart, (double)i + 1, so_far);
            so_far = fmax(so_far, pct);
            chart_point(&chart, (double)i + 1, so_far);
        }
    }
    doc_chart(document, chart);
}

static void write_name_cell(Document *document, const Tuning *tuning, const Try *attempt) {
    char *name = tuning_short_name(tuning, attempt);
    doc_cell(document, "%s", name);
    free(name);
}

static void write_ranking(Document *document, const Tuning *tuning) {
    doc_heading(document, 2, "The fastest configurations");
    doc_paragraph(
        document,
        "A time is the median of its launches%s. A finalist's launches are those of the rematch.",
        tuning->cases.count > 1 ? ", and the geometric mean over the cases" : "");
    doc_table(
        document,
        ">rank|`configuration|>time|>speed-up|>launches|>registers|>spilled bytes|whole check");
    RankedTry *ranking = tuning_ranking(tuning, ALL_CASES);
    for (size_t i = 0;
         i < tuning->searched_count && i < LISTED_RANKS && isfinite(ranking[i].time_ns); i++) {
        const Try *attempt = ranking[i].attempt;
        doc_cell(document, "%zu", i + 1);
        write_name_cell(document, tuning, attempt);
        doc_cell(document, "%s", time_of(ranking[i].time_ns).text);
        doc_cell(document, "%s", figure_of(tuning_speedup(tuning, attempt, ALL_CASES)).text);
        doc_cell(document, "%zu", try_launches(attempt));
        doc_cell(document, "%s", figure_of(attempt->registers).text);
        doc_cell(document, "%s", figure_of(attempt->spill_bytes).text);
        doc_cell(document, "%s", attempt->check ? "passed" : "-");
    }
    free(ranking);
}

static void write_cases(Document *document, const Tuning *tuning) {
    doc_heading(document, 2, "The best for each case");
    doc_table(document, "`case|`its best configuration|>time|>speed-up|>time of the best overall");
    for (size_t i = 0; i < tuning->cases.count; i++) {
        const Try *best = tuning_best(tuning, i);
        Values sizes = tuning_case_sizes(tuning, i);
        Text described = {0};
        values_describe(&sizes, &described);
        doc_cell(document, "%s", text_string(&described));
        write_name_cell(document, tuning, best);
        doc_cell(document, "%s", time_of(try_time(tuning, best, i)).text);
        doc_cell(document, "%s", figure_of(tuning_speedup(tuning, best, i)).text);
        doc_cell(document, "%s", time_of(try_time(tuning, tuning_best(tuning, ALL_CASES), i)).text);
        text_free(&described);
        values_free(&sizes);
    }
}

static void write_effect(Document *document, const Tuning *tuning, size_t index) {
    const TunedParameter *parameter = &tuning->parameters.items[index];
    ValueEffect *effects = tuning_effects(tuning, index);
    Bar *bars = allocate(parameter->searched_count, sizeof *bars);
    size_t count = 0;
    for (size_t i = 0; i < parameter->searched_count; i++) {
        if (!effects[i].tries)
            continue;
        Bar *bar = &bars[count++];
        bar->pct = fmin(100, speed_pct(tuning, effects[i].best_ns));
        snprintf(bar->label, sizeof bar->label, "%.63s = %.28s", parameter->name,
                 parameter->values[i].text);
        snprintf(bar->figure, sizeof bar->figure, "%s in %zu tr%s",
                 isinf(effects[i].best_ns) ? "nothing passed" : time_of(effects[i].best_ns).text,
                 effects[i].tries, effects[i].tries == 1 ? "y" : "ies");
    }
    doc_bars(document, parameter->name, "of the best speed", bars, count);
    free(bars);
    free(effects);
}

static void write_effects(Document *document, const Tuning *tuning) {
    doc_heading(document, 2, "The effect of each parameter");
    doc_paragraph(document,
                  "Each bar is the fastest try that had the value. Unless the whole space was "
                  "tried, a value with few tries may be better than its bar.");
    for (size_t i = 0; i < tuning->parameters.count; i++)
        if (tuning->parameters.items[i].searched_count > 1)
            write_effect(document, tuning, i);
}

static void write_failures(Document *document, const Tuning *tuning) {
    size_t listed = 0;
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count;
         attempt++) {
        if (attempt->outcome == TRY_OK || listed++ >= LISTED_FAILURES)
            continue;
        if (listed == 1) {
            doc_heading(document, 2, "Failures");
            doc_table(document, "`configuration|`outcome|cause");
        }
        char *detail = one_line(attempt->detail ? attempt->detail : "", MOST_DETAIL_BYTES);
        write_name_cell(document, tuning, attempt);
        doc_cell(document, "%s", TRY_OUTCOME_NAMES[attempt->outcome]);
        doc_cell(document, "%s", detail);
        free(detail);
    }
    if (listed > LISTED_FAILURES)
        doc_paragraph(document, "tune.json has the other %zu.", listed - LISTED_FAILURES);
}

char *tuning_report(const Tuning *tuning, Markup markup) {
    Document document = document_begin(markup, "sonde tune");
    char *overview = tuning_overview(tuning);
    doc_paragraph(&document, "%s", overview);
    free(overview);
    StringList paragraphs = tuning_conclusions(tuning);
    for (size_t i = 0; i < paragraphs.count; i++)
        doc_paragraph(&document, "%s", paragraphs.items[i]);
    string_list_free(&paragraphs);
    const Try *best = tuning_best(tuning, ALL_CASES);
    if (best) {
        char *line = tuning_define_line(tuning, best);
        doc_code(&document, line);
        free(line);
        write_progress(&document, tuning);
        write_ranking(&document, tuning);
        if (tuning->cases.count > 1)
            write_cases(&document, tuning);
        write_effects(&document, tuning);
    }
    write_failures(&document, tuning);
    return document_end(&document);
}
