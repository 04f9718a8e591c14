/* Runs ncu once to time the launches, and ranks the kernels. Kernels whose typical launches are
 * consecutive are then profiled together, in one further run for each such group. The files of the
 * timing run are named "survey", and those of the others "report", "report-2" and so on. */
#include "runtime/ncu/collect.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/ncu/invocation.h"
#include "runtime/ncu/ranking.h"

enum { OUTPUT_TAIL_BYTES = 500 };
/* A kernel with a smaller fraction of the total time is not profiled, unless a filter names it. */
static const double MIN_TIME_FRACTION = 0.02;

typedef struct {
    const CollectOptions *options;
    Capture *capture;
    Ranking ranking;
    StringList metrics; /* those of the options that ncu has not rejected */
    size_t report_count;
    bool halted; /* a further run of ncu would fail in the same way as the last */
} Collector;

/* Some kernels to profile in one run of ncu, as indices into the ranking. */
typedef struct {
    const size_t *ranks;
    size_t count;
} KernelSet;

/* Returns the program's exit status or signal as ncu logged it, or else `fallback`. */
static long program_status(const char *log, int fallback) {
    static const char mark[] = "returned an error code (";
    const char *code = strstr(log, mark);
    return code ? strtol(code + strlen(mark), NULL, 10) : fallback;
}

static void explain_crash(Capture *capture, const char *log, int status, const char *output_path,
                          const char *output_tail) {
    Text message = {0};
    if (strstr(log, "LaunchFailed"))
        text_add(&message,
                 "One of the program's kernels faulted; compute-sanitizer can say where.");
    else
        text_add(&message, "The program failed, with exit status or signal %ld.",
                 program_status(log, status));
    text_add(&message, " Its output is in %s", output_path);
    if (*output_tail)
        text_add(&message, ", and ends:\n%s", output_tail);
    else
        text_add(&message, ".");
    capture_fail(capture, CAPTURE_CRASHED, "%s", message.data);
    text_free(&message);
}

/* The kernels that ran before a crash or a hang can still be diagnosed. */
static bool is_worth_reading(const Capture *capture) {
    return !interrupted() && (!capture->problem || capture->problem == CAPTURE_CRASHED ||
                              capture->problem == CAPTURE_HUNG);
}

/* Whether the program ended only because ncu killed it, as --kill asks. */
static bool was_killed_by_ncu(const Invocation *invocation, const char *log) {
    long code = program_status(log, SIGKILL);
    return invocation_has_report(invocation) && (code == SIGKILL || code == SIGTERM) &&
           !strstr(log, "LaunchFailed");
}

/* Completes the command and runs it. Returns ncu's log, which the caller frees. */
static Text run_ncu(Collector *collector, Invocation *invocation, const char *name) {
    const CollectOptions *options = collector->options;
    Capture *capture = collector->capture;
    bool stops_early = options->stop_early || capture->problem == CAPTURE_HUNG;
    if (stops_early)
        STRING_LIST_ADD(&invocation->words, "--kill", "yes");
    /* ncu would take a program named "-x" for an option, and "@x" for a file of options. */
    if (strchr("-@", options->command->items[0][0]))
        STRING_LIST_ADD(&invocation->words, "env");
    string_list_extend(&invocation->words, options->command);
    invocation_record(invocation, capture, options->observer);

    char *output_path = format_string("%s/%s.out", options->directory, name);
    Program program = {.words = &invocation->words,
                       .output = output_path,
                       .deadline = now_seconds() + options->timeout_s};
    Error error = {0};
    int status;
    ProgramEnd end = program_run(program, &status, &error);
    if (end == PROGRAM_INTERRUPTED)
        capture_fail_as_interrupted(capture);
    if (end == PROGRAM_NOT_STARTED)
        capture_fail(capture, CAPTURE_NCU_FAILED, "%s.", error.message);
    if (end == PROGRAM_LATE)
        capture_fail(capture, CAPTURE_HUNG,
                     "The program had not ended after %g s, and was killed. ncu runs one kernel at "
                     "a time, so kernels that wait for each other hang. The program's output is in "
                     "%s.",
                     options->timeout_s, output_path);

    Text tail = file_tail(output_path, OUTPUT_TAIL_BYTES);
    Text log = invocation_check_log(invocation, text_string(&tail), capture);
    if (status && !(stops_early && was_killed_by_ncu(invocation, text_string(&log))))
        explain_crash(capture, text_string(&log), status, output_path, text_string(&tail));
    /* After a timing run that was late, the next run is tried with --kill. If a profiling run is
     * late too, no further one is tried. */
    bool is_timing_run = !collector->ranking.kernel_count;
    collector->halted = (end == PROGRAM_LATE && !is_timing_run) || !is_worth_reading(capture);
    text_free(&tail);
    free(output_path);
    return log;
}

static void add_count(Invocation *invocation, const char *option, size_t count) {
    string_list_add(&invocation->words, option);
    string_list_add_format(&invocation->words, "%zu", count);
}

static void read_timings(Collector *collector, const Invocation *invocation) {
    const CollectOptions *options = collector->options;
    Ranking *ranking = &collector->ranking;
    Capture *capture = collector->capture;
    const Import imports[] = {
        {invocation->report, PAGE_RAW, EVERY_LAUNCH, &ranking->names.text},
        {invocation->report, PAGE_SYMBOLS, EVERY_LAUNCH, &ranking->symbols.text}};
    Error error = {0};
    if (!invocation_has_report(invocation))
        capture_fail(capture, CAPTURE_NO_KERNELS,
                     "The program ran, but launched no CUDA kernel. Check that it finds the GPU; "
                     "its output is in %s/survey.out.",
                     options->directory);
    else if (!ncu_import(invocation->ncu, imports, COUNT_OF(imports), &error) ||
             !ranking_read(ranking, &error))
        capture_fail(capture, CAPTURE_NCU_FAILED, "%s: %s.", invocation->report, error.message);
    for (size_t i = 0; i < ranking->kernel_count; i++) {
        const RankedKernel *kernel = &ranking->kernels[i];
        *PUSH(capture->kernels, capture->kernel_count) =
            (KernelTotal){copy_string(kernel->name), (double)kernel->launches, kernel->total_ns};
    }
    if (ranking->names.launch_count >= options->max_launches)
        text_join(&capture->message, "\n", "Only the program's first %zu launches were timed.",
                  options->max_launches);
}

/* With only one metric, ncu need not replay any kernel, so this run is cheap. It also leaves the
 * caches alone, so that the times are close to those of a normal run. */
static void time_every_launch(Collector *collector) {
    const CollectOptions *options = collector->options;
    Invocation invocation;
    if (invocation_begin(&invocation, options->directory, "survey", collector->capture)) {
        report_progress(options->reporter, "Timing every launch.");
        STRING_LIST_ADD(&invocation.words, "--cache-control", "none", "--metrics", DURATION_METRIC);
        add_count(&invocation, "--launch-count", options->max_launches);
        Text log = run_ncu(collector, &invocation, "survey");
        text_free(&log);
        if (!collector->halted)
            read_timings(collector, &invocation);
    }
    invocation_free(&invocation);
}

static size_t choose_kernels(Collector *collector, size_t ranks[MAX_COLLECTED_KERNELS]) {
    const CollectOptions *options = collector->options;
    const Ranking *ranking = &collector->ranking;
    double all_ns = 0;
    for (size_t i = 0; i < ranking->kernel_count; i++)
        all_ns += ranking->kernels[i].total_ns;
    size_t count = 0;
    for (size_t i = 0;
         i < ranking->kernel_count && count < options->top && count < MAX_COLLECTED_KERNELS; i++) {
        const RankedKernel *kernel = &ranking->kernels[i];
        bool is_costly = i == 0 || kernel->total_ns >= MIN_TIME_FRACTION * all_ns;
        if (options->filter ? pattern_finds(options->filter, kernel->name) : is_costly)
            ranks[count++] = i;
    }
    if (ranking->kernel_count && !count)
        capture_fail(collector->capture, CAPTURE_NO_KERNELS,
                     "--kernel matches none of the program's %zu kernels. The costliest is %.300s.",
                     ranking->kernel_count, ranking->kernels->name);
    return count;
}

/* Any character of a symbol that a regular expression might treat specially becomes a dot. */
static void add_kernel_filter(Invocation *invocation, const Ranking *ranking, KernelSet kernels) {
    Text filter = {0};
    for (size_t i = 0; i < kernels.count; i++) {
        text_add(&filter, i ? "|" : "regex:^(");
        for (const char *at = ranking->kernels[kernels.ranks[i]].symbol; *at; at++)
            text_add(&filter, "%c", isalnum((unsigned char)*at) || *at == '_' ? *at : '.');
    }
    text_add(&filter, ")$");
    STRING_LIST_ADD(&invocation->words, "--kernel-name-base", "mangled", "--kernel-name",
                    filter.data);
    text_free(&filter);
}

typedef enum { RUN_PROFILED, RUN_MISSED_LAUNCHES, RUN_REJECTED_METRICS } RunResult;

/* Profiles one launch for each kernel of the set, after skipping `skip` launches of them. */
static RunResult profile_once(Collector *collector, KernelSet kernels, size_t skip) {
    Capture *capture = collector->capture;
    char *name = collector->report_count ? format_string("report-%zu", collector->report_count + 1)
                                         : copy_string("report");
    CaptureProblem earlier = capture->problem;
    Invocation invocation;
    invocation_begin(&invocation, collector->options->directory, name, capture);
    invocation_collect_everything(&invocation);
    if (collector->metrics.count)
        ncu_add_metrics(&invocation.words, &collector->metrics);
    add_kernel_filter(&invocation, &collector->ranking, kernels);
    add_count(&invocation, "--launch-skip", skip);
    add_count(&invocation, "--launch-count", kernels.count);
    Text log = run_ncu(collector, &invocation, name);

    RunResult result = RUN_MISSED_LAUNCHES;
    if (ncu_drop_unknown_metrics(&collector->metrics, text_string(&log))) {
        /* The run will be repeated without those metrics, so its failure is forgotten. */
        result = RUN_REJECTED_METRICS;
        capture->problem = earlier;
        collector->halted = false;
        unlink(invocation.report);
        if (!earlier)
            text_free(&capture->message);
    } else if (is_worth_reading(capture) &&
               invocation_import(&invocation, kernels.count, capture)) {
        result = RUN_PROFILED;
    }
    collector->report_count += invocation_has_report(&invocation);
    text_free(&log);
    invocation_free(&invocation);
    free(name);
    return result;
}

/* A program may make other launches each time that it runs, for example if it tunes itself. If the
 * launches that the timing run saw do not come, the kernels' first launches are profiled. */
static void profile_set(Collector *collector, KernelSet kernels, size_t skip) {
    RunResult result = RUN_REJECTED_METRICS;
    for (int tries = 0; result == RUN_REJECTED_METRICS && tries < NCU_MAX_RERUNS; tries++)
        result = profile_once(collector, kernels, skip);
    if (result == RUN_PROFILED || collector->halted)
        return;
    bool profiled_first = skip && profile_once(collector, kernels, 0) == RUN_PROFILED;
    text_join(&collector->capture->message, "\n",
              "The program made different launches when it was run again, so %.200s was %s.",
              collector->ranking.kernels[kernels.ranks[0]].name,
              profiled_first ? "profiled at its first launch, which may not be typical"
                             : "not profiled");
}

static void profile_kernels(Collector *collector, const size_t ranks[], size_t count) {
    size_t done = 0;
    while (done < count && !collector->halted) {
        /* Take as many of the remaining kernels as one run can profile. */
        KernelSet kernels = {ranks + done, count - done};
        size_t skip;
        while ((skip = ranking_find_typical_launches(&collector->ranking, kernels.ranks,
                                                     kernels.count)) == SIZE_MAX)
            kernels.count--;
        done += kernels.count;
        report_progress(collector->options->reporter,
                        "Collecting every counter for %zu of %zu kernels.", done, count);
        profile_set(collector, kernels, skip);
    }
    if (!collector->capture->launch_count)
        capture_fail(collector->capture, CAPTURE_NO_KERNELS, "No kernel was profiled.");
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
    Collector collector = {.options = options, .capture = capture};
    if (options->metrics)
        string_list_extend(&collector.metrics, options->metrics);
    time_every_launch(&collector);
    size_t ranks[MAX_COLLECTED_KERNELS] = {0};
    size_t count = choose_kernels(&collector, ranks);
    profile_kernels(&collector, ranks, count);
    ranking_free(&collector.ranking);
    string_list_free(&collector.metrics);
}
