/* templates/report/parts.json gives the boxes and their lines. A line whose quantity has no value
 * is left out, and a disputed one is marked. The image has its own colours, so that it looks the
 * same inside a report and outside. */
#include "agent/report/chip_diagram.h"

#include <math.h>

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/environment/gpu_identity.h"
#include "agent/report/run_parts.h"

enum { LEAST_FIGURES = 8, MARGIN = 12, TITLE_HEIGHT = 26, LINE_HEIGHT = 22, CAPTION_HEIGHT = 26 };

static double item(const json_t *numbers, size_t index) {
    return json_number_value(json_array_get(numbers, index));
}

/* Returns whether the line has a figure. */
static bool draw_line(Text *svg, const Ledger *ledger, const json_t *line, double x, double y) {
    Answer answer = answer_for(ledger, ledger_quantity(ledger, string_in(line, "quantity")));
    if (isnan(answer.value))
        return false;
    double value = resolved_value(answer);
    if (member(line, "divisor"))
        value = round_significant(answer.value / number_in(line, "divisor"), 3);
    bool is_singular = value == 1 && member(line, "after_one");
    text_add(svg, "<text x=\"%g\" y=\"%g\"><tspan font-weight=\"700\">%s%s%s</tspan> %s</text>\n",
             x, y, answer_is_lower_bound(answer) ? "&#8805; " : "", figure_of(value).text,
             answer.status == STATUS_DISPUTED ? "?" : "",
             string_in(line, is_singular ? "after_one" : "after"));
    return true;
}

/* Returns how many figures the box has. */
static size_t draw_box(Text *svg, const Ledger *ledger, const json_t *box) {
    const json_t *at = member(box, "at"), *lines = member(box, "lines");
    double x = item(at, 0) + MARGIN, y = item(at, 1) + TITLE_HEIGHT;
    text_add(svg,
             "<rect x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" rx=\"8\" "
             "style=\"fill:#0b62c4;fill-opacity:.08;stroke:#0b62c4\"/>\n"
             "<text x=\"%g\" y=\"%g\" font-weight=\"700\" style=\"fill:#0b62c4\">%s</text>\n",
             item(at, 0), item(at, 1), item(at, 2), item(at, 3), x, y, string_in(box, "title"));
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(lines); i++)
        count += draw_line(svg, ledger, json_array_get(lines, i), x,
                           y + LINE_HEIGHT * (double)(count + 1));
    return count;
}

char *chip_diagram(const Ledger *ledger) {
    const json_t *layout = embedded_table("report/parts.json");
    const json_t *boxes = member(layout, "boxes"), *links = member(layout, "links");
    double width = item(member(layout, "size"), 0), height = item(member(layout, "size"), 1);
    Text svg = {0};
    text_add(&svg,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %g %g\" role=\"img\" "
             "style=\"font:14px system-ui,sans-serif;fill:#1c2128\">\n"
             "<title>The parts of the GPU, with their sizes, latencies and bandwidths</title>\n"
             "<rect width=\"100%%\" height=\"100%%\" rx=\"8\" style=\"fill:#fff\"/>\n",
             width, height + CAPTION_HEIGHT);
    size_t figures = 0;
    for (size_t i = 0; i < json_array_size(boxes); i++)
        figures += draw_box(&svg, ledger, json_array_get(boxes, i));
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *link = json_array_get(links, i);
        text_add(&svg, "<path d=\"M%g %gv%g\" style=\"stroke:#0b62c4;stroke-width:5\"/>\n",
                 item(link, 0), item(link, 1), item(link, 2));
    }
    char *name = one_line(gpu_model_name(ledger) ? gpu_model_name(ledger) : "This GPU", 40);
    text_add(&svg, "<text x=\"%d\" y=\"%g\" style=\"fill:#59636e\">", MARGIN, height + MARGIN);
    text_add_html(&svg, name);
    text_add(&svg, ", as sonde measured it</text>\n</svg>\n");
    free(name);
    if (figures >= LEAST_FIGURES)
        return text_take(&svg);
    text_free(&svg);
    return NULL;
}

void write_chip_diagram(Document *document, const Ledger *ledger) {
    char *svg = chip_diagram(ledger);
    if (svg && document->markup == MARKUP_HTML) {
        doc_raw(document, "<div class=\"chip\">\n");
        doc_raw(document, svg);
        doc_raw(document, "</div>\n");
    } else if (svg) {
        doc_raw(document, "![The parts of the GPU](" CHIP_DIAGRAM_FILE ")\n\n");
    }
    free(svg);
}
