/* Writes the sections of a run's report in order: the diagram, the summary, the environment, the
 * table of answers, the figures, the caveats, the methods, the cross-checks, each experiment and
 * the timed loops. */
#include "agent/report/run_report.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/environment/gpu_identity.h"
#include "agent/ledger/claims.h"
#include "agent/report/chip_diagram.h"
#include "agent/report/run_charts.h"
#include "agent/report/run_loops.h"
#include "agent/report/run_methods.h"
#include "agent/report/run_parts.h"
#include "agent/report/run_problems.h"
#include "agent/report/step_text.h"
#include "agent/results/target_answer.h"
#include "agent/results/timed_loop.h"
#include "runtime/base/memory.h"

static void write_summary(Document *document, const Ledger *ledger) {
    const char *host = ledger->device.host;
    Text text = {0};
    text_add(&text, "Measured at %s", ledger->start.time ? ledger->start.time : "");
    if (host)
        text_add(&text, " on %s, GPU %.0f", host, ledger->device.index);
    const char *peer = claimed_text(ledger, SOURCE_DRIVER, "peer_uuid");
    if (peer)
        text_add(&text, ", with GPU %.0f (%s) as its peer",
                 claimed_number(ledger, SOURCE_DRIVER, "peer_index"), peer);
    text_add(&text, ", in %zu experiment%s", ledger->observation_count,
             plural(ledger->observation_count));
    if (ledger->end.event && !isnan(ledger->end.total_s))
        text_add(&text, " and %.3g s", ledger->end.total_s);
    if (ledger->model.briefing && ledger->model.turn_count)
        text_add(&text, ", led by the model %s", string_or_empty(ledger->model.briefing, "model"));
    text_add(&text, ". Targets: ");
    describe_status_counts(ledger, &text);
    text_add(&text, ".");
    if (!ledger_ended_with(ledger, STOP_NONE))
        text_add(&text, " The run did not finish (%s).",
                 ledger->end.event ? STOP_NAMES[ledger->stop] : "its transcript is cut off");
    doc_paragraph(document, "%s", text.data);
    doc_paragraph(document,
                  "Each timed value is computed from the output of kernels whose checksums show "
                  "that they did their work. %s Values that the "
                  "driver reports are shown for comparison, and are not used in any measurement.",
                  meaning_of_verified(ledger));
    text_free(&text);
}

static void write_environment(Document *document, const Ledger *ledger,
                              const Environment *environment) {
    bool found_more_than_alerts = false;
    for (size_t i = 0; i < environment->finding_count; i++)
        if (!is_health_alert(environment->findings[i].issue))
            found_more_than_alerts = true;
    doc_heading(document, 2, "The environment");
    if (!found_more_than_alerts && !ledger->observation_count)
        doc_paragraph(document, "The environment was not checked, because no experiment ran.");
    else if (!found_more_than_alerts)
        doc_paragraph(document,
                      "The checks that ran found no locked clock, masked SMs, wrong reported value "
                      "or other process.%s",
                      environment->skipped_count ? " The caveats list the checks that did not run."
                                                 : "");
    for (size_t i = 0; i < environment->finding_count; i++)
        doc_item(document, ENVIRONMENT_ISSUE_IDS[environment->findings[i].issue], "%s",
                 environment->findings[i].summary);
}

static void write_value_cell(Document *document, const Ledger *ledger, Answer answer) {
    Text text = {0};
    if (answer_is_lower_bound(answer))
        text_add(&text, "at least ");
    text_add(&text, "%s", answer.text ? "see below" : figure_of(shown_value(ledger, answer)).text);
    bool has_value = answer.text || isfinite(answer.value);
    if (has_value && answer.unit && *answer.unit && !strings_equal(answer.unit, "count"))
        text_add(&text, " %s", answer.unit);
    doc_cell(document, "%s", text.data);
    text_free(&text);
}

static bool repeats_earlier_value(const ReportedValues *values, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (values->items[i].value == values->items[index].value)
            return true;
    return false;
}

static void write_reported_cell(Document *document, ReportedValues values) {
    Text text = {0};
    for (size_t i = 0; i < values.count; i++)
        if (!repeats_earlier_value(&values, i))
            text_join(&text, "; ", "%s (%s)", figure_of(values.items[i].value).text,
                      SOURCE_NAMES[values.items[i].source]);
    doc_cell(document, "%s", text_string(&text));
    text_free(&text);
}

static void write_answers(Document *document, const Ledger *ledger) {
    bool is_brief = report_is_brief(document, ledger);
    doc_heading(document, 2, "What was found");
    const char *columns = is_brief
                              ? "`target|>value|!status|reported|methods|>difference / tolerance"
                              : "`target|>value|!status|reported";
    ShownTarget *shown = targets_in_shown_order(ledger);
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Target *target = shown[i].target;
        if (shown[i].heading)
            doc_heading(document, 3, "%s", shown[i].heading);
        if (shown[i].heading || i == 0)
            doc_table(document, columns);
        Answer answer = answer_to(ledger, target, NULL);
        doc_cell(document, "%s", target->name);
        write_value_cell(document, ledger, answer);
        doc_cell(document, "%s", STATUS_NAMES[answer.status]);
        write_reported_cell(document, reported_values_of(ledger, target->quantity, answer.factor));
        if (is_brief)
            write_method_cells(document, ledger, target, answer);
    }
    free(shown);
    /* An answer that is text, such as a diagnosis, is too long for a cell. */
    for (size_t i = 0; i < ledger->target_count; i++) {
        const char *text = answer_to(ledger, &ledger->targets[i], NULL).text;
        if (text)
            doc_item(document, ledger->targets[i].name, "%s", text);
    }
}

static void write_step(Document *document, const Observation *observation) {
    const Action *action = &observation->action;
    Text text = {0};
    char *source = describe_action(action, &observation->inputs, &text);
    doc_fold(document, "%d. %s by %s", observation->id, action->quantity->id, action->probe->name);
    doc_item(document, "Hypothesis", "%s Expected: %.5g to %.5g %s. Chosen by the %s.",
             text_string(&action->hypothesis), action->expect_low, action->expect_high,
             action->quantity->unit->name, ACTOR_NAMES[action->by]);
    doc_item(document, "Parameters", "%s", text_string(&text));
    text_free(&text);
    for (size_t i = 0; i < observation->point_count; i++) {
        text_add(&text, i ? "; " : "");
        describe_point(action, &observation->points[i], &text);
    }
    doc_item(document, "Observed", "%s",
             observation->rejection ? observation->rejection : text_string(&text));
    text_free(&text);
    describe_timed(observation, &text);
    if (text.length)
        doc_item(document, "Timed", "%s", text.data);
    if (observation->verdict)
        doc_item(document, "Verdict", "%s", observation->verdict);
    const Point *listed = listed_point_of(observation);
    write_source_and_listing(document, source, listed ? listed->code.listing : NULL);
    doc_unfold(document);
    text_free(&text);
    free(source);
}

static void write_steps(Document *document, const Ledger *ledger) {
    doc_heading(document, 2, "Each step");
    if (document->markup == MARKUP_MARKDOWN) {
        doc_paragraph(
            document,
            "report.html has every hypothesis, kernel and verdict. transcript.jsonl has the raw "
            "output, from which 'sonde replay' computes these results again.");
        return;
    }
    doc_fold(document, "%zu experiment%s", ledger->observation_count,
             plural(ledger->observation_count));
    for (size_t i = 0; i < ledger->observation_count; i++)
        write_step(document, ledger->observations[i]);
    doc_unfold(document);
    doc_fold(document, "The headers that the kernels include");
    const char *name;
    json_t *text;
    json_object_foreach(ledger->headers, name, text) {
        doc_fold(document, "%s", name);
        doc_code(document, json_string_value(text));
        doc_unfold(document);
    }
    doc_unfold(document);
}

char *run_report(const Ledger *ledger, Markup markup) {
    const char *gpu = gpu_model_name(ledger);
    char *title = format_string("What sonde measured on %s", gpu ? gpu : "an unnamed GPU");
    Environment environment = environment_of(ledger);
    Document document = document_begin(markup, title);
    write_chip_diagram(&document, ledger);
    write_summary(&document, ledger);
    write_environment(&document, ledger, &environment);
    write_answers(&document, ledger);
    write_run_figures(&document, ledger);
    write_caveats_section(&document, ledger, &environment);
    write_methods_section(&document, ledger);
    write_checks_section(&document, ledger);
    write_steps(&document, ledger);
    write_timed_loops(&document, ledger);
    environment_free(&environment);
    free(title);
    return document_end(&document);
}
