/* The files of a run directory are all worked out from its transcript, so they are written again
 * after every resumption. */
#include "agent/cli/tune_session.h"

#include <math.h>
#include <unistd.h>

#include "agent/cli/common_options.h"
#include "agent/cli/saved_options.h"
#include "agent/kernel_report/tuning_json.h"
#include "agent/kernel_report/tuning_report.h"
#include "agent/kernel_report/tuning_text.h"
#include "agent/tune/ranking.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* Without a terminal, a line of progress is printed for each new leader, and otherwise this often.
 */
static const double QUIET_PROGRESS_S = 10;
static const char HEADER_FILE[] = "tuned.h", LAUNCH_FILE[] = "tuned.json";

void tune_budget_declare(CommandLine *line, TuneBudgetOptions *options) {
    *options = (TuneBudgetOptions){.time_limit_s = NAN};
    command_line_option(line, (Option){"--tries", 0, "N",
                                       "The most configurations to try in all. The default is 200, "
                                       "unless there is a --time-limit.",
                                       .integer = &options->tries, .min = 1, .max = MAX_TRIES});
    command_line_option(line,
                        (Option){"--time-limit", 0, "SECONDS",
                                 "Start no try after this long. The finalists are then checked.",
                                 .number = &options->time_limit_s, .min = 0.001, .max = 1e7});
    command_line_option(line, (Option){"--no-sanitize", 0, NULL,
                                       "Do not run compute-sanitizer on the winner.",
                                       .flag = &options->skips_sanitizer});
}

void tune_gpus_declare(CommandLine *line, TuneGpuOptions *options) {
    gpu_options_declare_several(line, &options->gpu, &options->every_device, &options->workers);
    gpu_options_declare_timeouts(line, &options->gpu);
}

void tune_output_declare(CommandLine *line, TuneOutputOptions *options) {
    command_line_section(line, "Output");
    declare_json_option(line, &options->json);
    command_line_option(line, (Option){"--output", 'o', "FILE", "Write that JSON to this file too.",
                                       .text = &options->result});
    command_line_option(line, (Option){"--header", 0, "FILE",
                                       "Write the winning values to this C header.",
                                       .text = &options->header});
    command_line_option(line, (Option){"--t4", 0, "FILE",
                                       "Write every try to this file, in the T4 format.",
                                       .text = &options->t4});
}

/* A path that was mistyped, or completed by the shell, must not cost the user a source file. So a
 * file is replaced only if it is empty, or starts as such an output does. */
static bool check_replaceable(const char *path, const char *start, Error *error) {
    if (strings_equal(path, "-"))
        return FAIL(error, "only -o can write to standard output");
    if (!file_can_replace(path, error))
        return false;
    char present[64] = "";
    FILE *file = file_is_stream(path) ? NULL : fopen(path, "rbe");
    size_t length = file ? fread(present, 1, sizeof present - 1, file) : 0;
    if (file)
        fclose(file);
    return !length || starts_with(present, start) ||
           FAIL(error, "%s: it holds something other than such an output, so it is not replaced",
                path);
}

bool tune_output_check(const TuneOutputOptions *options, const char *const inputs[], size_t count,
                       Error *error) {
    const char *const outputs[] = {strings_equal(options->result, "-") ? NULL : options->result,
                                   options->header, options->t4};
    const char *const starts[] = {"{", TUNING_HEADER_START, "{"};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        if (!outputs[i])
            continue;
        for (size_t input = 0; input < count; input++)
            if (inputs[input] && files_are_same(outputs[i], inputs[input]))
                return FAIL(error, "%s: is an input, so it cannot be an output too", outputs[i]);
        for (size_t other = 0; other < i; other++)
            if (strings_equal(outputs[i], outputs[other]) && !file_is_stream(outputs[i]))
                return FAIL(error, "%s: each output needs a file of its own", outputs[i]);
        if (!check_replaceable(outputs[i], starts[i], error))
            return false;
    }
    return true;
}

static void show_try(TuneProgress *self, const Tuning *tuning) {
    TuneDisplay *display = (TuneDisplay *)self;
    if (!display->console.redraws && tuning->leader == display->shown_leader &&
        now_seconds() < display->shown_s + QUIET_PROGRESS_S)
        return;
    display->shown_leader = tuning->leader;
    display->shown_s = now_seconds();
    char *text = tuning_progress(tuning);
    console_show_status(&display->console, text);
    free(text);
}

static bool save_options(TuneProgress *self, const RunDir *dir, Error *error) {
    return settings_save_gpus(dir, ((TuneDisplay *)self)->line, error);
}

TuneDisplay tune_display_open(const CommandLine *line) {
    return (TuneDisplay){.progress = {show_try, save_options},
                         .console = console_open(line->quiet),
                         .line = line,
                         .shown_s = now_seconds()};
}

TuneSession tune_session_of(TuneDisplay *display, const TuneGpuOptions *gpus,
                            double sanitizer_timeout_s) {
    Reporter *reporter = &display->console.reporter;
    TuneSession session = {
        .gpus = {gpu_options_for_worker(&gpus->gpu, reporter), &gpus->workers, gpus->every_device},
        .sanitizer_timeout_s = sanitizer_timeout_s,
        .watchers = {reporter, &display->progress}};
    if (gpus->every_device)
        session.gpus.options.device = 0;
    return session;
}

/* Writes the text into the run directory if there is one, and to the path if there is one. It frees
 * the text. A failure does not keep the other files from being written. */
static void write_both(const RunDir *dir, const char *name, const char *path, char *text,
                       Error *error) {
    if (dir->path)
        run_dir_write(dir, name, text, error);
    if (path)
        file_replace(path, text, error);
    free(text);
}

static char *take_dump(json_t *json) {
    char *text = dump_pretty(json);
    json_decref(json);
    return text;
}

/* The winner of an earlier part of the search may since have failed. */
static void remove_winners_files(const RunDir *dir) {
    const char *const names[] = {HEADER_FILE, LAUNCH_FILE};
    for (size_t i = 0; dir->path && i < COUNT_OF(names); i++) {
        char *path = format_string("%s/%s", dir->path, names[i]);
        unlink(path);
        free(path);
    }
}

static bool write_files(const TuneOutputOptions *options, const TuneResult *result,
                        const char *directory, Error *error) {
    const Tuning *tuning = &result->tuning;
    const RunDir *dir = &result->dir;
    const char *copy = strings_equal(options->result, "-") ? NULL : options->result;
    if (dir->path || copy)
        write_both(dir, "tune.json", copy, take_dump(tuning_to_json(tuning, directory)), error);
    if (dir->path || options->t4)
        write_both(dir, "t4.json", options->t4, take_dump(tuning_to_t4(tuning)), error);
    for (Markup markup = 0; dir->path && REPORT_FILES[markup]; markup++)
        run_dir_write_taken(dir, REPORT_FILES[markup], tuning_report(tuning, markup), error);
    const Try *best = tuning_best(tuning, ALL_CASES);
    /* The header of a finished search is not given up for the best so far of another. */
    bool keeps_header =
        tuning->status != TUNING_FINISHED && options->header && access(options->header, F_OK) == 0;
    if (best)
        write_both(dir, HEADER_FILE, keeps_header ? NULL : options->header, tuning_header(tuning),
                   error);
    else
        remove_winners_files(dir);
    json_t *launch = best ? tuning_launch_with(tuning, &best->configuration) : NULL;
    if (launch)
        write_both(dir, LAUNCH_FILE, NULL, take_dump(launch), error);
    return !error_is_set(error);
}

ExitStatus tune_display_result(TuneDisplay *display, const TuneOutputOptions *options,
                               const TuneResult *result, const char *directory, Error *error) {
    const Tuning *tuning = &result->tuning;
    Reporter *reporter = &display->console.reporter;
    console_clear_status(&display->console);
    if (result->compiler_log.length)
        print_plain(stderr, "%s\n", result->compiler_log.data);
    if (error_is_set(error) && (error->kind == ERROR_BAD_INPUT || !tuning->try_count))
        return print_failure(error);
    Error writing = {0};
    if (!write_files(options, result, directory, &writing))
        error_set_kind(error, ERROR_FAILED, "%s", writing.message);
    if (options->json || strings_equal(options->result, "-"))
        print_json_output(tuning_to_json(tuning, directory));
    else
        print_tuning(stdout, tuning);
    fflush(stdout);
    if (result->dir.path)
        report_progress(reporter, "The report and the other files are in %s.", result->dir.path);
    if (tuning->status == TUNING_UNFINISHED)
        report_warning(reporter, "The search is not finished. 'sonde resume %s' carries it on.",
                       directory ? directory : "RUN_DIR");
    if (error_is_set(error))
        return print_failure(error);
    return tuning->status == TUNING_FINISHED ? EXIT_ANSWERED : EXIT_PROBLEM;
}
