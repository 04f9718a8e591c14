/* The files of a run directory are all worked out from its record, and are written again after each
 * event, so that the best so far is on disk whenever the run stops. */
#include "agent/cli/optimize_session.h"

#include <math.h>
#include <unistd.h>

#include "agent/cli/common_options.h"
#include "agent/cli/saved_options.h"
#include "agent/cli/stepper.h"
#include "agent/common/line_diff.h"
#include "agent/common/terminal.h"
#include "agent/export/launcher.h"
#include "agent/export/torch_extension.h"
#include "agent/kernel_report/optimization_output.h"
#include "agent/optimize/proposal.h"
#include "agent/optimize/standing.h"
#include "runtime/base/editor.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { DEFAULT_TURNS = 8 };

void declare_export_option(CommandLine *line, OptimizeOptions *options) {
    command_line_option(line,
                        (Option){"--export", 0, "torch",
                                 "With --reference: write the result as a PyTorch extension too.",
                                 .text = &options->export});
}

bool check_export_option(const OptimizeOptions *options, bool has_module, Error *error) {
    if (options->export && !is_listed_word("torch pytorch", options->export))
        return FAIL(error, "--export takes only torch");
    return !options->export || has_module ||
           FAIL(error, "--export torch needs --reference FILE.py");
}

void optimize_options_declare(CommandLine *line, OptimizeOptions *options) {
    *options = (OptimizeOptions){.turns = DEFAULT_TURNS, .tokens = NAN, .time_limit_s = NAN};
    command_line_section(line, "The search");
    command_line_option(line,
                        (Option){"--max-turns", 0, "N", "The most replies of the model, in all.",
                                 .integer = &options->turns, .min = 1, .max = 1000});
    command_line_option(line, (Option){"--max-tokens", 0, "N",
                                       "Start no turn once the model has used this many tokens.",
                                       .number = &options->tokens, .min = 1, .max = 1e12});
    command_line_option(line, (Option){"--time-limit", 0, "SECONDS",
                                       "Start no turn after this long. The winner is then checked.",
                                       .number = &options->time_limit_s, .min = 0.001, .max = 1e7});
    command_line_option(line, (Option){"--no-sanitize", 0, NULL,
                                       "Do not run compute-sanitizer on the winner.",
                                       .flag = &options->skips_sanitizer});
    command_line_option(line, (Option){"--step", 0, NULL,
                                       "Show each rewrite as a diff, to be run, edited or skipped.",
                                       .flag = &options->step});
    declare_export_option(line, options);
    model_options_declare(line, &options->model);
    gpu_options_declare(line, &options->gpu, NULL);
    gpu_options_declare_timeouts(line, &options->gpu);
}

static void write_code(const Optimization *run, const Attempt *best, const RunDir *dir,
                       Error *error) {
    json_t *launch = exported_launch(run, best), *text;
    char *header = launcher_header(run, best, error);
    run_dir_write(dir, "best.cu", attempt_source(run, best), error);
    run_dir_write_json(dir, "best.json", launch, error);
    if (header)
        run_dir_write_taken(dir, "best.cuh", header, error);
    json_t *files = run->budget.exports_torch && optimization_module(run)
                        ? torch_extension_files(run, best, error)
                        : NULL;
    const char *name;
    json_object_foreach(files, name, text) {
        char *path = format_string("torch/%s", name);
        run_dir_write(dir, path, json_string_value(text), error);
        free(path);
    }
    json_decref(files);
    json_decref(launch);
}

/* The only kernel that was right in the search may fail the final check. */
static void remove_code(const RunDir *dir) {
    static const char *const names[] = {"best.cu", "best.json", "best.cuh", "torch/extension.cu",
                                        "torch/optimized.py"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = format_string("%s/%s", dir->path, names[i]);
        unlink(path);
        free(path);
    }
}

static bool write_files(const OptimizeResult *result, Error *error) {
    const Optimization *run = &result->run;
    const RunDir *dir = &result->dir;
    if (!dir->path || !run->attempt_count)
        return true;
    json_t *summary = optimization_to_json(run, dir->path);
    if (exported_attempt(run))
        write_code(run, exported_attempt(run), dir, error);
    else
        remove_code(dir);
    run_dir_write_json(dir, "optimize.json", summary, error);
    for (Markup markup = 0; REPORT_FILES[markup]; markup++)
        run_dir_write_taken(dir, REPORT_FILES[markup], optimization_report(run, markup), error);
    json_decref(summary);
    return !error_is_set(error);
}

static bool note_event(OptimizeWatcher *self, const OptimizeResult *result, const Attempt *attempt,
                       Error *error) {
    OptimizeDisplay *display = (OptimizeDisplay *)self;
    if (attempt && (attempt->source || !attempt->was_skipped)) {
        char *line = attempt_progress(&result->run, attempt);
        report_progress(&display->console.reporter, "%s", line);
        free(line);
    }
    return (attempt || settings_save_gpus(&result->dir, display->line, error)) &&
           write_files(result, error);
}

static void print_rewrite(const PendingRewrite *rewrite, const char *source) {
    char *diff = line_diff(rewrite->base_source, source);
    printf("\nAttempt %zu, as changes to attempt %zu. The expected speed-up is %s.\n",
           rewrite->number, rewrite->based_on, figure_of(rewrite->expected_speedup).text);
    print_wrapped(stdout, "Hypothesis: ", rewrite->hypothesis);
    print_plain(stdout, "\n%s\n", *diff ? diff : "The source is the same.\n");
    free(diff);
}

static void print_from_file(const PendingRewrite *rewrite) {
    Text source = {0};
    file_read(rewrite->path, MAX_PROPOSED_SOURCE_BYTES, &source, &(Error){0});
    print_rewrite(rewrite, text_string(&source));
    text_free(&source);
}

/* The end of the input counts as quitting. */
static ReviewDecision review(OptimizeWatcher *self, const PendingRewrite *rewrite) {
    OptimizeDisplay *display = (OptimizeDisplay *)self;
    if (!display->runs_the_rest)
        print_from_file(rewrite);
    ReviewDecision decision = REVIEW_RUN;
    for (bool is_decided = display->runs_the_rest; !is_decided;) {
        char *typed = prompt_line("[r]un, [e]dit, [s]kip, [c]ontinue without stopping, [q]uit: ");
        Error error = {0};
        is_decided = true;
        if (!typed || is_listed_word("q quit", typed)) {
            decision = REVIEW_QUIT;
        } else if (is_listed_word("s skip", typed)) {
            decision = REVIEW_SKIP;
        } else if (is_listed_word("c continue", typed)) {
            display->runs_the_rest = true;
        } else if (*typed && !is_listed_word("r run", typed)) {
            is_decided = false;
            if (is_listed_word("e edit", typed) && run_editor(rewrite->path, &error))
                print_from_file(rewrite);
        }
        if (error_is_set(&error))
            print_plain(stdout, "%s\n", error.message);
        free(typed);
    }
    return decision;
}

void replay_rewrites(const Optimization *run) {
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++) {
        const Attempt *attempt = &run->attempts[i];
        PendingRewrite rewrite = {.number = i,
                                  .based_on = attempt->based_on,
                                  .hypothesis = attempt->hypothesis,
                                  .expected_speedup = attempt->expected_speedup,
                                  .base_source =
                                      attempt_source(run, &run->attempts[attempt->based_on])};
        print_rewrite(&rewrite, attempt->source);
        char *outcome = attempt_progress(run, attempt);
        print_plain(stdout, "%s\n%s\n", outcome, attempt->detail ? attempt->detail : "");
        free(outcome);
        char *typed = prompt_line("Enter shows the next, and q the result: ");
        bool goes_on = typed && !is_listed_word("q quit c continue", typed);
        free(typed);
        if (!goes_on)
            return;
    }
}

OptimizeDisplay optimize_display_open(const CommandLine *line) {
    return (OptimizeDisplay){.watcher.note_event = note_event,
                             .watcher.make_extension = torch_extension_files,
                             .console = console_open(line->quiet),
                             .line = line};
}

bool optimize_session_of(OptimizeDisplay *display, const OptimizeOptions *options,
                         OptimizeSession *session, Error *error) {
    Reporter *reporter = &display->console.reporter;
    if (!model_options_read(&options->model, &display->endpoint, &display->client, error))
        return false;
    endpoint_forget_keys();
    display->watcher.review = options->step ? review : NULL;
    *session = (OptimizeSession){.worker = gpu_options_for_worker(&options->gpu, reporter),
                                 .model = {&display->endpoint, display->client, NULL, 0},
                                 .reporter = reporter,
                                 .watcher = &display->watcher};
    return true;
}

/* A request that has been answered must not be taken for a new one. */
static bool save_request(const OptimizeResult *result, Error *error) {
    if (result->request)
        return run_dir_write(&result->dir, "request.md", result->request, error);
    char *path = format_string("%s/request.md", result->dir.path);
    if (result->run.end != SEARCH_GOES_ON)
        unlink(path);
    free(path);
    return true;
}

static ExitStatus print_result(OptimizeDisplay *display, const OptimizeResult *result,
                               const char *directory, bool as_json) {
    const Optimization *run = &result->run;
    Reporter *reporter = &display->console.reporter;
    if (as_json && run->attempt_count)
        print_json_output(optimization_to_json(run, directory));
    else if (run->attempt_count && !result->request)
        print_optimization(stdout, run);
    fflush(stdout);
    if (result->request) {
        print_plain(stderr,
                    "sonde: give the model %s/request.md, save its answer, and run:\n"
                    "  sonde resume %s --reply FILE\n",
                    directory, directory);
        return EXIT_PAUSED;
    }
    bool has_code = run->attempt_count && exported_attempt(run);
    if (result->dir.path && has_code)
        report_progress(reporter, "best.cu, best.json, best.cuh and the report are in %s.",
                        result->dir.path);
    if (run->end == SEARCH_GOES_ON)
        report_warning(reporter, "The search is not finished. 'sonde resume %s' carries it on.",
                       directory ? directory : "RUN_DIR");
    bool is_unfinished = run->end == SEARCH_GOES_ON || run->end == STOPPED_AS_MODEL_FAILED;
    bool has_bad_export = is_listed_word("differs failed", string_or_empty(run->export, "status"));
    return is_unfinished || has_bad_export || !has_code ? EXIT_PROBLEM : EXIT_ANSWERED;
}

ExitStatus optimize_display_result(OptimizeDisplay *display, const OptimizeResult *result,
                                   const char *directory, bool as_json, Error *error) {
    endpoint_free(&display->endpoint);
    json_decref(display->client.extra_body);
    if (result->compiler_log.length)
        print_plain(stderr, "%s\n", result->compiler_log.data);
    if (error_is_set(error) && (error->kind == ERROR_BAD_INPUT || !result->run.attempt_count))
        return print_failure(error);
    Error writing = {0};
    if (result->dir.path && !(write_files(result, &writing) && save_request(result, &writing)))
        error_set_kind(error, ERROR_FAILED, "%s", writing.message);
    ExitStatus status = print_result(display, result, directory, as_json);
    return error_is_set(error) ? print_failure(error) : status;
}
