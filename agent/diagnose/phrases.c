/* Formats the short phrases that describe a diagnosis: a place in the source, a finding's title,
 * what a kernel costs, and lists of rule ids. A phrase leaves out any figure that is unknown. */
#include "agent/diagnose/phrases.h"

#include <math.h>

#include "agent/common/terminal.h"
#include "runtime/base/file.h"

char *source_location(const SourceLine *line) {
    return format_string("%s:%d", line->file ? file_name(line->file) : "", line->line);
}

char *finding_title(const Finding *finding) {
    if (finding->rule->kind == FINDING_LIMIT)
        return format_string("%s: at a limit of the hardware", finding->rule->id);
    Text title = {0};
    text_add(&title, "%s", finding->rule->id);
    if (!isnan(finding->saving_pct))
        text_add(&title, ": could save about %.0f%%", finding->saving_pct);
    if (!isnan(finding->saving_ns))
        text_add(&title, " (%s)", time_of(finding->saving_ns).text);
    return text_take(&title);
}

char *group_cost_phrase(const KernelGroups *kernels, const KernelGroup *group,
                        const Diagnosis *typical) {
    static const char *const categories[] = {[CATEGORY_MEMORY] = "; memory is busiest",
                                             [CATEGORY_COMPUTE] = "; compute is busiest",
                                             [CATEGORY_UNDERUTILIZED] =
                                                 "; the GPU is underutilized",
                                             [CATEGORY_UNKNOWN] = ""};
    Text text = {0};
    text_add(&text, "%.0f launch%s", group->launches, group->launches == 1 ? "" : "es");
    if (!isnan(group->total_ns))
        text_add(&text, ", %s (%.3g%% of the time)", time_of(group->total_ns).text,
                 kernel_groups_share_pct(kernels, group));
    /* A per-kernel summary gives only the mean of its launches. */
    if (group->launches > 1 && !isnan(group->total_ns))
        text_add(&text, "; %s launch takes %s",
                 group->typical->invocations > 1 ? "the average" : "a typical",
                 time_of(typical->duration_ns).text);
    text_add(&text, "%s", categories[typical->category]);
    return text_take(&text);
}

char *id_list(const StringList *ids) {
    Text text = {0};
    for (size_t i = 0; i < ids->count; i++)
        text_join(&text, ", ", "%s", ids->items[i]);
    return text_take(&text);
}

char *unchecked_id_list(const Diagnosis *diagnosis) {
    Text text = {0};
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        text_join(&text, ", ", "%s", diagnosis->unchecked[i]->id);
    return text_take(&text);
}
