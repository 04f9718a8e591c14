/* A report opens with each kernel's verdict and one ranking of all the fixes. Each kernel then has
 * a section with its charts, findings and hot lines. document.h escapes all the text. */
#include "agent/kernel_report/diagnosis_report.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/diagnose/phrases.h"
#include "agent/kernel_report/diagnosis_charts.h"
#include "runtime/base/memory.h"

static void write_evidence(Document *document, EvidenceList evidence) {
    if (evidence.count)
        doc_table(document, "`evidence|>value|unit");
    for (const Evidence *each = evidence.items; each < evidence.items + evidence.count; each++) {
        doc_cell(document, "%s", each->metric);
        doc_cell(document, "%s", figure_of(each->value).text);
        doc_cell(document, "%s", each->unit ? each->unit : "");
    }
}

static void write_finding(Document *document, const Finding *finding, size_t rank) {
    char *title = finding_title(finding);
    doc_heading(document, 3, "Finding %zu, %s", rank, title);
    free(title);
    doc_paragraph(document, "%s", finding->cause);
    for (size_t i = 0; i < finding->lines.count; i++) {
        const SourceLine *line = finding->lines.items[i].source;
        char *location = source_location(line);
        doc_item(document, "At", "%s: %s", location, line->text);
        free(location);
    }
    for (size_t i = 0; i < finding->fix_count; i++)
        doc_item(document, "Fix", "%s %s", finding->fixes[i].text, finding->fixes[i].rationale);
    write_evidence(document, finding->evidence);
}

static void write_hot_lines(Document *document, HotLines lines) {
    if (!lines.count)
        return;
    doc_heading(document, 3, "Hot lines");
    doc_table(document, ">stalls caused|>sampled here|where|`source|leading stall|finding");
    for (const HotLine *line = lines.items; line < lines.items + lines.count; line++) {
        char *location = source_location(line->source), *ids = id_list(&line->finding_ids);
        doc_cell(document, "%.1f%%", line->caused_pct);
        doc_cell(document, "%.1f%%", line->sampled_pct);
        doc_cell(document, "%s", location);
        doc_cell(document, "%s", line->source->text);
        doc_cell(document, "%s", line->source->stall ? line->source->stall : "");
        doc_cell(document, "%s", ids);
        free(ids);
        free(location);
    }
}

static void write_charts(Document *document, const Diagnosis *diagnosis) {
    bool is_page = document->markup == MARKUP_HTML;
    doc_raw(document, is_page ? "<div class=\"figures\">\n" : "");
    doc_chart(document, kernel_roofline_chart(&diagnosis->roofline));
    size_t count;
    Bar *bars = stall_bars(&diagnosis->facts, &count);
    doc_bars(document, "What its warps wait for", "of warp cycles (%)", bars, count);
    free(bars);
    if (is_page)
        doc_chart(document, kernel_timeline_chart(diagnosis));
    doc_raw(document, is_page ? "</div>\n" : "");
}

/* A page has the timeline among its charts, so only Markdown gets it in characters. */
static void write_timeline(Document *document, const Diagnosis *diagnosis) {
    if (!diagnosis->timeline.row_count)
        return;
    doc_paragraph(document, "%s", diagnosis->timeline.summary);
    if (document->markup == MARKUP_HTML)
        return;
    Text bars = {0};
    draw_timeline_bars(&bars, diagnosis, GLYPHS_UNICODE);
    doc_code(document, bars.data);
    text_free(&bars);
}

static void write_model_verdict(Document *document, const JudgeVerdict *verdict) {
    doc_heading(document, 3, "What the model %.80s says", verdict->model);
    doc_paragraph(document,
                  "The values that the model cites were checked against the report, but its prose "
                  "was not. %zu of its statements were dropped.",
                  verdict->dropped_count);
    for (size_t i = 0; i < verdict->bottleneck_count; i++) {
        const JudgedBottleneck *bottleneck = &verdict->bottlenecks[i];
        doc_paragraph(document, "%s (%s) %s", bottleneck->summary,
                      CATEGORY_NAMES[bottleneck->category], bottleneck->reasoning);
        for (size_t j = 0; j < bottleneck->cause_count; j++) {
            const JudgedCause *cause = &bottleneck->causes[j];
            doc_item(document, "Cause", "%s", cause->text);
            for (size_t k = 0; k < cause->fix_count; k++)
                doc_item(document, "Fix", "%s %s", cause->fixes[k].text, cause->fixes[k].rationale);
            write_evidence(document, cause->evidence);
        }
    }
}

static void write_kernel(Document *document, const ReportedKernels *reported, size_t index) {
    const KernelGroup *group = &reported->kernels->groups[index];
    const Diagnosis *diagnosis = &reported->diagnoses[index];
    char *name = one_line(group->name, REPORTED_NAME_BYTES);
    char *cost = group_cost_phrase(reported->kernels, group, diagnosis);
    char *unchecked = unchecked_id_list(diagnosis);
    doc_heading(document, 2, "Kernel %zu: %s", index + 1, name);
    doc_paragraph(document, "%s. %s", cost, diagnosis->reasoning);
    for (size_t i = 0; i < diagnosis->library.advice_count; i++) {
        Fix fix = diagnosis->library.advice[i].fix;
        doc_item(document, "For the caller", "%s %s", fix.text, fix.rationale);
    }
    write_charts(document, diagnosis);
    write_timeline(document, diagnosis);
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        write_finding(document, &diagnosis->findings[i], i + 1);
    write_hot_lines(document, diagnosis->hot_lines);
    if (diagnosis->verdict)
        write_model_verdict(document, diagnosis->verdict);
    if (*unchecked)
        doc_paragraph(document, "These rules were not checked, for lack of metrics: %s.",
                      unchecked);
    free(unchecked);
    free(cost);
    free(name);
}

void write_kernel_sections(Document *document, const ReportedKernels *reported) {
    for (size_t i = 0; i < reported->count; i++)
        write_kernel(document, reported, i);
}

typedef struct {
    size_t kernel; /* indexes the reported kernels */
    const Finding *finding;
    double gain_pct; /* of the time in all kernels; 0 if it is not known */
} RankedFix;

static int largest_gain_first(const void *left, const void *right) {
    const RankedFix *a = left, *b = right;
    if (a->gain_pct != b->gain_pct)
        return a->gain_pct > b->gain_pct ? -1 : 1;
    if (a->kernel != b->kernel)
        return a->kernel < b->kernel ? -1 : 1;
    return (a->finding > b->finding) - (a->finding < b->finding);
}

static void write_ranked_fix(Document *document, const RankedFix *fix) {
    const Finding *finding = fix->finding;
    char *location =
        finding->lines.count ? source_location(finding->lines.items[0].source) : copy_string("");
    if (fix->gain_pct > 0)
        doc_cell(document, "%g%%", round_significant(fix->gain_pct, 2));
    else
        doc_cell(document, "-");
    doc_cell(document, "%zu", fix->kernel + 1);
    doc_cell(document, "%s", finding->rule->id);
    doc_cell(document, "%s", location);
    doc_cell(document, "%s", finding->fix_count ? finding->fixes[0].text : "");
    free(location);
}

void write_fix_ranking(Document *document, const ReportedKernels *reported) {
    RankedFix *fixes = NULL;
    size_t count = 0;
    for (size_t i = 0; i < reported->count; i++) {
        const Diagnosis *diagnosis = &reported->diagnoses[i];
        double share_pct =
            kernel_groups_share_pct(reported->kernels, &reported->kernels->groups[i]);
        for (size_t j = 0; j < diagnosis->finding_count; j++) {
            const Finding *finding = &diagnosis->findings[j];
            double gain_pct = finding->saving_pct * share_pct / 100;
            if (finding->rule->kind == FINDING_BOTTLENECK)
                *PUSH(fixes, count) = (RankedFix){i, finding, isnan(gain_pct) ? 0 : gain_pct};
        }
    }
    if (!count)
        return;
    qsort(fixes, count, sizeof *fixes, largest_gain_first);
    doc_heading(document, 2, "Fixes, in order of expected gain");
    doc_paragraph(document, "Each gain is a percentage of the time in all kernels. The gains are "
                            "rough and overlap, so do not add them up.");
    doc_table(document, ">gain|>kernel|finding|where|fix");
    for (size_t i = 0; i < count; i++)
        write_ranked_fix(document, &fixes[i]);
    free(fixes);
}

void write_kernel_summaries(Document *document, const ReportedKernels *reported) {
    for (size_t i = 0; i < reported->count; i++) {
        char *brief = short_kernel_name(reported->kernels->groups[i].name);
        char *name = one_line(brief, REPORTED_NAME_BYTES);
        free(brief);
        doc_item(document, *name ? name : NULL, "%s", reported->diagnoses[i].summary);
        free(name);
    }
    if (reported->kernels->group_count > reported->count)
        doc_paragraph(document, "These are the costliest of %zu kernels.",
                      reported->kernels->group_count);
}

Document begin_kernel_document(Markup markup, const char *kind, const char *subject) {
    char *short_subject = one_line(subject, REPORTED_NAME_BYTES);
    char *title = format_string("%s of %s", kind, short_subject);
    Document document = document_begin(markup, title);
    free(title);
    free(short_subject);
    return document;
}

void reported_kernels_free(ReportedKernels *reported) {
    for (size_t i = 0; i < reported->count; i++)
        diagnosis_free(&reported->diagnoses[i]);
}

char *diagnosis_report(const char *subject, const KernelGroups *kernels, Markup markup) {
    ReportedKernels reported = {.kernels = kernels};
    for (size_t i = 0; i < kernels->group_count && i < MOST_REPORTED_KERNELS; i++)
        reported.diagnoses[reported.count++] =
            kernel_groups_diagnose(kernels, kernels->groups[i].typical);
    Document document = begin_kernel_document(markup, "Diagnosis", subject);
    doc_heading(&document, 2, "Verdict");
    write_kernel_summaries(&document, &reported);
    write_fix_ranking(&document, &reported);
    write_kernel_sections(&document, &reported);
    reported_kernels_free(&reported);
    return document_end(&document);
}
