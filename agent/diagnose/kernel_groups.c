/* Sorts the launches by kernel name and then by duration. Each run of equal names is then one
 * group, with its median launch in the middle. */
#include "agent/diagnose/kernel_groups.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* Reading a launch's source and samples takes two runs of ncu, so only this many are read. */
enum { MOST_READ_IN_DETAIL = 6 };

typedef struct {
    const KernelLaunch *launch;
    double ns; /* -1 if the launch has no duration, so that it sorts first */
} TimedLaunch;

static int by_name_then_time(const void *left, const void *right) {
    const TimedLaunch *a = left, *b = right;
    int order = strcmp(a->launch->kernel, b->launch->kernel);
    if (order)
        return order;
    if (a->ns != b->ns)
        return a->ns < b->ns ? -1 : 1;
    return (a->launch > b->launch) - (a->launch < b->launch);
}

static int costliest_first(const void *left, const void *right) {
    const KernelGroup *a = left, *b = right;
    /* fmax turns an unknown time into -1, which sorts last. */
    double a_ns = fmax(a->total_ns, -1), b_ns = fmax(b->total_ns, -1);
    if (a_ns != b_ns)
        return a_ns > b_ns ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static KernelGroup group_of(const TimedLaunch timed[], size_t count) {
    KernelGroup group = {.name = timed->launch->kernel, .first = timed->launch};
    size_t untimed = 0;
    for (const TimedLaunch *each = timed; each < timed + count; each++) {
        group.launches += each->launch->invocations;
        if (each->launch < group.first)
            group.first = each->launch;
        if (each->ns < 0)
            untimed++;
        else
            group.total_ns += each->ns * each->launch->invocations;
    }
    group.all_timed = !untimed;
    if (untimed == count) {
        group.total_ns = NAN;
        group.typical = group.first;
    } else {
        group.typical = timed[(untimed + count) / 2].launch;
    }
    return group;
}

static void group_launches(KernelGroups *kernels, const Pattern *filter) {
    for (size_t i = 0; i < kernels->report.launch_count; i++) {
        const KernelLaunch *launch = &kernels->report.launches[i];
        if (!filter || pattern_finds(filter, launch->kernel))
            *PUSH(kernels->launches, kernels->launch_count) = launch;
        else
            kernels->other_kernels_ns +=
                fmax(0, launch_duration_ns(kernels->ruleset, launch)) * launch->invocations;
    }
    size_t count = kernels->launch_count;
    if (!count)
        return;
    TimedLaunch *timed = allocate(count, sizeof *timed);
    for (size_t i = 0; i < count; i++) {
        const KernelLaunch *launch = kernels->launches[i];
        timed[i] = (TimedLaunch){launch, fmax(-1, launch_duration_ns(kernels->ruleset, launch))};
    }
    qsort(timed, count, sizeof *timed, by_name_then_time);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && strcmp(timed[to].launch->kernel, timed[from].launch->kernel) == 0)
            to++;
        *PUSH(kernels->groups, kernels->group_count) = group_of(timed + from, to - from);
    }
    qsort(kernels->groups, kernels->group_count, sizeof *kernels->groups, costliest_first);
    free(timed);
}

static bool begin(KernelGroups *kernels, Error *error) {
    *kernels = (KernelGroups){.ruleset = ruleset_built_in(error), .ceilings = no_ceilings()};
    return kernels->ruleset != NULL;
}

bool kernel_groups_read(KernelGroups *kernels, const char *path, const Pattern *filter,
                        Error *error) {
    Report *report = &kernels->report;
    if (!begin(kernels, error) || !report_read(path, &kernels->ruleset->wanted, report, error))
        return false;
    group_launches(kernels, filter);
    return kernels->launch_count ||
           FAIL(error, "%s: --kernel matches none of its %zu launches; the first is %.200s", path,
                report->launch_count, report->launches->kernel);
}

bool kernel_groups_of_pages(KernelGroups *kernels, const LaunchPages launches[], size_t count,
                            Error *error) {
    if (!begin(kernels, error))
        return false;
    if (!report_from_pages(launches, count, &kernels->ruleset->wanted, &kernels->report, error))
        return FAIL_WITHIN(error, "ncu's raw page could not be read");
    group_launches(kernels, NULL);
    return true;
}

/* Kernels with different mangled names may share a demangled one, so several totals may match. */
static void take_totals(KernelGroups *kernels, KernelGroup *group, const Capture *capture) {
    double launches = 0, total_ns = 0;
    for (size_t i = 0; i < capture->kernel_count; i++) {
        if (strings_equal(capture->kernels[i].name, group->name)) {
            launches += capture->kernels[i].launches;
            total_ns += capture->kernels[i].total_ns;
        }
    }
    if (launches > 0) {
        group->launches = launches;
        group->total_ns = total_ns;
    }
    kernels->other_kernels_ns -= total_ns;
}

bool kernel_groups_of_capture(KernelGroups *kernels, const Capture *capture, Error *error) {
    if (!kernel_groups_of_pages(kernels, capture->launches, capture->launch_count, error))
        return false;
    for (size_t i = 0; i < capture->kernel_count; i++)
        kernels->other_kernels_ns += capture->kernels[i].total_ns;
    for (size_t i = 0; i < kernels->group_count; i++)
        take_totals(kernels, &kernels->groups[i], capture);
    qsort(kernels->groups, kernels->group_count, sizeof *kernels->groups, costliest_first);
    return true;
}

bool kernel_groups_of_values(KernelGroups *kernels, const char *kernel, const KnownMetric values[],
                             size_t count, Error *error) {
    if (!begin(kernels, error))
        return false;
    kernels->report = report_of_values(kernel, values, count, &kernels->ruleset->wanted);
    group_launches(kernels, NULL);
    return true;
}

/* If there are too many launches to read them all, the typical launches of the costliest kernels
 * are read. */
void kernel_groups_read_source_and_samples(KernelGroups *kernels, const char *path) {
    bool reads_all = kernels->launch_count <= MOST_READ_IN_DETAIL;
    size_t available = reads_all ? kernels->launch_count : kernels->group_count;
    size_t indices[MOST_READ_IN_DETAIL], count = 0;
    for (; count < available && count < MOST_READ_IN_DETAIL; count++) {
        const KernelLaunch *launch =
            reads_all ? kernels->launches[count] : kernels->groups[count].typical;
        indices[count] = (size_t)(launch - kernels->report.launches);
    }
    report_read_source_and_samples(path, &kernels->ruleset->wanted, &kernels->report, indices,
                                   count);
}

void kernel_groups_warn(const KernelGroups *kernels, Reporter *reporter) {
    if (kernels->report.problem)
        report_warning(reporter, "The report may be incomplete, because ncu said: %.600s.",
                       text_string(&kernels->report.complaints));
    const char *profiled = kernels->launches[0]->device, *measured = kernels->ceilings.gpu;
    if (profiled && *measured && !strings_equal(profiled, measured))
        report_warning(reporter, "The ceilings were measured on %s, but the report is from %.200s.",
                       measured, profiled);
}

double kernel_groups_share_pct(const KernelGroups *kernels, const KernelGroup *group) {
    double all_ns = kernels->other_kernels_ns;
    for (size_t i = 0; i < kernels->group_count; i++)
        if (!isnan(kernels->groups[i].total_ns))
            all_ns += kernels->groups[i].total_ns;
    return all_ns > 0 ? 100 * group->total_ns / all_ns : 100;
}

Diagnosis kernel_groups_diagnose(const KernelGroups *kernels, const KernelLaunch *launch) {
    Diagnosis diagnosis =
        diagnose_launch(kernels->ruleset, &kernels->report, launch, &kernels->ceilings);
    /* Only the first few groups are ever judged. */
    for (size_t i = 0; i < kernels->group_count && kernels->groups[i].verdict; i++)
        if (kernels->groups[i].typical == launch)
            diagnosis.verdict = kernels->groups[i].verdict;
    return diagnosis;
}

void kernel_groups_free(KernelGroups *kernels) {
    for (size_t i = 0; i < kernels->group_count; i++)
        judge_verdict_free(kernels->groups[i].verdict);
    report_free(&kernels->report);
    free(kernels->launches);
    free(kernels->groups);
    *kernels = (KernelGroups){0};
}
