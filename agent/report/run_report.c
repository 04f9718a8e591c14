#include "agent/report/run_report.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "agent/environment/card.h"
#include "agent/report/run_charts.h"
#include "agent/report/run_methods.h"
#include "agent/report/run_problems.h"
#include "agent/report/step_text.h"
#include "runtime/base/memory.h"

static void write_opening(Document *document, const Ledger *ledger, json_t *evidence) {
    Text tally = {0}, how = {0};
    for (size_t status = STATUS_VERIFIED + 1; status-- > 0;) {
        size_t count = 0;
        const char *name;
        json_t *entry;
        json_object_foreach(member(evidence, "targets"), name, entry) {
            count += strings_equal(string_in(entry, "status"), STATUS_NAMES[status]);
        }
        if (count)
            text_join(&tally, ", ", "%zu %s", count, STATUS_NAMES[status]);
    }
    double seconds = number_in(member(evidence, "timing"), "total_s");
    text_add(&how, "Measured at %s", string_or_empty(ledger->start, "time"));
    if (string_in(ledger->device.event, "host"))
        text_add(&how, " on %s, GPU %.0f", string_in(ledger->device.event, "host"),
                 number_in(ledger->device.event, "index"));
    text_add(&how, ", in %zu experiment%s", ledger->observation_count,
             plural(ledger->observation_count));
    if (!isnan(seconds))
        text_add(&how, " and %.3g s", seconds);
    if (ledger->model.briefing && ledger->model.turn_count)
        text_add(&how, ", led by the model %s", string_or_empty(ledger->model.briefing, "model"));
    text_add(&how, ". Targets: %s.", text_string(&tally));
    const char *ending = string_in(ledger->end, "reason");
    if (!strings_equal(ending, "finished"))
        text_add(&how, " The run did not finish (%s).", ending ? ending : "cut off");
    doc_paragraph(document, "%s", how.data);
    doc_paragraph(
        document,
        "Each timed value is computed from the output of kernels that proved their work. It is "
        "verified only if two different methods agree or, for a limit, if one more is refused. "
        "What the driver says is a claim, and goes "
        "into no measurement.");
    text_free(&tally);
    text_free(&how);
}

/* A source that only repeats an earlier one is left out. */
static void write_claims_cell(Document *document, json_t *claims) {
    Text text = {0};
    for (size_t i = 0, first; i < json_array_size(claims); i++) {
        json_t *claim = json_array_get(claims, i);
        for (first = 0; first < i && number_in(json_array_get(claims, first), "value") !=
                                         number_in(claim, "value");)
            first++;
        if (first == i)
            text_join(&text, "; ", "%s (%s)", figure_of(number_in(claim, "value")).text,
                      string_or_empty(claim, "source"));
    }
    doc_cell(document, "%s", text_string(&text));
    text_free(&text);
}

static void write_answers(Document *document, const Ledger *ledger, json_t *targets) {
    bool brief = report_is_brief(document, ledger);
    const char *name;
    json_t *entry;
    doc_heading(document, 2, "What was found");
    doc_table(document, brief ? "`target|>value|!status|claimed|methods|>gap / allowed"
                              : "`target|>value|!status|claimed");
    json_object_foreach(targets, name, entry) {
        const char *unit =
            strings_equal(string_in(entry, "unit"), "count") || !member(entry, "value")
                ? ""
                : string_or_empty(entry, "unit");
        doc_cell(document, "%s", name);
        doc_cell(document, "%s%s%s%s", member(entry, "lower_bound") ? "at least " : "",
                 string_in(entry, "value") ? "see below"
                                           : figure_of(number_in(entry, "value")).text,
                 *unit ? " " : "", unit);
        doc_cell(document, "%s", string_or_empty(entry, "status"));
        write_claims_cell(document, member(entry, "claims"));
        if (brief)
            write_method_cells(document, ledger, ledger_target(ledger, name));
    }
    json_object_foreach(targets, name, entry) {
        if (string_in(entry, "value"))
            doc_item(document, name, "%s", string_in(entry, "value"));
    }
}

static void write_environment(Document *document, const Ledger *ledger, json_t *evidence) {
    json_t *findings = json_copy(member(evidence, "environment"));
    doc_heading(document, 2, "The environment");
    if (!json_array_size(findings) && !ledger->observation_count)
        doc_paragraph(document, "It was not checked, since no experiment ran.");
    else if (!json_array_size(findings))
        doc_paragraph(document,
                      "The checks that ran found no lock, mask, false claim or other process.%s",
                      json_array_size(member(evidence, "environment_skipped"))
                          ? " Those that did not run are among the doubts."
                          : "");
    json_array_extend(findings, member(member(evidence, "card"), "alerts"));
    for (size_t i = 0; i < json_array_size(findings); i++)
        doc_item(document, string_or_empty(json_array_get(findings, i), "id"), "%s",
                 string_or_empty(json_array_get(findings, i), "summary"));
    json_decref(findings);
}

static void write_figures(Document *document, const Ledger *ledger) {
    bool is_page = document->markup == MARKUP_HTML;
    doc_raw(document, is_page ? "<div class=\"figures\">\n" : "");
    doc_chart(document, curve_chart(ledger, L2_QUANTITY));
    doc_chart(document, roofline_chart(ledger));
    write_limits(document, ledger);
    if (is_page) {
        for (size_t i = 0; i < ledger->quantity_count; i++)
            if (!strings_equal(ledger->quantities[i]->id, L2_QUANTITY))
                doc_chart(document, curve_chart(ledger, ledger->quantities[i]->id));
        doc_chart(document, ladder_chart(ledger));
        write_convergence(document, ledger);
        doc_chart(document, clock_chart(ledger));
    }
    doc_raw(document, is_page ? "</div>\n" : "");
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
    if (observation->verdict)
        doc_item(document, "Verdict", "%s", observation->verdict);
    doc_code(document, source);
    doc_unfold(document);
    text_free(&text);
    free(source);
}

static void write_steps(Document *document, const Ledger *ledger) {
    doc_heading(document, 2, "Each step");
    if (document->markup == MARKUP_MARKDOWN) {
        doc_paragraph(
            document,
            "report.html has every hypothesis, kernel and verdict, and transcript.jsonl the raw "
            "output. 'sonde replay' works these results out from that again.");
        return;
    }
    doc_fold(document, "%zu experiment%s", ledger->observation_count,
             plural(ledger->observation_count));
    for (size_t i = 0; i < ledger->observation_count; i++)
        write_step(document, ledger->observations[i]);
    doc_unfold(document);
    doc_fold(document, "The headers that their kernels include");
    const char *name;
    json_t *text;
    json_object_foreach(ledger->headers, name, text) {
        doc_fold(document, "%s", name);
        doc_code(document, json_string_value(text));
        doc_unfold(document);
    }
    doc_unfold(document);
}

char *run_report(const Ledger *ledger, json_t *evidence, Markup markup) {
    const char *card = card_model(ledger);
    char *title = format_string("What sonde measured on %s", card ? card : "an unnamed GPU");
    Document document = document_begin(markup, title);
    write_opening(&document, ledger, evidence);
    write_environment(&document, ledger, evidence);
    write_answers(&document, ledger, member(evidence, "targets"));
    write_figures(&document, ledger);
    write_doubts(&document, ledger, evidence);
    write_methods(&document, ledger, evidence);
    write_checks(&document, ledger, evidence);
    write_steps(&document, ledger);
    free(title);
    return document_end(&document);
}
