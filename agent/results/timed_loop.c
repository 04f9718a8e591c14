/* A transcript holds a listing only as text, in the form that agent/sass/listing.c gives it: a
 * heading, and then a line for each instruction. A line may begin with "N x" for a pattern that is
 * repeated, or with "|" if it continues that pattern. */
#include "agent/results/timed_loop.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/analysis/check_code.h"

const Point *listed_point_of(const Observation *observation) {
    for (size_t i = observation->point_count; i-- > 0;)
        if (observation->points[i].code.listing && !observation->points[i].control)
            return &observation->points[i];
    return NULL;
}

/* check_code describes the code before it judges it. Its judgement is not used here, so the limits
 * that it is given do not matter. */
void describe_timed_point(const Observation *observation, const Point *point, Text *text) {
    CodeCheck check = {.quantity = observation->action.quantity,
                       .probe = observation->action.probe,
                       .point = point,
                       .tolerance = 1,
                       .sm_count = NAN,
                       .clock_mhz = NAN};
    Assurance assurance;
    check_code(&check, &assurance, &(Flaw){0});
    text_add(text, "%s", text_string(&assurance.timed));
    assurance_free(&assurance);
}

bool estimate_has_listing_to_show(const Estimate *estimate) {
    const Probe *probe = estimate->probe;
    return estimate->listing &&
           (probe->by_model || probe_reads_latency(probe) || probe_reads_rate(probe));
}

static const char *next_line(const char *line) {
    line += strcspn(line, "\n");
    return *line ? line + 1 : line;
}

static bool continues_pattern(const char *line) { return line[strspn(line, " ")] == '|'; }

/* A line that has no instruction, such as "and 25 more", is quoted whole. */
static void quote_line(const char *line, Text *text) {
    const char *start = line + strspn(line, " ");
    size_t digits = strspn(start, "0123456789");
    bool is_continued = continues_pattern(next_line(line));
    if (digits && starts_with(start + digits, " x ")) {
        text_add(text, "%.*s x %s", (int)digits, start, is_continued ? "(" : "");
        start += digits + strlen(" x ");
    }
    start += strspn(start, " |*");
    text_add_bytes(text, start, strcspn(start, isupper((unsigned char)*start) ? " \n" : "\n"));
    if (continues_pattern(line) && !is_continued)
        text_add(text, ")");
}

void quote_listing(const char *listing, Text *text) {
    text_add_bytes(text, listing, strcspn(listing, "\n"));
    const char *separator = " ";
    for (const char *line = next_line(listing); *line; line = next_line(line)) {
        text_add(text, "%s", separator);
        quote_line(line, text);
        separator = ", ";
    }
}
