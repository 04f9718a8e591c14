/* Both commands rebuild the tuning from its transcript. Resuming then goes on with the search, from
 * the sources that the transcript holds. */
#include "agent/commands/tune_again.h"

#include <libgen.h>
#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/cli/launch_options.h"
#include "agent/cli/saved_options.h"
#include "agent/cli/tune_session.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* --tries is the new total, and --time-limit counts from now. Each lifts the other limit if that
 * has been reached, and --tries also lifts a time limit that has not. */
static TuningBudget budget_for(const Tuning *tuning, const TuneBudgetOptions *options) {
    TuningBudget budget = tuning->budget;
    if (options->tries)
        budget = (TuningBudget){(size_t)options->tries, INFINITY};
    if (!isnan(options->time_limit_s)) {
        budget.time_limit_s = tuning->elapsed_s + options->time_limit_s;
        if (!options->tries && tuning->searched_count >= budget.tries)
            budget.tries = MAX_TRIES;
    }
    return budget;
}

static bool has_work_left(const Tuning *tuning, const TuneBudgetOptions *options) {
    if (tuning->status == TUNING_UNFINISHED ||
        (tuning->status == TUNING_NO_WINNER && options->skips_sanitizer))
        return true;
    TuningBudget budget = budget_for(tuning, options);
    return tuning->searched_count < budget.tries && tuning->elapsed_s < budget.time_limit_s &&
           (double)tuning->searched_count != number_in(tuning->start, "configurations") &&
           (options->tries || !isnan(options->time_limit_s));
}

static bool check_outputs(const TuneOutputOptions *output, const char *path, Error *error) {
    char *transcript = transcript_path(path);
    bool ok = tune_output_check(output, (const char *const[]){transcript}, 1, error);
    free(transcript);
    return ok;
}

ExitStatus resume_tuning_main(CommandLine *line) {
    const char *directory = NULL;
    TuneBudgetOptions budget;
    TuneGpuOptions gpus = {0};
    TuneOutputOptions output = {0};
    double sanitizer_timeout_s = DEFAULT_SANITIZER_TIMEOUT_S;
    command_line_operand(line, (Operand){"RUN_DIR", .text = &directory});
    command_line_section(line, "The search");
    tune_budget_declare(line, &budget);
    declare_sanitizer_timeout_option(line, &sanitizer_timeout_s);
    tune_gpus_declare(line, &gpus);
    tune_output_declare(line, &output);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        TuneDisplay display = tune_display_open(line);
        TuneResult result = {0};
        const Tuning *tuning = &result.tuning;
        Transcript transcript = {0};
        Error error = {0};
        bool ok = check_outputs(&output, directory, &error) &&
                  run_dir_open(&result.dir, directory, &error) &&
                  tuning_read(directory, &transcript, &result.tuning, &error);
        if (ok && !has_work_left(tuning, &budget))
            report_warning(&display.console.reporter,
                           "This search had finished, so nothing is tried. --tries or --time-limit "
                           "extends one that has configurations left.");
        else if (ok && settings_restore_gpus(directory, line, &error) &&
                 transcript_mend(&transcript, result.dir.transcript, &error) &&
                 settings_save_gpus(&result.dir, line, &error))
            tune_further(budget_for(tuning, &budget), tuning->sanitizes && !budget.skips_sanitizer,
                         tune_session_of(&display, &gpus, sanitizer_timeout_s), &result, &error);
        status = tune_display_result(&display, &output, &result, directory, &error);
        text_free(&transcript.text);
        tune_result_free(&result);
    }
    command_line_free(line);
    return status;
}

ExitStatus replay_tuning_main(CommandLine *line) {
    const char *path = NULL, *run_dir = NULL;
    TuneOutputOptions output = {0};
    command_line_operand(line, (Operand){"TRANSCRIPT", .text = &path});
    tune_output_declare(line, &output);
    declare_run_dir_option(line, &run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        TuneDisplay display = tune_display_open(line);
        TuneResult result = {0};
        Transcript transcript = {0};
        Error error = {0};
        if (check_outputs(&output, path, &error) &&
            tuning_read(path, &transcript, &result.tuning, &error) && run_dir &&
            run_dir_create(&result.dir, run_dir, &error))
            run_dir_append(&result.dir, text_string(&transcript.text), &error);
        char *copy = copy_string(path);
        const char *folder = directory_exists(path) ? path : dirname(copy);
        status =
            tune_display_result(&display, &output, &result, run_dir ? run_dir : folder, &error);
        free(copy);
        text_free(&transcript.text);
        tune_result_free(&result);
    }
    command_line_free(line);
    return status;
}
