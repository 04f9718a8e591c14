/* Prints a heading, then one wrapped line with the unit, the methods and the tolerance. */
#include "agent/report/quantity_text.h"

#include "agent/common/terminal.h"
#include "agent/loop/spec.h"
#include "runtime/base/memory.h"

void print_quantity_entry(FILE *stream, QuantityEntry entry) {
    Text line = {0};
    if (entry.quantity && !strings_equal(entry.quantity, entry.heading))
        text_add(&line, "%s", entry.quantity);
    if (entry.unit && !strings_equal(entry.unit, "count"))
        text_join(&line, ", ", "in %s", entry.unit);
    for (size_t i = 0; i < entry.methods->count; i++)
        text_join(&line, ", ", "%s%s", i ? "" : "by ", entry.methods->items[i]);
    if (entry.workload)
        text_add(&line, ", on %s", entry.workload);
    if (entry.tolerance_pct > 0)
        text_add(&line, ", within %g%%", entry.tolerance_pct);
    char *heading = one_line(entry.heading, MAX_TARGET_BYTES);
    print_plain(stream, "%s\n", heading);
    print_wrapped(stream, "  ", entry.quantity ? text_string(&line) : "not understood");
    if (entry.note)
        print_wrapped(stream, "  ", entry.note);
    free(heading);
    text_free(&line);
}
