/* The kernel's name is the last column, so that a long one is cut without moving the others. */
#include "agent/kernel_report/kernel_table.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"

#define ROW_FORMAT "%5s %6s %8s %8s  %-19s %s\n"
enum { NAME_WIDTH = 28 };

void print_kernel_table_heading(FILE *stream) {
    fprintf(stream, ROW_FORMAT, "share", "calls", "time", "floor", "first finding", "kernel");
}

static Figure short_time(double ns) {
    return isnan(ns) ? figure_of(NAN) : time_of(round_significant(ns, 3));
}

static const char *first_finding(const Diagnosis *diagnosis) {
    if (!diagnosis)
        return "(not profiled)";
    return diagnosis->finding_count ? diagnosis->findings[0].rule->id : "-";
}

void print_kernel_row(FILE *stream, KernelRow row) {
    Figure share = figure_of(NAN);
    if (!isnan(row.share_pct))
        snprintf(share.text, sizeof share.text, row.share_pct < 9.95 ? "%.1f%%" : "%.0f%%",
                 row.share_pct);
    char *brief = short_kernel_name(row.kernel), *name = one_line(brief, NAME_WIDTH);
    print_plain(stream, ROW_FORMAT, share.text, figure_of(row.launches).text,
                short_time(row.launch_ns).text,
                short_time(row.diagnosis ? row.diagnosis->floor.ns : (double)NAN).text,
                first_finding(row.diagnosis), name);
    free(name);
    free(brief);
}
