/* Prints the result of run, step, replay and resume. The table goes to standard output, unless the
 * results themselves do; everything else goes to standard error. */
#include "agent/cli/run_display.h"

#include "agent/report/run_text.h"
#include "agent/results/target_answer.h"

RunWatchers run_display_open(RunDisplay *display, bool quiet, bool step) {
    display->console = console_open(quiet);
    display->progress = progress_line(&display->console);
    if (!step)
        return (RunWatchers){&display->progress.hooks, &display->console.reporter};
    display->stepper = stepper_new(&display->progress);
    return (RunWatchers){&display->stepper.hooks, &display->console.reporter};
}

static void print_results(const RunResult *result, bool quiet, bool is_saved) {
    if (quiet) {
        run_print_problems(stderr, &result->ledger, STATUS_DISPUTED);
        return;
    }
    FILE *stream = strings_equal(result->output, "/dev/stdout") ? stderr : stdout;
    run_print(stream, &result->ledger);
    fflush(stream);
    if (is_saved && result->directory)
        print_plain(stderr, "\nResults are in %s. The evidence and the report are in %s.\n",
                    result->output, result->directory);
    else if (is_saved)
        print_plain(stderr, "\nResults are in %s.\n", result->output);
}

ExitStatus run_display_result(RunDisplay *display, const RunResult *result, const Error *error) {
    console_clear_status(&display->console);
    if (result->stop == STOP_PAUSED) {
        print_plain(stderr,
                    "sonde: paused for the model's turn %zu. Give it %s/" REQUEST_FILE
                    ", save its answer, and run:\n  sonde resume %s --reply FILE\n",
                    result->ledger.model.turn_count + 1, result->directory, result->directory);
        return EXIT_PAUSED;
    }
    if (result->has_results)
        print_results(result, display->console.quiet, !error_is_set(error));
    if (result->lost_link)
        report_warning(&display->console.reporter, "The link to the worker is lost: %s.",
                       result->lost_link);
    ExitStatus status = EXIT_ANSWERED;
    if (error_is_set(error))
        status = print_failure(error);
    else if (result->lost_link || !all_answered(&result->ledger))
        status = EXIT_PROBLEM;
    if (result->can_resume)
        print_plain(stderr, "To continue this run, use 'sonde resume %s'.\n", result->directory);
    return status;
}
