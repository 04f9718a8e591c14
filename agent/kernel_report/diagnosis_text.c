/* A table of the kernels comes first. Each kernel then has its floor and its findings, since they
 * are the answer. The figures and charts behind them are printed only on request. Names and source
 * lines come from the user's report, so they go through print_plain. */
#include "agent/kernel_report/diagnosis_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/diagnose/phrases.h"
#include "agent/kernel_report/diagnosis_charts.h"
#include "agent/kernel_report/kernel_table.h"
#include "runtime/base/memory.h"

enum {
    KERNELS_IN_FULL = 5,
    KERNELS_LISTED = 40,
    ADVICE_SHOWN = 3,
    HOT_LINES_SHOWN = 5,
    LINE_WIDTH = 79,
    FIGURE_COLUMN_WIDTH = 39,
    SOURCE_BYTES = 200,
    ADVICE_BYTES = 300,
};

/* Prints one line, with the text cut short if it does not fit. */
static void print_cut(FILE *stream, const char *lead, const char *text) {
    char *line = one_line(text, LINE_WIDTH - strlen(lead));
    print_plain(stream, "%s%s\n", lead, line);
    free(line);
}

void print_kernel_name(FILE *stream, const char *name) {
    LibraryKernel known = library_kernel_of(name);
    if (known.operation)
        say(stream, "", "%s: %.200s", known.library, known.operation);
    print_cut(stream, known.operation ? "  " : "", name);
    library_kernel_free(&known);
}

/* Source code is wrapped and not cut, because the slow access may be at the end of the line. */
static void print_source(FILE *stream, const char *lead, const char *text) {
    char *line = one_line(text, SOURCE_BYTES);
    print_wrapped(stream, lead, line);
    free(line);
}

/* The metric is the last column, and is not wrapped, so that a long name can be copied. */
static void print_evidence(FILE *stream, EvidenceList evidence) {
    for (const Evidence *each = evidence.items; each < evidence.items + evidence.count; each++) {
        int decimals = each->value == floor(each->value) ? 0 : 2;
        print_plain(stream, "     %12.*f %-10s %s\n", decimals, each->value,
                    each->unit ? each->unit : "", each->metric);
    }
}

static void print_fix(FILE *stream, const char *text, const char *rationale) {
    say(stream, "     Fix: ", "%s %s", text, rationale);
}

static void print_blamed_lines(FILE *stream, const Finding *finding) {
    for (size_t i = 0; i < finding->lines.count; i++) {
        const SourceLine *line = finding->lines.items[i].source;
        char *location = source_location(line);
        char *shown = format_string("%s: %s", location, line->text);
        print_source(stream, i ? "        " : "     At ", shown);
        free(shown);
        free(location);
    }
}

void print_lines_of_findings(FILE *stream, const Diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        if (diagnosis->findings[i].lines.count)
            fprintf(stream, "  %zu. %s\n", i + 1, diagnosis->findings[i].rule->id);
        print_blamed_lines(stream, &diagnosis->findings[i]);
    }
}

static void print_finding(FILE *stream, const Finding *finding, size_t rank) {
    char *title = finding_title(finding);
    fprintf(stream, "\n  %zu. %s\n", rank, title);
    free(title);
    print_wrapped(stream, "     ", finding->cause);
    print_blamed_lines(stream, finding);
    print_evidence(stream, finding->evidence);
    for (size_t i = 0; i < finding->fix_count; i++)
        print_fix(stream, finding->fixes[i].text, finding->fixes[i].rationale);
}

void print_findings(FILE *stream, const Diagnosis *diagnosis) {
    Text floor = {0};
    floor_describe(diagnosis->floor, diagnosis->duration_ns, &floor);
    if (!diagnosis->finding_count)
        print_wrapped(stream, "  ", diagnosis->summary);
    else if (floor.length)
        print_wrapped(stream, "  ", floor.data);
    text_free(&floor);
    for (size_t i = 0; i < diagnosis->library.advice_count; i++) {
        Fix fix = diagnosis->library.advice[i].fix;
        fputs("\n", stream);
        say(stream, "  Advice: ", "%s %s", fix.text, fix.rationale);
    }
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        print_finding(stream, &diagnosis->findings[i], i + 1);
}

static void print_hot_line(FILE *stream, const HotLine *line) {
    char *location = source_location(line->source), *ids = id_list(&line->finding_ids);
    Text heading = {0};
    text_add(&heading, "%5.1f%% %s, ", line->caused_pct, location);
    if (line->caused_pct > 2 * line->sampled_pct)
        text_add(&heading, "filling a queue");
    else
        text_add(&heading, "stalled on %s", line->source->stall ? line->source->stall : "-");
    if (*ids)
        text_add(&heading, "; see %s", ids);
    print_cut(stream, "  ", heading.data);
    print_source(stream, "         ", line->source->text);
    text_free(&heading);
    free(ids);
    free(location);
}

static void print_hot_lines(FILE *stream, HotLines lines) {
    if (!lines.count)
        return;
    fputs("\n  Hot lines:\n", stream);
    for (size_t i = 0; i < lines.count && i < HOT_LINES_SHOWN; i++)
        print_hot_line(stream, &lines.items[i]);
    if (fabs(lines.items[0].caused_pct - lines.items[0].sampled_pct) >= 0.5)
        say(stream, "  ",
            "Time spent waiting in a full queue is counted for the lines that fill the queue. ncu "
            "took %.1f%% of its samples on the first line itself.",
            lines.items[0].sampled_pct);
}

/* Prints the known figures in two columns. */
static void print_figures(FILE *stream, const Facts *facts) {
    ShownFacts figures = facts->ruleset->figures;
    size_t shown = 0;
    int column = 0;
    for (const ShownFact *figure = figures.items; figure < figures.items + figures.count;
         figure++) {
        double value = facts->values[figure->slot];
        if (isnan(value))
            continue;
        if (!shown)
            fputs("\n  Figures (a throughput is a percentage of its peak):", stream);
        if (shown++ % 2 == 0)
            fputs("\n", stream);
        else
            fprintf(stream, "%*s", FIGURE_COLUMN_WIDTH - column, "");
        column = fprintf(stream, "    %-25s %8.1f%s", figure->title, value, figure->unit);
    }
    if (shown)
        fputs("\n", stream);
}

static void print_rate(FILE *stream, const char *title, double rate, Ceiling ceiling,
                       const char *unit) {
    fprintf(stream, "    %-12s %9.9g %-7s ", title, round_significant(rate / 1e9, 4), unit);
    if (ceiling.source == CEILING_UNKNOWN)
        fputs(" the ceiling is unknown; see --ceilings\n", stream);
    else
        fprintf(stream, " of %9.9g %-7s (%s)\n", round_significant(ceiling.value / 1e9, 4), unit,
                ceiling_source_phrase(ceiling.source));
}

static void print_roofline(FILE *stream, const Roofline *roofline) {
    if (!roofline->precision)
        return;
    fputs("\n  Roofline:\n", stream);
    print_rate(stream, roofline->precision->name, roofline->flops, roofline->compute, "GFLOP/s");
    print_rate(stream, "DRAM", roofline->dram_bytes, roofline->memory, "GB/s");
    if (isfinite(roofline->intensity))
        fprintf(stream, "    %-12s %9.9g FLOP/byte\n", "Intensity",
                round_significant(roofline->intensity, 3));
    if (roofline->bound != BOUND_UNKNOWN)
        fprintf(stream, "    The %s ceiling applies, and the kernel reaches %.3g%% of it.\n",
                roofline->bound == BOUND_BY_MEMORY ? "DRAM" : "arithmetic", roofline->reached_pct);
    print_chart(stream, kernel_roofline_chart(roofline));
}

static void print_timeline(FILE *stream, const Diagnosis *diagnosis) {
    if (!diagnosis->timeline.row_count)
        return;
    Text bars = {0};
    draw_timeline_bars(&bars, diagnosis, terminal_glyphs());
    fprintf(stream, "\n%s", bars.data);
    print_wrapped(stream, "  ", diagnosis->timeline.summary);
    text_free(&bars);
}

/* Returns the advice with the highest estimate that is not yet shown, or NULL. */
static const NcuAdvice *best_advice(const KernelLaunch *launch, const bool is_shown[]) {
    const NcuAdvice *best = NULL;
    for (size_t i = 0; i < launch->advice_count; i++)
        if (!is_shown[i] && launch->advice[i].speedup_pct > (best ? best->speedup_pct : 0))
            best = &launch->advice[i];
    return best;
}

/* Prints the first sentence of those of ncu's own rules that promise the most. */
static void print_advice(FILE *stream, const KernelLaunch *launch) {
    bool *is_shown = allocate(launch->advice_count, sizeof *is_shown);
    for (size_t shown = 0; shown < ADVICE_SHOWN; shown++) {
        const NcuAdvice *advice = best_advice(launch, is_shown);
        if (!advice)
            break;
        is_shown[advice - launch->advice] = true;
        if (!shown)
            fputs("\n  ncu's own rules:\n", stream);
        const char *stop = strstr(advice->text, ". ");
        int length = stop ? (int)(stop - advice->text) + 1 : ADVICE_BYTES;
        say(stream, "     ", "Est. %sSpeedup %.3g%%: %.*s", advice->is_local ? "Local " : "",
            advice->speedup_pct, length, advice->text);
    }
    free(is_shown);
}

void print_model_verdict(FILE *stream, const JudgeVerdict *verdict) {
    if (!verdict)
        return;
    for (size_t i = 0; i < verdict->bottleneck_count; i++) {
        const JudgedBottleneck *bottleneck = &verdict->bottlenecks[i];
        fputs("\n", stream);
        say(stream, "  ", "The model %.60s says (%s): %s %s", verdict->model,
            CATEGORY_NAMES[bottleneck->category], bottleneck->summary, bottleneck->reasoning);
        for (size_t j = 0; j < bottleneck->cause_count; j++) {
            const JudgedCause *cause = &bottleneck->causes[j];
            say(stream, "     Cause: ", "%s", cause->text);
            print_evidence(stream, cause->evidence);
            for (size_t k = 0; k < cause->fix_count; k++)
                print_fix(stream, cause->fixes[k].text, cause->fixes[k].rationale);
        }
    }
    for (size_t i = 0; i < verdict->dropped_count; i++)
        say(stream, "  ", "One of the model's statements was dropped: %s.",
            verdict->dropped[i].reason);
}

void print_diagnosis_details(FILE *stream, const Diagnosis *diagnosis, Verbosity verbosity) {
    print_hot_lines(stream, diagnosis->hot_lines);
    if (verbosity == VERBOSE) {
        print_figures(stream, &diagnosis->facts);
        print_roofline(stream, &diagnosis->roofline);
        print_timeline(stream, diagnosis);
        print_advice(stream, diagnosis->launch);
    }
    print_model_verdict(stream, diagnosis->verdict);
    if (diagnosis->unchecked_count) {
        char *ids = unchecked_id_list(diagnosis);
        fputs("\n", stream);
        print_wrapped(stream, "  Not checked: ", ids);
        free(ids);
    }
}

void print_group_rows(FILE *stream, const KernelGroups *kernels) {
    print_kernel_table_heading(stream);
    for (size_t i = 0; i < kernels->group_count && i < KERNELS_LISTED; i++) {
        const KernelGroup *group = &kernels->groups[i];
        Diagnosis diagnosis = kernel_groups_diagnose(kernels, group->typical);
        print_kernel_row(stream, (KernelRow){.kernel = group->name,
                                             .launches = group->launches,
                                             .share_pct = kernel_groups_share_pct(kernels, group),
                                             .launch_ns = diagnosis.duration_ns,
                                             .diagnosis = &diagnosis});
        diagnosis_free(&diagnosis);
    }
}

void print_group_findings(FILE *stream, const KernelGroups *kernels, Verbosity verbosity) {
    bool any_unchecked = false;
    for (size_t i = 0; i < kernels->group_count && i < KERNELS_IN_FULL; i++) {
        const KernelGroup *group = &kernels->groups[i];
        Diagnosis diagnosis = kernel_groups_diagnose(kernels, group->typical);
        fputs("\n", stream);
        print_kernel_name(stream, group->name);
        char *cost = group_cost_phrase(kernels, group, &diagnosis);
        print_wrapped(stream, "  ", cost);
        free(cost);
        print_findings(stream, &diagnosis);
        print_diagnosis_details(stream, &diagnosis, verbosity);
        any_unchecked = any_unchecked || diagnosis.unchecked_count;
        diagnosis_free(&diagnosis);
    }
    if (kernels->group_count > KERNELS_IN_FULL)
        fprintf(stream, "\nThere are %zu kernels. --kernel REGEX shows any of them in full.\n",
                kernels->group_count);
    if (any_unchecked)
        fputs("\nSome rules were not checked, because the report lacks their metrics. To collect\n"
              "them all, run:\n  ncu --clock-control none --set full -o report PROGRAM\n"
              "Then give sonde that .ncu-rep file, or its --page raw. The details page leaves\n"
              "out many metrics, and the cause may be among those.\n",
              stream);
}

static void print_ids(FILE *stream, const char *label, const StringList *ids) {
    char *list = id_list(ids);
    if (*list)
        print_wrapped(stream, label, list);
    free(list);
}

static void print_time_change(FILE *stream, const KernelPair *pair) {
    const KernelGroup *before = pair->before.group, *after = pair->after.group;
    bool is_faster = pair->speedup >= 1;
    if (!isfinite(pair->speedup))
        say(stream, "  ", "A duration is missing, so the speed-up is not known.");
    else
        say(stream, "  ", "A launch goes from %s to %s: %.3g times as %s",
            time_of(before->total_ns / before->launches).text,
            time_of(after->total_ns / after->launches).text,
            is_faster ? pair->speedup : 1 / pair->speedup, is_faster ? "fast" : "slow");
    if (before->launches != after->launches)
        say(stream, "  ", "Launches: %.0f before, and %.0f after", before->launches,
            after->launches);
}

static void print_pair(FILE *stream, const KernelPair *pair) {
    print_kernel_name(stream, pair->before.group->name);
    if (pair->paired_by != PAIRED_BY_NAME) {
        print_cut(stream, "  is now ", pair->after.group->name);
        say(stream, "  ", "(paired by %s)", paired_by_phrase(pair->paired_by));
    }
    print_time_change(stream, pair);
    print_ids(stream, "  Fixed: ", &pair->fixed);
    print_ids(stream, "  New: ", &pair->introduced);
    print_ids(stream, "  Remaining: ", &pair->remaining);
    print_ids(stream, "  Checked in only one report: ", &pair->not_comparable);
    for (size_t i = 0; i < pair->change_count; i++) {
        const MetricChange *change = &pair->changes[i];
        fprintf(stream, "    %-34s %10.4g to %10.4g %s\n", change->fact->title, change->before,
                change->after, change->fact->unit);
    }
    print_wrapped(stream, "  Now: ", pair->after.summary);
    fputs("\n", stream);
}

void print_diff(FILE *stream, const Diff *diff) {
    for (size_t i = 0; i < diff->pair_count; i++)
        print_pair(stream, &diff->pairs[i]);
    for (size_t i = 0; i < diff->only_before.count; i++)
        print_cut(stream, "Only before: ", diff->only_before.items[i]);
    for (size_t i = 0; i < diff->only_after.count; i++)
        print_cut(stream, "Only after: ", diff->only_after.items[i]);
    if (!isnan(diff->gate_pct))
        fprintf(stream, "The check for --fail-if-slower %g%% %s.\n", diff->gate_pct,
                diff->failure_count ? "fails" : "passes");
    for (size_t i = 0; i < diff->failure_count; i++) {
        char *why = gate_failure_phrase(&diff->failures[i]);
        say(stream, "  ", "%.50s: %s", diff->failures[i].kernel, why);
        free(why);
    }
}
