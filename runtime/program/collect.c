/* Runs the program once to time the launches, and ranks the kernels. Kernels whose typical launches
 * are consecutive are then profiled together, in one further run for each such group. The files of
 * the timing run are named "survey", and those of the others "report", "report-2" and so on. */
#include "runtime/program/collect.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/program/ranking.h"
#include "runtime/program/survey.h"

/* A kernel with a smaller fraction of the total time is not profiled, unless a filter names it. */
static const double MIN_TIME_FRACTION = 0.02;

typedef struct {
    Runner runner;
    Ranking ranking;    /* the capture's `kernels` are in the same order */
    StringList metrics; /* those of the options that ncu has not rejected */
    size_t report_count;
} Collector;

static size_t choose_kernels(Collector *collector, size_t ranks[MAX_COLLECTED_KERNELS]) {
    const CollectOptions *options = collector->runner.options;
    const Ranking *ranking = &collector->ranking;
    double all_ns = 0;
    for (size_t i = 0; i < ranking->kernel_count; i++)
        all_ns += ranking->kernels[i].total_ns;
    size_t count = 0;
    for (size_t i = 0;
         i < ranking->kernel_count && count < options->top && count < MAX_COLLECTED_KERNELS; i++) {
        const RankedKernel *kernel = &ranking->kernels[i];
        bool is_costly = i == 0 || kernel->total_ns >= MIN_TIME_FRACTION * all_ns;
        if (options->filter ? pattern_finds(options->filter, kernel->names->name) : is_costly)
            ranks[count++] = i;
    }
    if (ranking->kernel_count && !count)
        capture_fail(collector->runner.capture, CAPTURE_NO_KERNELS,
                     "--kernel matches none of the program's %zu kernels. The costliest is %.300s.",
                     ranking->kernel_count, ranking->kernels->names->name);
    return count;
}

/* Any character of a symbol that a regular expression might treat specially becomes a dot. */
static void add_kernel_filter(Invocation *invocation, const Ranking *ranking, KernelSet kernels) {
    Text filter = {0};
    for (size_t i = 0; i < kernels.count; i++) {
        text_add(&filter, i ? "|" : "regex:^(");
        for (const char *at = ranking->kernels[kernels.ranks[i]].names->symbol; *at; at++)
            text_add(&filter, "%c", isalnum((unsigned char)*at) || *at == '_' ? *at : '.');
    }
    text_add(&filter, ")$");
    STRING_LIST_ADD(&invocation->words, "--kernel-name-base", "mangled", "--kernel-name",
                    filter.data);
    text_free(&filter);
}

/* Which launches of a set of kernels ncu is to profile. */
typedef struct {
    size_t skip;
    bool is_by_shape; /* the first launch with each grid, block and amount of shared memory */
} LaunchPick;

static bool is_same_shape(const TimedLaunch *a, const TimedLaunch *b) {
    return a->blocks == b->blocks && a->threads == b->threads;
}

/* Another grid or block counts for more than any difference in time. */
static double distance(const TimedLaunch *a, const TimedLaunch *b) {
    return !is_same_shape(a, b) + fabs(a->ns - b->ns) / (a->ns + b->ns + 1);
}

/* Returns the index of the profiled launch that is most like the typical one, or SIZE_MAX. */
static size_t closest_launch(const LaunchList *profiled, const RankedKernel *wanted) {
    size_t kernel, closest = SIZE_MAX;
    if (!name_index_find(&profiled->symbols, wanted->names->symbol, &kernel))
        return SIZE_MAX;
    for (size_t i = 0; i < profiled->launch_count; i++) {
        const TimedLaunch *launch = &profiled->launches[i];
        if (launch->kernel == kernel &&
            (closest == SIZE_MAX || distance(launch, wanted->typical) <
                                        distance(&profiled->launches[closest], wanted->typical)))
            closest = i;
    }
    return closest;
}

static void warn_of_other_shape(const TimedLaunch *profiled, const RankedKernel *kernel,
                                Capture *capture) {
    const TimedLaunch *typical = kernel->typical;
    if (profiled->blocks > 0 && typical->blocks > 0 && !is_same_shape(profiled, typical))
        text_join(&capture->message, "\n",
                  "The profiled launch of %.200s has %.0f blocks of %.0f threads, but a typical "
                  "one has %.0f of %.0f, so its findings may not apply. If an autotuner runs "
                  "first, fix its choice and profile again.",
                  kernel->names->name, profiled->blocks, profiled->threads, typical->blocks,
                  typical->threads);
}

/* Adds to the capture one launch of each kernel that the report has, and returns how many. Each
 * such kernel's total takes ncu's spelling of its name, which differs from the C++ library's. */
static size_t import_launches(Collector *collector, const Invocation *invocation,
                              KernelSet kernels) {
    Capture *capture = collector->runner.capture;
    LaunchList profiled = {0};
    Error error = {0};
    if (invocation_has_report(invocation) &&
        !launch_list_import(invocation->ncu, invocation->report, &profiled, &error))
        capture_fail_to_import(capture, invocation->report, &error);
    size_t indices[MAX_COLLECTED_KERNELS], count = 0;
    for (size_t index = 0; index < profiled.launch_count; index++) {
        for (size_t i = 0; i < kernels.count; i++) {
            size_t rank = kernels.ranks[i];
            if (closest_launch(&profiled, &collector->ranking.kernels[rank]) != index)
                continue;
            indices[count++] = index;
            warn_of_other_shape(&profiled.launches[index], &collector->ranking.kernels[rank],
                                capture);
            free(capture->kernels[rank].name);
            capture->kernels[rank].name =
                copy_string(profiled.kernels[profiled.launches[index].kernel].name);
        }
    }
    launch_list_free(&profiled);
    return count ? invocation_import_some(invocation, indices, count, capture) : 0;
}

typedef enum { RUN_PROFILED, RUN_MISSED_LAUNCHES, RUN_REJECTED_METRICS } RunResult;

static RunResult profile_once(Collector *collector, KernelSet kernels, LaunchPick pick) {
    Runner *runner = &collector->runner;
    Capture *capture = runner->capture;
    char *name = collector->report_count ? format_string("report-%zu", collector->report_count + 1)
                                         : copy_string("report");
    CaptureProblem earlier = capture->problem;
    size_t earlier_message = capture->message.length;
    Invocation invocation;
    invocation_begin(&invocation, runner->options->directory, name, capture);
    invocation_collect_everything(&invocation);
    if (collector->metrics.count)
        ncu_add_metrics(&invocation.words, &collector->metrics);
    add_kernel_filter(&invocation, &collector->ranking, kernels);
    if (pick.is_by_shape)
        STRING_LIST_ADD(&invocation.words, "--filter-mode", "per-launch-config");
    invocation_add_count(&invocation, "--launch-skip", pick.skip);
    invocation_add_count(&invocation, "--launch-count", pick.is_by_shape ? 1 : kernels.count);
    Text log = runner_run_ncu(runner, &invocation, name);

    RunResult result = RUN_MISSED_LAUNCHES;
    if (ncu_drop_unknown_metrics(&collector->metrics, text_string(&log))) {
        /* The run will be repeated without those metrics, so its failure is forgotten. */
        result = RUN_REJECTED_METRICS;
        capture->problem = earlier;
        runner->halted = false;
        unlink(invocation.report);
        capture->message.length = earlier_message;
        text_add(&capture->message, "%s", "");
    } else if (is_worth_reading(capture) && import_launches(collector, &invocation, kernels)) {
        result = RUN_PROFILED;
    }
    collector->report_count += invocation_has_report(&invocation);
    text_free(&log);
    invocation_free(&invocation);
    free(name);
    return result;
}

/* A program may make other launches each time that it runs. If the launches that the timing run saw
 * do not come, the kernels' first launches are profiled. */
static void profile_set(Collector *collector, KernelSet kernels, LaunchPick pick) {
    RunResult result = RUN_REJECTED_METRICS;
    for (int tries = 0; result == RUN_REJECTED_METRICS && tries < NCU_MAX_RERUNS; tries++)
        result = profile_once(collector, kernels, pick);
    if (result == RUN_PROFILED || collector->runner.halted)
        return;
    bool profiled_first =
        pick.skip && profile_once(collector, kernels, (LaunchPick){0}) == RUN_PROFILED;
    text_join(&collector->runner.capture->message, "\n",
              "The program made different launches when it was run again, so %.200s was %s.",
              collector->ranking.kernels[kernels.ranks[0]].names->name,
              profiled_first ? "profiled at its first launch, which may not be typical"
                             : "not profiled");
}

/* Shortens the set to as many kernels as one run can profile, and says which launches it takes. No
 * count of launches finds the end of an autotuner's trials twice, so those are told by shape. With
 * --kill, ncu would stop at the first shape. */
static LaunchPick plan_run(const Collector *collector, KernelSet *kernels) {
    const Runner *runner = &collector->runner;
    bool runs_to_the_end = !runner->options->stop_early && runner->capture->problem != CAPTURE_HUNG;
    bool is_users_choice = runner->options->choice.range || runner->options->choice.has_skip;
    for (;; kernels->count--) {
        LaunchShapes shapes = ranking_shapes(&collector->ranking, *kernels);
        bool would_miss = is_users_choice && shapes.starts_untypically;
        if (runs_to_the_end && shapes.has_discarded && shapes.count <= MAX_SHAPES && !would_miss)
            return (LaunchPick){.is_by_shape = true};
        size_t skip = ranking_find_typical_launches(&collector->ranking, *kernels);
        if (skip != SIZE_MAX)
            return (LaunchPick){.skip = skip};
    }
}

static void profile_kernels(Collector *collector, const size_t ranks[], size_t count) {
    Runner *runner = &collector->runner;
    size_t done = 0;
    while (done < count && !runner->halted) {
        KernelSet kernels = {ranks + done, count - done};
        LaunchPick pick = plan_run(collector, &kernels);
        done += kernels.count;
        report_progress(runner->options->reporter,
                        "Collecting every counter for %zu of %zu kernels.", done, count);
        profile_set(collector, kernels, pick);
    }
    if (!runner->capture->launch_count)
        capture_fail(runner->capture, CAPTURE_NO_KERNELS, "No kernel was profiled.");
}

static void explain_missing_program(const char *word, Capture *capture) {
    if (access(word, F_OK) != 0)
        capture_fail(capture, CAPTURE_NO_PROGRAM, "The program %.300s was not found.", word);
    else if (strchr(word, '/'))
        capture_fail(capture, CAPTURE_NO_PROGRAM,
                     "%.300s is not executable; put its interpreter before it.", word);
    else
        capture_fail(capture, CAPTURE_NO_PROGRAM,
                     "%.300s is not on the PATH; put ./ or its interpreter before it.", word);
}

bool collect_can_start(const StringList *command, Capture *capture) {
    char *program = program_find(command->items[0]), *ncu = NULL;
    if (program)
        ncu = capture_find_ncu(capture);
    else
        explain_missing_program(command->items[0], capture);
    bool can_start = ncu != NULL;
    free(program);
    free(ncu);
    return can_start;
}

void collect(const CollectOptions *options, Capture *capture) {
    Collector collector = {.runner = {.options = options, .capture = capture}};
    if (options->metrics)
        string_list_extend(&collector.metrics, options->metrics);
    LaunchList launches = survey_program(&collector.runner);
    collector.ranking = ranking_of(&launches);
    for (size_t i = 0; i < collector.ranking.kernel_count; i++) {
        const RankedKernel *kernel = &collector.ranking.kernels[i];
        *PUSH(capture->kernels, capture->kernel_count) = (KernelTotal){
            copy_string(kernel->names->name), (double)kernel->launches, kernel->total_ns};
    }
    size_t ranks[MAX_COLLECTED_KERNELS] = {0};
    size_t count = choose_kernels(&collector, ranks);
    profile_kernels(&collector, ranks, count);
    ranking_free(&collector.ranking);
    launch_list_free(&launches);
    string_list_free(&collector.metrics);
    string_list_free(&collector.runner.launch_filter);
}
