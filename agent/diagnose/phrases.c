/* Short phrases about a diagnosis that the terminal, the reports and results.json share. */
#include "agent/diagnose/phrases.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "runtime/base/file.h"

char *place_of(json_t *line) {
    return format_string("%s:%.0f", file_name(string_or_empty(line, "file")),
                         number_in(line, "line"));
}

void describe_saving(json_t *finding, Text *text) {
    if (strings_equal(string_in(finding, "kind"), "limit")) {
        text_join(text, ": ", "at a limit of the hardware");
        return;
    }
    if (!isnan(number_in(finding, "est_speedup_pct")))
        text_join(text, ": ", "could save about %.0f%%", number_in(finding, "est_speedup_pct"));
    if (!isnan(number_in(finding, "est_saving_ns")))
        text_add(text, " (%s)", time_of(number_in(finding, "est_saving_ns")).text);
}
