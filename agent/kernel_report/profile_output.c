/* The diagnoses are shown as 'sonde diagnose' shows them. This adds what only a profile has: the
 * timing, the comparison with an older kernel, the program's other kernels, and ncu's commands. */
#include "agent/kernel_report/profile_output.h"

#include "agent/check/evaluation_text.h"
#include "agent/common/terminal.h"
#include "agent/diagnose/phrases.h"
#include "agent/kernel_report/diagnosis_charts.h"
#include "agent/kernel_report/diagnosis_report.h"
#include "agent/kernel_report/diagnosis_text.h"
#include "agent/kernel_report/kernel_table.h"
#include "agent/profile/further_advice.h"
#include "runtime/base/memory.h"

enum { UNPROFILED_PRINTED = 7, KERNELS_RANKED = 20 };

static void print_unprofiled_rows(FILE *stream, const Profile *profile) {
    const Capture *capture = &profile->capture;
    double all_ns = profile_total_ns(profile);
    size_t shown = 0;
    for (size_t i = 0; i < capture->kernel_count && shown < UNPROFILED_PRINTED; i++) {
        const KernelTotal *kernel = &capture->kernels[i];
        if (profile_has_counters_of(profile, kernel->name))
            continue;
        print_kernel_row(stream, (KernelRow){.kernel = kernel->name,
                                             .launches = kernel->launches,
                                             .share_pct = 100 * kernel->total_ns / all_ns,
                                             .launch_ns = kernel->total_ns / kernel->launches});
        shown++;
    }
    if (shown)
        fputs("--kernel REGEX or --top N chooses which kernels are profiled.\n", stream);
}

/* Returns the paragraphs of advice that are about no profiled kernel. */
static StringList program_advice(const Profile *profile) {
    const Capture *capture = &profile->capture;
    StringList paragraphs = {0};
    if (capture->has_idle_pct && capture->idle_pct > 50)
        string_list_add_format(
            &paragraphs,
            "The GPU runs no kernel for %.0f%% of the time, so faster kernels would gain little. "
            "Look at the host and at copies first: capture the step in a CUDA graph, fuse small "
            "operations, use a larger batch, and avoid waiting for results or data in between.",
            capture->idle_pct);
    FurtherAdvice further = further_advice_of(profile);
    for (size_t i = 0; i < further.count; i++) {
        const GroupAdvice *each = &further.items[i];
        char *name = short_kernel_name(each->costliest);
        string_list_add_format(
            &paragraphs, "Advice on %.0f%% of the time, in kernels such as %.60s: %s %s",
            each->share_pct, name, each->advice.fix.text, each->advice.fix.rationale);
        free(name);
    }
    free(further.items);
    return paragraphs;
}

static void print_program_advice(FILE *stream, const Profile *profile) {
    StringList paragraphs = program_advice(profile);
    for (size_t i = 0; i < paragraphs.count; i++) {
        fputs("\n", stream);
        print_wrapped(stream, "", paragraphs.items[i]);
    }
    string_list_free(&paragraphs);
}

void print_verdict(FILE *stream, const Evaluation *evaluation) {
    StringList paragraphs = evaluation_paragraphs(evaluation);
    for (size_t i = 0; i < paragraphs.count; i++) {
        fputs(i ? "\n" : "", stream);
        print_wrapped(stream, "", paragraphs.items[i]);
    }
    string_list_free(&paragraphs);
}

static void print_timing(FILE *stream, const Profile *profile) {
    char *timing = timing_summary(&profile->evaluation.timing);
    fputs("\n", stream);
    print_wrapped(stream, "  ", timing);
    free(timing);
}

static void print_kernel(FILE *stream, const Profile *profile, Verbosity verbosity) {
    if (profile->kernels.launch_count > 1) {
        print_group_rows(stream, &profile->kernels);
        print_group_findings(stream, &profile->kernels, verbosity);
        print_timing(stream, profile);
        return;
    }
    Diagnosis diagnosis = profile_diagnose(profile, profile->kernels.launches[0]);
    print_kernel_table_heading(stream);
    print_kernel_row(stream, (KernelRow){.kernel = diagnosis.launch->kernel,
                                         .launches = 1,
                                         .share_pct = 100,
                                         .launch_ns = diagnosis.duration_ns,
                                         .diagnosis = &diagnosis});
    fputs("\n", stream);
    print_kernel_name(stream, diagnosis.launch->kernel);
    print_findings(stream, &diagnosis);
    print_timing(stream, profile);
    if (profile_has_counters(profile)) {
        print_diagnosis_details(stream, &diagnosis, verbosity);
    } else {
        if (verbosity == VERBOSE)
            print_chart(stream, kernel_roofline_chart(&diagnosis.roofline));
        print_model_verdict(stream, diagnosis.verdict);
    }
    diagnosis_free(&diagnosis);
}

static void print_comparison(FILE *stream, const Profile *profile) {
    fputs("\n", stream);
    if (profile->has_diff) {
        fputs("By the counters:\n", stream);
        print_diff(stream, &profile->diff);
    }
    print_verdict(stream, &profile->evaluation);
}

void print_profile(FILE *stream, const Profile *profile, Verbosity verbosity) {
    if (profile->kind == PROFILE_OF_KERNEL) {
        print_kernel(stream, profile, verbosity);
        if (profile->evaluation.is_checked || profile->evaluation.check.warnings.count)
            print_comparison(stream, profile);
    } else if (profile_has_counters(profile)) {
        print_group_rows(stream, &profile->kernels);
        print_unprofiled_rows(stream, profile);
        print_program_advice(stream, profile);
        print_group_findings(stream, &profile->kernels, verbosity);
    }
}

char *first_findings_of(const Profile *profile) {
    Text ids = {0};
    for (size_t i = 0; i < profile->kernels.launch_count; i++) {
        Diagnosis diagnosis = profile_diagnose(profile, profile->kernels.launches[i]);
        text_add(&ids, "%s,", diagnosis.finding_count ? diagnosis.findings[0].rule->id : "");
        diagnosis_free(&diagnosis);
    }
    return text_take(&ids);
}

void print_what_ncu_adds(FILE *stream, const Profile *profile, const char *shown,
                         Verbosity verbosity) {
    char *now = first_findings_of(profile);
    bool have_changed = !strings_equal(now, shown);
    free(now);
    if (profile->has_new_ceilings) {
        char *work = timing_summary_of_declared_work(&profile->evaluation.timing);
        fputs("\n", stream);
        print_wrapped(stream, "  ", work);
        free(work);
    }
    if (have_changed)
        fputs("\nncu's further metrics change the findings:\n", stream);
    for (size_t i = 0; i < profile->kernels.group_count; i++) {
        Diagnosis diagnosis = profile_diagnose(profile, profile->kernels.groups[i].typical);
        if (have_changed || diagnosis.hot_lines.count) {
            fputs("\n", stream);
            print_kernel_name(stream, diagnosis.launch->kernel);
        }
        if (have_changed)
            print_findings(stream, &diagnosis);
        else
            print_lines_of_findings(stream, &diagnosis);
        if (profile->is_from_cupti)
            print_model_verdict(stream, diagnosis.verdict);
        else
            print_diagnosis_details(stream, &diagnosis, verbosity);
        diagnosis_free(&diagnosis);
    }
}

/* Frees the text. */
static void write_paragraph(Document *document, const char *lead, char *text) {
    doc_paragraph(document, "%s%s", lead, text);
    free(text);
}

static void write_verdict(Document *document, const Profile *profile,
                          const ReportedKernels *reported) {
    doc_heading(document, 2, "Verdict");
    StringList paragraphs = evaluation_paragraphs(&profile->evaluation);
    StringList advice = program_advice(profile);
    string_list_extend(&paragraphs, &advice);
    for (size_t i = 0; i < paragraphs.count; i++)
        doc_paragraph(document, "%s", paragraphs.items[i]);
    string_list_free(&advice);
    string_list_free(&paragraphs);
    write_kernel_summaries(document, reported);
    /* Without counters, the timing is the reasoning in the kernel's own section. */
    if (profile->kind == PROFILE_OF_KERNEL && profile_has_counters(profile))
        write_paragraph(document, "", timing_summary(&profile->evaluation.timing));
    doc_paragraph(document, "%s", text_string(&profile->capture.message));
}

static void write_ids(Document *document, const char *lead, const StringList *ids) {
    char *list = id_list(ids);
    if (*list)
        doc_item(document, lead, "%s", list);
    free(list);
}

static void write_comparison(Document *document, const Profile *profile) {
    const Timing *reference = &profile->evaluation.reference_timing;
    doc_heading(document, 2, "Against %.200s", reference->kernel);
    write_paragraph(document, "This is the old kernel's timing. ", timing_summary(reference));
    if (!profile->diff.pair_count)
        return;
    const KernelPair *pair = &profile->diff.pairs[0];
    write_ids(document, "Fixed", &pair->fixed);
    write_ids(document, "New", &pair->introduced);
    write_ids(document, "Remaining", &pair->remaining);
    if (pair->change_count)
        doc_table(document, "metric|>old|>new|unit");
    for (size_t i = 0; i < pair->change_count; i++) {
        const MetricChange *change = &pair->changes[i];
        doc_cell(document, "%s", change->fact->title);
        doc_cell(document, "%.4g", change->before);
        doc_cell(document, "%.4g", change->after);
        doc_cell(document, "%s", change->fact->unit);
    }
}

static void write_kernel_totals(Document *document, const Capture *capture) {
    if (capture->kernel_count < 2)
        return;
    doc_heading(document, 2, "Where the time goes");
    doc_table(document, ">time|>launches|`kernel");
    for (size_t i = 0; i < capture->kernel_count && i < KERNELS_RANKED; i++) {
        const KernelTotal *kernel = &capture->kernels[i];
        char *brief = short_kernel_name(kernel->name), *name = one_line(brief, REPORTED_NAME_BYTES);
        free(brief);
        doc_cell(document, "%s", time_of(kernel->total_ns).text);
        doc_cell(document, "%.0f", kernel->launches);
        doc_cell(document, "%s", name);
        free(name);
    }
}

static void write_method(Document *document, const Profile *profile) {
    const StringList *commands = &profile->capture.commands;
    doc_heading(document, 2, "How this was collected");
    if (profile->kind == PROFILE_OF_KERNEL)
        doc_paragraph(document,
                      "The times were taken between CUDA events, outside ncu. Each launch started "
                      "from freshly filled buffers, and from %s caches.",
                      profile->evaluation.cold_caches ? "cold" : "warm");
    if (commands->count)
        doc_paragraph(document, "ncu collects counters by replaying a kernel from cold caches. It "
                                "did not change the GPU's clocks. These commands were run:");
    for (size_t i = 0; i < commands->count; i++)
        doc_code(document, commands->items[i]);
}

char *profile_report(const Profile *profile, Markup markup) {
    const KernelGroups *kernels = &profile->kernels;
    ReportedKernels reported = {.kernels = kernels};
    for (size_t i = 0; i < kernels->group_count && i < MOST_REPORTED_KERNELS; i++)
        reported.diagnoses[reported.count++] =
            profile_diagnose(profile, kernels->groups[i].typical);
    Document document = begin_kernel_document(markup, "Profile", profile->subject);
    write_verdict(&document, profile, &reported);
    write_fix_ranking(&document, &reported);
    if (profile->evaluation.has_reference)
        write_comparison(&document, profile);
    write_kernel_totals(&document, &profile->capture);
    write_kernel_sections(&document, &reported);
    write_method(&document, profile);
    reported_kernels_free(&reported);
    return document_end(&document);
}
