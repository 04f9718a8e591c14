#include "runtime/ncu/collect.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/ncu/invocation.h"
#include "runtime/ncu/ranking.h"

enum { LAST_WORDS_BYTES = 500, MAX_RERUNS = 8 };
/* A kernel with less of the time than this is not worth a pass, unless it was asked for. */
static const double WORTH_SHARE = 0.02;

typedef struct {
    const Collection *order;
    Capture *capture;
    Ranking ranking;
    size_t reports;
    bool halted; /* no later pass could do better */
} Collector;

static long program_status(const char *log, int ncus_status) {
    static const char mark[] = "returned an error code (";
    const char *code = strstr(log, mark);
    return code ? strtol(code + strlen(mark), NULL, 10) : ncus_status;
}

static void explain_crash(Capture *capture, const char *log, int status, const char *path,
                          const char *last_words) {
    char *how =
        strstr(log, "LaunchFailed")
            ? copy_string("a kernel of it faulted; compute-sanitizer can say where")
            : format_string("its exit status or signal was %ld", program_status(log, status));
    capture_fail(capture, CAPTURE_CRASHED, "The program failed: %s. Its output is in %s%s%s", how,
                 path, *last_words ? ", and ends:\n" : ".", last_words);
    free(how);
}

/* What ran before a crash or a hang is still worth a look. */
static bool is_worth_reading(const Capture *capture) {
    return !interrupted() && (!capture->problem || capture->problem == CAPTURE_CRASHED ||
                              capture->problem == CAPTURE_HUNG);
}

/* Gives ncu's log. A full pass that is late is the last. */
static Text run_pass(Collector *collector, Pass *pass, const char *name) {
    const Collection *order = collector->order;
    Capture *capture = collector->capture;
    bool stops_early = order->stop_early || capture->problem == CAPTURE_HUNG;
    if (stops_early)
        STRING_LIST_ADD(&pass->words, "--kill", "yes");
    /* ncu would take these for its own options, or for a file of them. */
    if (strchr("-@", order->command->items[0][0]))
        STRING_LIST_ADD(&pass->words, "env");
    string_list_extend(&pass->words, order->command);
    pass_note(pass, capture);
    char *path = format_string("%s/%s.out", order->directory, name);
    Error error = {0};
    int status;
    ProgramEnd end = program_run((Program){&pass->words, path, now_seconds() + order->timeout_s},
                                 &status, &error);
    Text last_words = file_tail(path, LAST_WORDS_BYTES);
    if (end == PROGRAM_INTERRUPTED)
        capture_fail(capture, CAPTURE_INTERRUPTED, "Profiling was interrupted.");
    if (end == PROGRAM_NOT_STARTED)
        capture_fail(capture, CAPTURE_NCU_FAILED, "%s.", error.message);
    if (end == PROGRAM_LATE)
        capture_fail(capture, CAPTURE_HUNG,
                     "The program had not ended after %g s, and was killed. ncu runs one kernel at "
                     "a time, so kernels that wait for each other hang. Its output is in %s.",
                     order->timeout_s, path);
    Text log = pass_judge(pass, text_string(&last_words), capture);
    long code = program_status(text_string(&log), SIGKILL);
    bool was_stopped = stops_early && pass_has_report(pass) &&
                       (code == SIGKILL || code == SIGTERM) &&
                       !strstr(text_string(&log), "LaunchFailed");
    if (status && !was_stopped)
        explain_crash(capture, text_string(&log), status, path, text_string(&last_words));
    collector->halted =
        (end == PROGRAM_LATE && collector->ranking.kernel_count) || !is_worth_reading(capture);
    text_free(&last_words);
    free(path);
    return log;
}

static void add_count(Pass *pass, const char *option, size_t count) {
    string_list_add(&pass->words, option);
    string_list_add_format(&pass->words, "%zu", count);
}

static void read_survey(Collector *collector, const Pass *pass) {
    Ranking *ranking = &collector->ranking;
    Capture *capture = collector->capture;
    const Import imports[] = {{pass->report, PAGE_RAW, EVERY_LAUNCH, &ranking->names.text},
                              {pass->report, PAGE_SYMBOLS, EVERY_LAUNCH, &ranking->symbols.text}};
    Error error = {0};
    if (!pass_has_report(pass))
        capture_fail(capture, CAPTURE_NO_KERNELS,
                     "The program ran, but launched no CUDA kernel. Check that it finds the GPU; "
                     "its output is in %s/survey.out.",
                     collector->order->directory);
    else if (!ncu_import(pass->ncu, imports, COUNT_OF(imports), &error) ||
             !ranking_read(ranking, &error))
        capture_fail(capture, CAPTURE_NCU_FAILED, "%s: %s.", pass->report, error.message);
    for (const RankedKernel *kernel = ranking->kernels;
         kernel < ranking->kernels + ranking->kernel_count; kernel++)
        json_array_append_new(capture->kernels,
                              json_pack("{so sI so}", "kernel", make_string(kernel->name),
                                        "launches", (json_int_t)kernel->launches, "total_ns",
                                        make_number(kernel->total_ns)));
    if (ranking->names.launch_count >= collector->order->max_launches)
        text_join(&capture->message, "\n", "Only the program's first %zu launches were looked at.",
                  collector->order->max_launches);
}

/* One metric needs no replay, and the caches stay as the program leaves them. */
static void survey(Collector *collector) {
    Pass pass;
    if (pass_open(&pass, collector->order->directory, "survey", collector->capture)) {
        report_progress(collector->order->reporter, "Timing every launch.");
        STRING_LIST_ADD(&pass.words, "--cache-control", "none", "--metrics", DURATION_METRIC);
        add_count(&pass, "--launch-count", collector->order->max_launches);
        Text log = run_pass(collector, &pass, "survey");
        text_free(&log);
        if (!collector->halted)
            read_survey(collector, &pass);
    }
    pass_free(&pass);
}

static size_t choose_kernels(Collector *collector, size_t ranks[MOST_COLLECTED]) {
    const Collection *order = collector->order;
    const Ranking *ranking = &collector->ranking;
    double all_ns = 0;
    for (size_t i = 0; i < ranking->kernel_count; i++)
        all_ns += ranking->kernels[i].total_ns;
    size_t count = 0;
    for (size_t i = 0; i < ranking->kernel_count && count < order->top && count < MOST_COLLECTED;
         i++)
        if (order->filter ? pattern_finds(order->filter, ranking->kernels[i].name)
                          : !i || ranking->kernels[i].total_ns >= WORTH_SHARE * all_ns)
            ranks[count++] = i;
    if (ranking->kernel_count && !count)
        capture_fail(collector->capture, CAPTURE_NO_KERNELS,
                     "--kernel matches none of the program's %zu kernels. The costliest is %.300s.",
                     ranking->kernel_count, ranking->kernels->name);
    return count;
}

static void add_kernel_filter(Pass *pass, const Ranking *ranking, const size_t ranks[],
                              size_t count) {
    Text filter = {0};
    for (size_t i = 0; i < count; i++) {
        text_add(&filter, i ? "|" : "regex:^(");
        for (const char *at = ranking->kernels[ranks[i]].symbol; *at; at++)
            text_add(&filter, "%c", isalnum((unsigned char)*at) || *at == '_' ? *at : '.');
    }
    text_add(&filter, ")$");
    STRING_LIST_ADD(&pass->words, "--kernel-name-base", "mangled", "--kernel-name", filter.data);
    text_free(&filter);
}

static void add_metrics(Pass *pass, json_t *metrics) {
    Text list = {0};
    for (size_t i = 0; i < json_array_size(metrics); i++)
        text_join(&list, ",", "%s", string_at(metrics, i));
    if (list.length)
        STRING_LIST_ADD(&pass->words, "--metrics", list.data);
    text_free(&list);
}

typedef enum { CAUGHT, MISSED, REJECTED } Catch;

static Catch try_stretch(Collector *collector, const size_t ranks[], size_t count, size_t skip) {
    const Collection *order = collector->order;
    Capture *capture = collector->capture;
    char *name = collector->reports ? format_string("report-%zu", collector->reports + 1)
                                    : copy_string("report");
    CaptureProblem earlier = capture->problem;
    Pass pass;
    pass_open(&pass, order->directory, name, capture);
    pass_ask_for_everything(&pass);
    add_metrics(&pass, order->metrics);
    add_kernel_filter(&pass, &collector->ranking, ranks, count);
    add_count(&pass, "--launch-skip", skip);
    add_count(&pass, "--launch-count", count);
    Text log = run_pass(collector, &pass, name);
    Catch result = ncu_drop_unknown_metrics(order->metrics, text_string(&log))       ? REJECTED
                   : is_worth_reading(capture) && pass_import(&pass, count, capture) ? CAUGHT
                                                                                     : MISSED;
    if (result == REJECTED) {
        capture->problem = earlier;
        collector->halted = false;
        unlink(pass.report);
        if (!earlier)
            text_free(&capture->message);
    }
    collector->reports += pass_has_report(&pass);
    text_free(&log);
    pass_free(&pass);
    free(name);
    return result;
}

/* A program need not make the same launches twice: one that tunes itself does not. */
static void profile_stretch(Collector *collector, const size_t ranks[], size_t count, size_t skip) {
    Catch result = REJECTED;
    for (int tries = 0; result == REJECTED && tries < MAX_RERUNS; tries++)
        result = try_stretch(collector, ranks, count, skip);
    if (result == CAUGHT || collector->halted)
        return;
    bool caught = skip && try_stretch(collector, ranks, count, 0) == CAUGHT;
    text_join(&collector->capture->message, "\n",
              "The program made other launches when it was run again, so %.200s was %s.",
              collector->ranking.kernels[*ranks].name,
              caught ? "profiled at its first, which may not be typical" : "not profiled");
}

static void profile_kernels(Collector *collector, const size_t ranks[], size_t count) {
    for (size_t done = 0, together; done < count && !collector->halted; done += together) {
        size_t skip;
        together = count - done;
        while ((skip = ranking_find_stretch(&collector->ranking, ranks + done, together)) ==
               SIZE_MAX)
            together--;
        report_progress(collector->order->reporter,
                        "Collecting every counter for %zu of %zu kernels.", done + together, count);
        profile_stretch(collector, ranks + done, together, skip);
    }
    if (!collector->capture->launch_count)
        capture_fail(collector->capture, CAPTURE_NO_KERNELS, "No kernel was profiled.");
}

bool collect_can_start(const StringList *command, Capture *capture) {
    const char *word = command->items[0];
    char *program = program_find(word), *ncu = NULL;
    if (!program)
        capture_fail(capture, CAPTURE_NO_PROGRAM,
                     access(word, F_OK) != 0 ? "The program %.300s was not found."
                     : strchr(word, '/')
                         ? "%.300s is not executable; put its interpreter before it."
                         : "%.300s is not on the PATH; put ./ or its interpreter before it.",
                     word);
    else
        ncu = pass_find_ncu(capture);
    bool can = ncu != NULL;
    free(program);
    free(ncu);
    return can;
}

void collect(const Collection *collection, Capture *capture) {
    Collector collector = {.order = collection, .capture = capture};
    survey(&collector);
    size_t ranks[MOST_COLLECTED];
    profile_kernels(&collector, ranks, choose_kernels(&collector, ranks));
    ranking_free(&collector.ranking);
}
