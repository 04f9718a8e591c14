/* A template's source is in sonde itself, so its loop is quoted on one line beside the probe's
 * name. A model's source is nowhere else in report.md, so it is shown in full with its listing, and
 * comes first. */
#include "agent/report/run_loops.h"

#include <string.h>

#include "agent/catalogue/render.h"
#include "agent/report/run_methods.h"
#include "agent/results/timed_loop.h"
#include "runtime/base/memory.h"

/* No loop is added to report.md that would make it longer than this. */
enum { MOST_MARKDOWN_BYTES = 20000 };
/* Room for the markup around a loop, and for the closing sentence on those that are left out. */
enum { SPARE_BYTES = 400 };

typedef struct {
    const Estimate **items;
    size_t count;
} Methods;

void write_source_and_listing(Document *document, const char *source, const char *listing) {
    bool is_side_by_side = listing && document->markup == MARKUP_HTML;
    if (is_side_by_side)
        doc_raw(document, "<div class=\"beside\">\n");
    doc_code(document, source);
    if (listing)
        doc_code(document, listing);
    if (is_side_by_side)
        doc_raw(document, "</div>\n");
}

static bool has_same_loop(const Methods *methods, const Estimate *estimate) {
    for (size_t i = 0; i < methods->count; i++)
        if (methods->items[i]->probe == estimate->probe &&
            strings_equal(methods->items[i]->listing, estimate->listing))
            return true;
    return false;
}

static void add_methods(Methods *methods, const Conclusion *conclusion, bool by_model) {
    for (size_t i = 0; conclusion && i < conclusion->verdict.estimate_count; i++) {
        const Estimate *estimate = &conclusion->verdict.estimates[i];
        if (estimate_has_listing_to_show(estimate) && estimate->probe->by_model == by_model &&
            !has_same_loop(methods, estimate))
            *PUSH(methods->items, methods->count) = estimate;
    }
}

/* The targets' methods come before those of the quantities that support them. */
static Methods methods_with_loops(const Ledger *ledger, bool by_model) {
    Methods methods = {0};
    for (size_t i = 0; i < ledger->target_count; i++)
        add_methods(&methods, ledger_conclusion(ledger, ledger->targets[i].quantity), by_model);
    for (size_t i = 0; i < ledger->quantity_count; i++)
        if (!quantity_detects_contention(ledger->quantities[i]))
            add_methods(&methods, ledger_conclusion(ledger, ledger->quantities[i]), by_model);
    return methods;
}

static bool has_room(const Document *document, size_t bytes) {
    return document->markup == MARKUP_HTML ||
           document->text.length + bytes + SPARE_BYTES <= MOST_MARKDOWN_BYTES;
}

/* A refused estimate rests on no point, so its source is that of its first launch. */
static char *source_of(const Estimate *estimate) {
    const Point *point = estimate->from;
    for (size_t i = 0; !point && i < estimate->observations.count; i++)
        point = listed_point_of(estimate->observations.items[i]);
    return render_source(estimate->probe, point ? &point->parameters : &(Values){0});
}

/* These two return whether there was room. */

static bool write_models_loop(Document *document, const Estimate *estimate) {
    char *source = source_of(estimate);
    const Text *timed = &estimate->assurance.timed;
    bool fits = has_room(document, strlen(source) + strlen(estimate->listing) + timed->length);
    if (fits) {
        doc_fold(document, "%s, written by a model", estimate->probe->name);
        if (estimate->state == ESTIMATE_REFUSED)
            doc_paragraph(document, "It was refused as %s.", flaw_id(estimate->flaw));
        else if (timed->length)
            doc_paragraph(document, "It timed %s.", timed->data);
        write_source_and_listing(document, source, estimate->listing);
        doc_unfold(document);
    }
    free(source);
    return fits;
}

static bool write_templates_loop(Document *document, const Estimate *estimate) {
    Text quote = {0};
    quote_listing(estimate->listing, &quote);
    bool fits = has_room(document, quote.length);
    if (fits)
        doc_item(document, estimate->probe->name, "%s", text_string(&quote));
    text_free(&quote);
    return fits;
}

static void write_introduction(Document *document) {
    doc_heading(document, 3, "The timed loops");
    doc_paragraph(document,
                  "This is the machine code that each method timed. In a full listing, a star "
                  "marks the longest chain of instructions that wait for each other. 'sonde show "
                  "PROBE' prints a template's source.");
}

void write_timed_loops(Document *document, const Ledger *ledger) {
    Methods of_models = methods_with_loops(ledger, true);
    Methods of_templates = methods_with_loops(ledger, false);
    size_t total = of_models.count + of_templates.count, written = 0;
    bool lists_templates = !report_is_brief(document, ledger);
    if (of_models.count || (of_templates.count && lists_templates))
        write_introduction(document);
    for (size_t i = 0; i < of_models.count; i++)
        written += write_models_loop(document, of_models.items[i]);
    for (size_t i = 0; lists_templates && i < of_templates.count; i++)
        written += write_templates_loop(document, of_templates.items[i]);
    if (written < total)
        doc_paragraph(document, "report.html has the timed loops of %zu%s method%s.",
                      total - written, written ? " more" : "", plural(total - written));
    free(of_models.items);
    free(of_templates.items);
}
