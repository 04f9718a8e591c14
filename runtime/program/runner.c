/* A run's exit status tells only that something failed. Under ncu, the log tells whether that was
 * ncu, the program or one of its kernels. */
#include "runtime/program/runner.h"

#include <signal.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/program.h"

enum { OUTPUT_TAIL_BYTES = 500 };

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

bool is_worth_reading(const Capture *capture) {
    return !interrupted() && (!capture->problem || capture->problem == CAPTURE_CRASHED ||
                              capture->problem == CAPTURE_HUNG);
}

typedef struct {
    ProgramEnd end;
    int status;
    char *output_path;
    Text output_tail;
} FinishedRun;

/* `hang_hint` is a sentence for the message about a program that is late, or "". */
static FinishedRun run_words(const Runner *runner, const StringList *words, const char *name,
                             const char *hang_hint) {
    const CollectOptions *options = runner->options;
    FinishedRun run = {.output_path = format_string("%s/%s.out", options->directory, name)};
    Program program = {
        .words = words, .output = run.output_path, .deadline = now_seconds() + options->timeout_s};
    Error error = {0};
    run.end = program_run(program, &run.status, &error);
    if (run.end == PROGRAM_INTERRUPTED)
        capture_fail_as_interrupted(runner->capture);
    if (run.end == PROGRAM_NOT_STARTED)
        capture_fail(runner->capture, CAPTURE_NCU_FAILED, "%s.", error.message);
    if (run.end == PROGRAM_LATE)
        capture_fail(runner->capture, CAPTURE_HUNG,
                     "The program had not ended after %g s, and was killed. %sThe program's output "
                     "is in %s.",
                     options->timeout_s, hang_hint, run.output_path);
    run.output_tail = file_tail(run.output_path, OUTPUT_TAIL_BYTES);
    return run;
}

/* After a timing run that was late, the next run is tried with --kill. If a profiling run is late
 * too, no further one is tried. */
static void conclude(Runner *runner, FinishedRun *run) {
    runner->halted =
        (run->end == PROGRAM_LATE && runner->has_timed) || !is_worth_reading(runner->capture);
    text_free(&run->output_tail);
    free(run->output_path);
}

void runner_run(Runner *runner, const StringList *lead, const char *name) {
    StringList words = {0};
    string_list_extend(&words, lead);
    string_list_extend(&words, runner->options->command);
    FinishedRun run = run_words(runner, &words, name, "");
    if (run.status)
        explain_crash(runner->capture, "", run.status, run.output_path,
                      text_string(&run.output_tail));
    conclude(runner, &run);
    string_list_free(&words);
}

/* Whether the program ended only because ncu killed it, as --kill asks. */
static bool was_killed_by_ncu(const Invocation *invocation, const char *log) {
    long code = program_status(log, SIGKILL);
    return invocation_has_report(invocation) && (code == SIGKILL || code == SIGTERM) &&
           !strstr(log, "LaunchFailed");
}

Text runner_run_ncu(Runner *runner, Invocation *invocation, const char *name) {
    const CollectOptions *options = runner->options;
    Capture *capture = runner->capture;
    string_list_extend(&invocation->words, &runner->launch_filter);
    bool stops_early = options->stop_early || capture->problem == CAPTURE_HUNG;
    if (stops_early)
        STRING_LIST_ADD(&invocation->words, "--kill", "yes");
    /* ncu would take a program named "-x" for an option, and "@x" for a file of options. */
    if (strchr("-@", options->command->items[0][0]))
        STRING_LIST_ADD(&invocation->words, "env");
    string_list_extend(&invocation->words, options->command);
    invocation_record(invocation, capture, options->observer);
    FinishedRun run =
        run_words(runner, &invocation->words, name,
                  "ncu runs one kernel at a time, so kernels that wait for each other hang. ");
    const char *tail = text_string(&run.output_tail);
    Text log = invocation_check_log(invocation, tail, capture);
    if (run.status && !(stops_early && was_killed_by_ncu(invocation, text_string(&log))))
        explain_crash(capture, text_string(&log), run.status, run.output_path, tail);
    conclude(runner, &run);
    return log;
}

void invocation_add_count(Invocation *invocation, const char *option, size_t count) {
    string_list_add(&invocation->words, option);
    string_list_add_format(&invocation->words, "%zu", count);
}
