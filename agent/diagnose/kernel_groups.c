#include "agent/diagnose/kernel_groups.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

typedef struct {
    const KernelLaunch *launch;
    double ns; /* -1 if it is not given */
} Timed;

static double duration_ns(const KernelGroups *study, const KernelLaunch *launch) {
    return launch_fact(study->ruleset, launch, "duration");
}

static int by_name_then_time(const void *left, const void *right) {
    const Timed *a = left, *b = right;
    int order = strcmp(a->launch->kernel, b->launch->kernel);
    return order            ? order
           : a->ns != b->ns ? (a->ns > b->ns) - (a->ns < b->ns)
                            : (a->launch > b->launch) - (a->launch < b->launch);
}

static int by_cost(const void *left, const void *right) {
    const KernelGroup *a = left, *b = right;
    double ours = fmax(a->total_ns, -1), theirs = fmax(b->total_ns, -1);
    return ours != theirs ? (ours < theirs) - (ours > theirs)
                          : (a->first > b->first) - (a->first < b->first);
}

static KernelGroup group_of(const Timed timed[], size_t count) {
    KernelGroup group = {.name = timed->launch->kernel, .first = timed->launch, .total_ns = NAN};
    size_t untimed = 0;
    for (const Timed *each = timed; each < timed + count; each++) {
        group.launches += each->launch->invocations;
        group.first = each->launch < group.first ? each->launch : group.first;
        untimed += each->ns < 0;
        if (each->ns >= 0)
            group.total_ns = fmax(group.total_ns, 0) + each->ns * each->launch->invocations;
    }
    group.all_timed = !untimed;
    group.typical = untimed == count ? group.first : timed[(untimed + count) / 2].launch;
    return group;
}

static void group_launches(KernelGroups *study) {
    size_t count = study->launch_count;
    Timed *timed = allocate(count, sizeof *timed);
    for (size_t i = 0; i < count; i++)
        timed[i] = (Timed){study->launches[i], fmax(-1, duration_ns(study, study->launches[i]))};
    qsort(timed, count, sizeof *timed, by_name_then_time);
    for (size_t from = 0, to = 0; from < count; from = to) {
        while (to < count && strcmp(timed[to].launch->kernel, timed[from].launch->kernel) == 0)
            to++;
        *PUSH(study->groups, study->group_count) = group_of(timed + from, to - from);
    }
    qsort(study->groups, study->group_count, sizeof *study->groups, by_cost);
    free(timed);
}

static void take_launches(KernelGroups *study, const Pattern *filter) {
    for (size_t i = 0; i < study->report.launch_count; i++)
        if (!filter || pattern_finds(filter, study->report.launches[i].kernel))
            *PUSH(study->launches, study->launch_count) = &study->report.launches[i];
    if (study->launch_count)
        group_launches(study);
}

bool study_open(KernelGroups *study, const Ruleset *ruleset, const char *path,
                const Pattern *filter, Error *error) {
    *study = (KernelGroups){.ruleset = ruleset, .ceilings = no_ceilings()};
    if (!report_read(path, ruleset->wanted, &study->report, error))
        return false;
    take_launches(study, filter);
    return study->launch_count ||
           FAIL(error, "%s: --kernel matches none of its %zu launches; the first is %.200s", path,
                study->report.launch_count, study->report.launches->kernel);
}

bool study_of_pages(KernelGroups *study, const Ruleset *ruleset, const LaunchPages launches[],
                    size_t count, Error *error) {
    *study = (KernelGroups){.ruleset = ruleset, .ceilings = no_ceilings()};
    if (report_from_pages(launches, count, ruleset->wanted, &study->report, error))
        take_launches(study, NULL);
    return study->launch_count > 0;
}

void study_weigh(KernelGroups *study, json_t *kernels) {
    for (size_t i = 0; i < json_array_size(kernels); i++)
        study->unseen_ns += number_in(json_array_get(kernels, i), "total_ns");
    for (KernelGroup *group = study->groups; group < study->groups + study->group_count; group++) {
        double launches = 0, total_ns = 0;
        for (size_t i = 0; i < json_array_size(kernels); i++) {
            json_t *kernel = json_array_get(kernels, i);
            if (strings_equal(string_in(kernel, "kernel"), group->name)) {
                launches += number_in(kernel, "launches");
                total_ns += number_in(kernel, "total_ns");
            }
        }
        group->launches = launches > 0 ? launches : group->launches;
        group->total_ns = launches > 0 ? total_ns : group->total_ns;
        study->unseen_ns -= total_ns;
    }
    qsort(study->groups, study->group_count, sizeof *study->groups, by_cost);
}

double study_share_pct(const KernelGroups *study, const KernelGroup *group) {
    double all_ns = study->unseen_ns;
    for (size_t i = 0; i < study->group_count; i++)
        all_ns += fmax(0, study->groups[i].total_ns);
    return all_ns > 0 ? 100 * group->total_ns / all_ns : 100;
}

/* Each takes a run of ncu. So with many launches, only each kernel's typical one is read. */
void study_look_closely(KernelGroups *study, const char *path) {
    enum { MOST = 6 };
    size_t chosen[MOST], count = 0;
    bool all = study->launch_count <= MOST;
    for (; count < MOST && count < (all ? study->launch_count : study->group_count); count++)
        chosen[count] = (size_t)((all ? study->launches[count] : study->groups[count].typical) -
                                 study->report.launches);
    report_read_closely(path, study->ruleset->wanted, &study->report, chosen, count);
}

json_t *study_diagnose(const KernelGroups *study, const KernelLaunch *launch) {
    Facts facts = facts_of(study->ruleset, &study->report, launch);
    json_t *diagnosis = diagnose_launch(&facts, &study->ceilings);
    facts_free(&facts);
    return diagnosis;
}

json_t *study_diagnose_with(const KernelGroups *study, const KernelLaunch *launch,
                            json_t *verdicts) {
    json_t *diagnosis = study_diagnose(study, launch);
    for (size_t i = 0; i < json_array_size(verdicts); i++)
        if (study->groups[i].typical == launch)
            json_object_set(diagnosis, "judge", json_array_get(verdicts, i));
    return diagnosis;
}

void study_free(KernelGroups *study) {
    report_free(&study->report);
    free(study->launches);
    free(study->groups);
}
