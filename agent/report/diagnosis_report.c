#include "agent/report/diagnosis_report.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/diagnose/phrases.h"
#include "agent/report/chart_svg.h"
#include "agent/report/chart_text.h"
#include "agent/report/diagnosis_text.h"
#include "runtime/base/memory.h"

enum { KERNELS_IN_FULL = 8, KERNELS_LISTED = 20, NAME_BYTES = 100 };

json_t *diagnosed_launch(const Diagnosed *diagnosed, const KernelLaunch *launch) {
    json_t *diagnosis = study_diagnose_with(diagnosed->study, launch, diagnosed->verdicts),
           *timing = member(diagnosed->profile, "timing");
    if (!json_is_false(member(diagnosed->profile, "counters")))
        return diagnosis;
    json_object_set(diagnosis, "roofline", json_object_get(timing, "roofline"));
    json_object_set(diagnosis, "reasoning", json_object_get(timing, "summary"));
    if (!json_array_size(member(diagnosis, "findings")))
        put_string(diagnosis, "summary",
                   "Without counters, the cause of its time cannot be named.");
    return diagnosis;
}

static void write_evidence(Document *document, json_t *finding) {
    json_t *evidence = member(finding, "evidence");
    if (json_array_size(evidence))
        doc_table(document, "`evidence|>value|unit");
    for (size_t i = 0; i < json_array_size(evidence); i++) {
        json_t *entry = json_array_get(evidence, i);
        doc_cell(document, "%s", string_or_empty(entry, "metric"));
        doc_cell(document, "%s", figure_of(number_in(entry, "value")).text);
        doc_cell(document, "%s", string_or_empty(entry, "unit"));
    }
}

static void write_fixes(Document *document, json_t *finding) {
    json_t *fixes = member(finding, "fixes"), *lines = member(finding, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        char *place = place_of(json_array_get(lines, i));
        doc_item(document, "At", "%s: %s", place,
                 string_or_empty(json_array_get(lines, i), "text"));
        free(place);
    }
    for (size_t i = 0; i < json_array_size(fixes); i++)
        doc_item(document, "Fix", "%s %s", string_or_empty(json_array_get(fixes, i), "fix"),
                 string_or_empty(json_array_get(fixes, i), "rationale"));
}

static void write_findings(Document *document, json_t *diagnosis) {
    json_t *findings = member(diagnosis, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        Text title = {0};
        text_add(&title, "%s", string_or_empty(finding, "id"));
        describe_saving(finding, &title);
        doc_heading(document, 3, "Finding %zu, %s", i + 1, title.data);
        doc_paragraph(document, "%s", string_or_empty(finding, "cause"));
        write_fixes(document, finding);
        write_evidence(document, finding);
        text_free(&title);
    }
}

static void write_hot_lines(Document *document, json_t *lines) {
    if (!json_array_size(lines))
        return;
    doc_heading(document, 3, "Hot lines");
    doc_table(document, ">stalls caused|>sampled here|where|`source|leading stall|finding");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *line = json_array_get(lines, i);
        char *place = place_of(line);
        Text ids = {0};
        join_ids(member(line, "findings"), &ids);
        doc_cell(document, "%.1f%%", number_in(line, "caused_pct"));
        doc_cell(document, "%.1f%%", number_in(line, "share_pct"));
        doc_cell(document, "%s", place);
        doc_cell(document, "%s", string_or_empty(line, "text"));
        doc_cell(document, "%s", string_or_empty(line, "stall"));
        doc_cell(document, "%s", text_string(&ids));
        text_free(&ids);
        free(place);
    }
}

static void write_timeline(Document *document, json_t *diagnosis) {
    json_t *timeline = member(diagnosis, "timeline");
    if (!timeline)
        return;
    doc_paragraph(document, "%s", string_or_empty(timeline, "summary"));
    if (document->markup == MARKUP_HTML)
        return;
    Text plot = {0};
    plot_timeline(&plot, timeline, number_in(diagnosis, "duration_ns"), GLYPHS_UNICODE);
    doc_code(document, plot.data);
    text_free(&plot);
}

static Chart timeline_chart(json_t *diagnosis) {
    double duration_us = number_in(diagnosis, "duration_ns") / 1e3;
    Chart chart = chart_new("Timeline", isnan(duration_us) ? "of the launch (%)" : "time (us)",
                            SCALE_LINEAR, "utilisation (%)", SCALE_LINEAR);
    double span = isnan(duration_us) ? 100 : duration_us;
    chart.x.low = chart.y.low = 0;
    chart.y.high = 100;
    const char *id;
    json_t *row, *tail = member(member(diagnosis, "timeline"), "tail");
    json_object_foreach(member(member(diagnosis, "timeline"), "rows"), id, row) {
        json_t *pct = member(row, "pct");
        chart_trace(&chart, STROKE_LINE, string_or_empty(row, "title"));
        for (size_t i = 0; i < json_array_size(pct); i++)
            chart_point(&chart, span * ((double)i + 0.5) / (double)json_array_size(pct),
                        json_number_value(json_array_get(pct, i)));
    }
    if (tail)
        chart_callout(&chart, span * (1 - number_in(tail, "share_pct") / 100), NAN,
                      copy_string("the tail begins"));
    return chart;
}

static int by_share(const void *left, const void *right) {
    const Bar *a = left, *b = right;
    return (a->pct < b->pct) - (a->pct > b->pct);
}

static void write_stalls(Document *document, const KernelGroups *study,
                         const KernelLaunch *launch) {
    json_t *reasons = member(study->ruleset->rules_json, "stalls"), *title;
    Facts facts = facts_of(study->ruleset, &study->report, launch);
    Bar *bars = allocate(json_object_size(reasons) + 1, sizeof *bars);
    size_t count = 0;
    double rest = 100;
    const char *name;
    json_object_foreach(reasons, name, title) {
        if ((bars[count].pct = fact(&facts, name)) >= 1) {
            snprintf(bars[count].label, sizeof bars->label, "%s", json_string_value(title));
            rest -= bars[count++].pct;
        }
    }
    qsort(bars, count, sizeof *bars, by_share);
    if (count && rest >= 1)
        bars[count++] = (Bar){.label = "issuing, or another reason", .pct = rest};
    for (size_t i = 0; i < count; i++)
        snprintf(bars[i].figure, sizeof bars->figure, "%.1f%%", bars[i].pct);
    doc_bars(document, "What its warps wait for", "of warp cycles (%)", bars, count);
    facts_free(&facts);
    free(bars);
}

static void write_figures(Document *document, const KernelGroups *study, size_t index,
                          json_t *diagnosis) {
    bool is_page = document->markup == MARKUP_HTML;
    doc_raw(document, is_page ? "<div class=\"figures\">\n" : "");
    doc_chart(document, kernel_roofline_chart(diagnosis));
    write_stalls(document, study, study->groups[index].typical);
    if (is_page)
        doc_chart(document, timeline_chart(diagnosis));
    doc_raw(document, is_page ? "</div>\n" : "");
}

static void write_judge(Document *document, json_t *verdict) {
    json_t *bottlenecks = member(verdict, "bottlenecks");
    if (verdict) {
        doc_heading(document, 3, "What the model %.80s says", string_or_empty(verdict, "model"));
        doc_paragraph(
            document,
            "The values that it cites were checked against the report, and its prose was not. "
            "%zu of its claims were dropped.",
            json_array_size(member(verdict, "dropped")));
    }
    for (size_t i = 0; i < json_array_size(bottlenecks); i++) {
        json_t *bottleneck = json_array_get(bottlenecks, i), *causes = member(bottleneck, "causes");
        doc_paragraph(document, "%s (%s) %s", string_or_empty(bottleneck, "summary"),
                      string_or_empty(bottleneck, "category"),
                      string_or_empty(bottleneck, "reasoning"));
        for (size_t j = 0; j < json_array_size(causes); j++) {
            doc_item(document, "Cause", "%s", string_or_empty(json_array_get(causes, j), "cause"));
            write_fixes(document, json_array_get(causes, j));
            write_evidence(document, json_array_get(causes, j));
        }
    }
}

static void write_kernel(Document *document, const KernelGroups *study, size_t index,
                         json_t *diagnosis) {
    const KernelGroup *group = &study->groups[index];
    char *name = one_line(group->name, NAME_BYTES);
    Text cost = {0}, unchecked = {0};
    describe_cost(study, group, diagnosis, &cost);
    join_ids(member(diagnosis, "not_checked"), &unchecked);
    doc_heading(document, 2, "Kernel %zu: %s", index + 1, name);
    doc_paragraph(document, "%s. %s", cost.data, string_or_empty(diagnosis, "reasoning"));
    write_figures(document, study, index, diagnosis);
    write_timeline(document, diagnosis);
    write_findings(document, diagnosis);
    write_hot_lines(document, member(diagnosis, "hot_lines"));
    write_judge(document, member(diagnosis, "judge"));
    if (unchecked.length)
        doc_paragraph(document, "Not checked, for lack of metrics: %s.", unchecked.data);
    text_free(&cost);
    text_free(&unchecked);
    free(name);
}

typedef struct {
    size_t kernel;
    json_t *finding;
    double gain_pct; /* of all the kernels' time; 0 if it is not known */
} Remedy;

static int by_gain(const void *left, const void *right) {
    const Remedy *a = left, *b = right;
    return a->gain_pct != b->gain_pct ? (a->gain_pct < b->gain_pct) - (a->gain_pct > b->gain_pct)
                                      : (a->kernel > b->kernel) - (a->kernel < b->kernel);
}

static void write_plan(Document *document, const KernelGroups *study, json_t *diagnoses) {
    Remedy *remedies = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(diagnoses); i++) {
        json_t *findings = member(json_array_get(diagnoses, i), "findings"), *finding;
        for (size_t j = 0; (finding = json_array_get(findings, j)); j++)
            if (strings_equal(string_in(finding, "kind"), "fault"))
                *PUSH(remedies, count) =
                    (Remedy){i, finding,
                             fmax(0, number_in(finding, "est_speedup_pct") *
                                         study_share_pct(study, &study->groups[i]) / 100)};
    }
    if (!count)
        return;
    qsort(remedies, count, sizeof *remedies, by_gain);
    doc_heading(document, 2, "Fixes, in order of expected gain");
    doc_paragraph(document, "Each gain is a share of all the kernels' time. They are rough and "
                            "overlap, so do not add them.");
    doc_table(document, ">gain|>kernel|finding|where|fix");
    for (const Remedy *remedy = remedies; remedy < remedies + count; remedy++) {
        json_t *line = json_array_get(member(remedy->finding, "lines"), 0);
        char *place = line ? place_of(line) : copy_string("");
        doc_cell(document, remedy->gain_pct > 0 ? "%g%%" : "-",
                 round_significant(remedy->gain_pct, 2));
        doc_cell(document, "%zu", remedy->kernel + 1);
        doc_cell(document, "%s", string_or_empty(remedy->finding, "id"));
        doc_cell(document, "%s", place);
        doc_cell(document, "%s",
                 string_or_empty(json_array_get(member(remedy->finding, "fixes"), 0), "fix"));
        free(place);
    }
    free(remedies);
}

static void write_change(Document *document, json_t *change) {
    static const char *const lists[][2] = {
        {"fixed", "Fixed"}, {"new", "New"}, {"remaining", "Remaining"}};
    json_t *pair = json_array_get(member(member(change, "diff"), "pairs"), 0),
           *moved = member(pair, "metrics");
    doc_heading(document, 2, "Against %.200s", string_or_empty(member(change, "timing"), "kernel"));
    doc_paragraph(document, "The old kernel: %s",
                  string_or_empty(member(change, "timing"), "summary"));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        Text ids = {0};
        join_ids(member(pair, lists[i][0]), &ids);
        if (ids.length)
            doc_item(document, lists[i][1], "%s", ids.data);
        text_free(&ids);
    }
    if (json_array_size(moved))
        doc_table(document, "metric|>old|>new|unit");
    for (size_t i = 0; i < json_array_size(moved); i++) {
        json_t *entry = json_array_get(moved, i);
        doc_cell(document, "%s", string_or_empty(entry, "metric"));
        doc_cell(document, "%.4g", number_in(entry, "before"));
        doc_cell(document, "%.4g", number_in(entry, "after"));
        doc_cell(document, "%s", string_or_empty(entry, "unit"));
    }
}

static void write_ranking(Document *document, json_t *kernels) {
    if (json_array_size(kernels) < 2)
        return;
    doc_heading(document, 2, "Where the time goes");
    doc_table(document, ">time|>launches|`kernel");
    for (size_t i = 0; i < json_array_size(kernels) && i < KERNELS_LISTED; i++) {
        json_t *kernel = json_array_get(kernels, i);
        char *name = one_line(string_or_empty(kernel, "kernel"), NAME_BYTES);
        doc_cell(document, "%s", time_of(number_in(kernel, "total_ns")).text);
        doc_cell(document, "%.0f", number_in(kernel, "launches"));
        doc_cell(document, "%s", name);
        free(name);
    }
}

static void write_method(Document *document, json_t *profile) {
    json_t *commands = member(profile, "ncu_commands");
    doc_heading(document, 2, "How this was collected");
    if (member(profile, "timing"))
        doc_paragraph(document,
                      "Times were taken outside ncu, between CUDA events, each from the same "
                      "contents and from %s caches.",
                      json_is_true(member(profile, "cold_caches")) ? "cold" : "warm");
    if (string_at(commands, 0))
        doc_paragraph(document,
                      "ncu replays a kernel from cold caches, and left the clocks alone:");
    for (size_t i = 0; string_at(commands, i); i++)
        doc_code(document, string_at(commands, i));
}

static void write_verdict(Document *document, const Diagnosed *diagnosed, json_t *diagnoses) {
    json_t *profile = diagnosed->profile;
    doc_heading(document, 2, "Verdict");
    doc_paragraph(document, "%s", string_or_empty(member(profile, "against"), "summary"));
    for (size_t i = 0; i < json_array_size(diagnoses); i++) {
        char *name = one_line(diagnosed->study->groups[i].name, NAME_BYTES);
        doc_item(document, *name ? name : NULL, "%s",
                 string_or_empty(json_array_get(diagnoses, i), "summary"));
        free(name);
    }
    if (diagnosed->study->group_count > KERNELS_IN_FULL)
        doc_paragraph(document, "These are the costliest of %zu kernels.",
                      diagnosed->study->group_count);
    if (json_is_true(member(profile, "counters")))
        doc_paragraph(document, "%s", string_or_empty(member(profile, "timing"), "summary"));
    doc_paragraph(document, "%s", string_or_empty(profile, "message"));
}

char *diagnosis_report(const Diagnosed *diagnosed, Markup markup) {
    const KernelGroups *study = diagnosed->study;
    char *subject = one_line(diagnosed->subject, NAME_BYTES);
    char *title = format_string("%s of %s", diagnosed->profile ? "Profile" : "Diagnosis", subject);
    Document document = document_begin(markup, title);
    json_t *diagnoses = json_array();
    for (size_t i = 0; i < study->group_count && i < KERNELS_IN_FULL; i++)
        json_array_append_new(diagnoses, diagnosed_launch(diagnosed, study->groups[i].typical));
    write_verdict(&document, diagnosed, diagnoses);
    write_plan(&document, study, diagnoses);
    if (member(diagnosed->profile, "against"))
        write_change(&document, member(diagnosed->profile, "against"));
    write_ranking(&document, member(diagnosed->profile, "kernels"));
    for (size_t i = 0; i < json_array_size(diagnoses); i++)
        write_kernel(&document, study, i, json_array_get(diagnoses, i));
    if (diagnosed->profile)
        write_method(&document, diagnosed->profile);
    json_decref(diagnoses);
    free(title);
    free(subject);
    return document_end(&document);
}
