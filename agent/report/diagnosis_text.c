#include "agent/report/diagnosis_text.h"

#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/diagnose/phrases.h"
#include "agent/report/chart_text.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum {
    KERNELS_IN_FULL = 5,
    KERNELS_LISTED = 40,
    ADVICE_SHOWN = 3,
    LINES_SHOWN = 5,
    NAME_WIDTH = 79,
    SOURCE_BYTES = 200
};

static void print_name(FILE *stream, const char *lead, const char *name) {
    char *line = one_line(name, NAME_WIDTH - strlen(lead));
    print_plain(stream, "%s%s\n", lead, line);
    free(line);
}

/* The access to blame is as often at the end of a line as at its start. */
static void print_source_line(FILE *stream, const char *lead, const char *text) {
    char *line = one_line(text, SOURCE_BYTES);
    print_wrapped(stream, lead, line);
    free(line);
}

static void print_evidence_and_fixes(FILE *stream, json_t *finding) {
    json_t *evidence = json_object_get(finding, "evidence"),
           *fixes = json_object_get(finding, "fixes");
    for (size_t i = 0; i < json_array_size(evidence); i++) {
        json_t *entry = json_array_get(evidence, i);
        const char *unit = string_in(entry, "unit") ? string_in(entry, "unit") : "";
        double value = number_in(entry, "value");
        /* Not wrapped, so that a long name can be copied. */
        print_plain(stream, "       %s = %.*f%s%s\n", string_in(entry, "metric"),
                    value == floor(value) ? 0 : 2, value, *unit ? " " : "", unit);
    }
    for (size_t i = 0; i < json_array_size(fixes); i++)
        say(stream, "     Fix: ", "%s %s", string_in(json_array_get(fixes, i), "fix"),
            string_in(json_array_get(fixes, i), "rationale"));
}

void join_ids(json_t *list, Text *text) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        text_join(text, ", ", "%s",
                  json_is_string(entry) ? json_string_value(entry) : string_in(entry, "id"));
    }
}

static void print_finding(FILE *stream, json_t *finding, size_t rank) {
    json_t *lines = json_object_get(finding, "lines");
    Text title = {0};
    text_add(&title, "%s", string_in(finding, "id"));
    describe_saving(finding, &title);
    fprintf(stream, "\n  %zu. %s\n", rank, title.data);
    say(stream, "     ", "%s", string_in(finding, "cause"));
    for (size_t i = 0; i < json_array_size(lines); i++) {
        char *place = place_of(json_array_get(lines, i));
        char *shown = format_string("%s: %s", place, string_in(json_array_get(lines, i), "text"));
        print_source_line(stream, i ? "        " : "     At ", shown);
        free(shown);
        free(place);
    }
    print_evidence_and_fixes(stream, finding);
    text_free(&title);
}

static void print_hot_lines(FILE *stream, json_t *lines) {
    for (size_t i = 0; i < json_array_size(lines) && i < LINES_SHOWN; i++) {
        json_t *line = json_array_get(lines, i);
        Text ids = {0};
        join_ids(json_object_get(line, "findings"), &ids);
        char *place = place_of(line);
        const char *stall = string_in(line, "stall") ? string_in(line, "stall") : "-";
        bool fills_queue = number_in(line, "caused_pct") > 2 * number_in(line, "share_pct");
        char *shown =
            format_string("%5.1f%% %s, %s%s%s%s", number_in(line, "caused_pct"), place,
                          fills_queue ? "filling a queue" : "stalled on ", fills_queue ? "" : stall,
                          ids.length ? "; see " : "", text_string(&ids));
        fputs(i ? "" : "\n  Hot lines:\n", stream);
        print_name(stream, "  ", shown);
        print_source_line(stream, "         ", string_in(line, "text"));
        free(shown);
        free(place);
        text_free(&ids);
    }
    json_t *first = json_array_get(lines, 0);
    if (fabs(number_in(first, "caused_pct") - number_in(first, "share_pct")) >= 0.5)
        say(stream, "  ",
            "A wait in a queue counts for the line that fills the queue. ncu sampled %.1f%% on the "
            "first line itself.",
            number_in(first, "share_pct"));
}

Chart kernel_roofline_chart(json_t *diagnosis) {
    json_t *roofline = json_object_get(diagnosis, "roofline");
    double flops = number_in(roofline, "flops_per_s"),
           bytes = number_in(roofline, "dram_bytes_per_s");
    /* A kernel that does no arithmetic has no place on it. */
    return chart_roofline(flops > 0 && bytes >= 0 ? number_in(roofline, "memory_roof_bytes_per_s")
                                                  : (double)NAN,
                          number_in(roofline, "compute_roof_flops_per_s"),
                          string_or_empty(roofline, "precision"), flops / bytes, flops);
}

static void print_timeline(FILE *stream, json_t *diagnosis) {
    json_t *timeline = json_object_get(diagnosis, "timeline");
    if (!json_is_object(timeline))
        return;
    Text plot = {0};
    plot_timeline(&plot, timeline, number_in(diagnosis, "duration_ns"), terminal_glyphs());
    fprintf(stream, "\n%s", plot.data);
    print_wrapped(stream, "  ", string_in(timeline, "summary"));
    text_free(&plot);
}

/* Those of ncu's rules that promise most, each by its first sentence. */
static void print_advice(FILE *stream, json_t *advice) {
    json_t *left = json_copy(advice);
    for (size_t shown = 0; shown < ADVICE_SHOWN; shown++) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < json_array_size(left); i++)
            if (number_in(json_array_get(left, i), "est_speedup_pct") >
                fmax(0, number_in(json_array_get(left, best), "est_speedup_pct")))
                best = i;
        json_t *entry = json_array_get(left, best);
        if (!entry)
            break;
        const char *text = string_in(entry, "text"), *stop = strstr(text, ". ");
        fputs(shown ? "" : "\n  ncu's own rules:\n", stream);
        say(stream, "     ", "Est. %sSpeedup %.3g%%: %.*s",
            json_is_true(json_object_get(entry, "local")) ? "Local " : "",
            number_in(entry, "est_speedup_pct"), stop ? (int)(stop - text) + 1 : 300, text);
        json_array_remove(left, best);
    }
    json_decref(left);
}

static void print_verdict(FILE *stream, json_t *verdict) {
    json_t *bottlenecks = json_object_get(verdict, "bottlenecks"),
           *dropped = json_object_get(verdict, "dropped");
    for (size_t i = 0; i < json_array_size(bottlenecks); i++) {
        json_t *bottleneck = json_array_get(bottlenecks, i),
               *causes = json_object_get(bottleneck, "causes");
        fputs("\n", stream);
        say(stream, "  ", "The model %.60s says (%s): %s %s", string_in(verdict, "model"),
            string_in(bottleneck, "category"), string_in(bottleneck, "summary"),
            string_in(bottleneck, "reasoning"));
        for (size_t j = 0; j < json_array_size(causes); j++) {
            say(stream, "     Cause: ", "%s", string_in(json_array_get(causes, j), "cause"));
            print_evidence_and_fixes(stream, json_array_get(causes, j));
        }
    }
    for (size_t i = 0; i < json_array_size(dropped); i++)
        say(stream, "  ", "A claim of the model's was dropped: %s.",
            string_in(json_array_get(dropped, i), "why"));
}

static void print_ids(FILE *stream, const char *label, json_t *list) {
    Text ids = {0};
    join_ids(list, &ids);
    if (ids.length)
        print_wrapped(stream, label, ids.data);
    text_free(&ids);
}

void diagnosis_print(FILE *stream, json_t *diagnosis, json_t *verdict) {
    json_t *findings = json_object_get(diagnosis, "findings"),
           *unchecked = json_object_get(diagnosis, "not_checked");
    if (*string_in(diagnosis, "reasoning"))
        print_wrapped(stream, "  ", string_in(diagnosis, "reasoning"));
    if (!json_array_size(findings))
        print_wrapped(stream, "  ", string_in(diagnosis, "summary"));
    for (size_t i = 0; i < json_array_size(findings); i++)
        print_finding(stream, json_array_get(findings, i), i + 1);
    print_hot_lines(stream, json_object_get(diagnosis, "hot_lines"));
    print_chart(stream, kernel_roofline_chart(diagnosis));
    print_timeline(stream, diagnosis);
    print_advice(stream, json_object_get(diagnosis, "ncu_rules"));
    print_verdict(stream, verdict);
    fputs(json_array_size(unchecked) ? "\n" : "", stream);
    print_ids(stream, "  Not checked: ", unchecked);
}

void describe_cost(const KernelGroups *study, const KernelGroup *group, json_t *diagnosis,
                   Text *line) {
    text_add(line, "%.0f launch%s", group->launches, group->launches == 1 ? "" : "es");
    if (!isnan(group->total_ns))
        text_add(line, ", %s (%.3g%% of the time)", time_of(group->total_ns).text,
                 study_share_pct(study, group));
    if (group->launches > 1 && !isnan(group->total_ns))
        text_add(line, "; %s one takes %s",
                 group->typical->invocations > 1 ? "the average" : "a typical",
                 time_of(number_in(diagnosis, "duration_ns")).text);
    const char *category = string_in(diagnosis, "category");
    if (category)
        text_add(line, strings_equal(category, "underutilized") ? "; %s" : "; %s is busiest",
                 category);
}

static void print_heading(FILE *stream, const KernelGroups *study, const KernelGroup *group,
                          json_t *diagnosis) {
    Text line = {0};
    describe_cost(study, group, diagnosis, &line);
    print_name(stream, "", group->name);
    print_wrapped(stream, "  ", line.data);
    text_free(&line);
}

void study_print(FILE *stream, const KernelGroups *study, json_t *verdicts) {
    bool any_unchecked = false;
    for (size_t i = 0; i < study->group_count && i < KERNELS_LISTED; i++) {
        json_t *diagnosis = study_diagnose(study, study->groups[i].typical);
        fputs(i ? "\n" : "", stream);
        print_heading(stream, study, &study->groups[i], diagnosis);
        if (i < KERNELS_IN_FULL)
            diagnosis_print(stream, diagnosis, json_array_get(verdicts, i));
        else
            print_wrapped(stream, "  ", string_in(diagnosis, "summary"));
        any_unchecked = any_unchecked || json_array_size(json_object_get(diagnosis, "not_checked"));
        json_decref(diagnosis);
    }
    if (study->group_count > KERNELS_IN_FULL)
        fprintf(stream, "\nThere are %zu kernels. --kernel REGEX shows any of them in full.\n",
                study->group_count);
    if (any_unchecked)
        fputs("\nTo collect what the unchecked rules lack:\n  ncu --clock-control none --set full "
              "-o report PROGRAM\nGive sonde that .ncu-rep, or its --page raw: the details page "
              "leaves out\nmany metrics, and the cause may be among those.\n",
              stream);
}

static void print_pair(FILE *stream, json_t *pair) {
    json_t *before = json_object_get(pair, "before"), *after = json_object_get(pair, "after"),
           *moved = json_object_get(pair, "metrics");
    double speedup = number_in(pair, "speedup");
    print_name(stream, "", string_in(before, "kernel"));
    if (!strings_equal(string_in(pair, "paired_by"), "name")) {
        print_name(stream, "  is now ", string_in(after, "kernel"));
        say(stream, "  ", "(paired by %s)", string_in(pair, "paired_by"));
    }
    if (isnan(speedup))
        say(stream, "  ", "A duration is missing, so the speed-up is not known.");
    else
        say(stream, "  ", "%s to %s a launch: %.3g times as %s",
            time_of(number_in(before, "total_ns") / number_in(before, "launches")).text,
            time_of(number_in(after, "total_ns") / number_in(after, "launches")).text,
            speedup >= 1 ? speedup : 1 / speedup, speedup >= 1 ? "fast" : "slow");
    if (number_in(before, "launches") != number_in(after, "launches"))
        say(stream, "  ", "Launches: %.0f before, and %.0f after", number_in(before, "launches"),
            number_in(after, "launches"));
    print_ids(stream, "  Fixed: ", json_object_get(pair, "fixed"));
    print_ids(stream, "  New: ", json_object_get(pair, "new"));
    print_ids(stream, "  Remaining: ", json_object_get(pair, "remaining"));
    print_ids(stream, "  Checked in only one: ", json_object_get(pair, "not_comparable"));
    for (size_t i = 0; i < json_array_size(moved); i++) {
        json_t *entry = json_array_get(moved, i);
        fprintf(stream, "    %-34s %10.4g to %10.4g %s\n", string_in(entry, "metric"),
                number_in(entry, "before"), number_in(entry, "after"), string_in(entry, "unit"));
    }
    say(stream, "  Now: ", "%s", string_in(after, "summary"));
    fputs("\n", stream);
}

void diff_print(FILE *stream, json_t *diff) {
    json_t *pairs = json_object_get(diff, "pairs"), *gate = json_object_get(diff, "gate"),
           *failures = json_object_get(gate, "failures");
    for (size_t i = 0; i < json_array_size(pairs); i++)
        print_pair(stream, json_array_get(pairs, i));
    for (size_t i = 0; string_at(json_object_get(diff, "only_before"), i); i++)
        print_name(stream, "Only before: ", string_at(json_object_get(diff, "only_before"), i));
    for (size_t i = 0; string_at(json_object_get(diff, "only_after"), i); i++)
        print_name(stream, "Only after: ", string_at(json_object_get(diff, "only_after"), i));
    if (gate)
        fprintf(stream, "The gate of %g%% %s.\n", number_in(gate, "limit_pct"),
                json_array_size(failures) ? "fails" : "passes");
    for (size_t i = 0; i < json_array_size(failures); i++)
        say(stream, "  ", "%.50s: %s", string_in(json_array_get(failures, i), "kernel"),
            string_in(json_array_get(failures, i), "why"));
}
