/* sonde optimize. agent/optimize does the search. This file reads the options and any earlier
 * record, and agent/cli/optimize_session.c shows the result. */
#include "agent/commands/optimize.h"

#include <libgen.h>
#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/cli/launch_options.h"
#include "agent/cli/optimize_session.h"
#include "agent/cli/saved_options.h"
#include "agent/optimize/standing.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

typedef struct {
    const char *file, *run_dir, *ceilings;
    LaunchOptions launch;
    OptimizeOptions search;
    bool json;
} NewRunOptions;

static bool check_step(const OptimizeOptions *options, bool as_json, Error *error) {
    return !options->step || !as_json ||
           FAIL(error, "--step talks on standard output, so it cannot be used with --json");
}

static bool run_new(const NewRunOptions *options, OptimizeDisplay *display, OptimizeResult *result,
                    Error *error) {
    const OptimizeOptions *search = &options->search;
    LaunchSettings settings = {0};
    OptimizeSession session;
    bool has_module = options->launch.reference.file != NULL;
    if (!options->file && !has_module)
        return FAIL(error, "give KERNEL.cu, or --reference FILE.py; see 'sonde optimize --help'");
    bool ok = check_step(search, options->json, error) &&
              check_export_option(search, has_module, error) &&
              run_dir_is_free(options->run_dir, error) &&
              launch_options_read(&options->launch, &settings, error) &&
              optimize_session_of(display, search, &session, error);
    if (ok && !options->file && !display->endpoint.model)
        ok = FAIL(error, "with no KERNEL.cu, a model must write the kernel; name one with --model");
    if (ok) {
        session.sanitizer_timeout_s = options->launch.sanitizer_timeout_s;
        OptimizeRequest request = {.file = options->file,
                                   .reference = options->launch.reference,
                                   .settings = &settings,
                                   .run_dir = options->run_dir,
                                   .budget = {(size_t)search->turns, fmin(search->tokens, INFINITY),
                                              fmin(search->time_limit_s, INFINITY),
                                              !search->skips_sanitizer, search->export != NULL},
                                   .seed = launch_options_for_check(&options->launch, NULL).seed,
                                   .ceilings = options->ceilings};
        ok = optimize_kernel(request, session, result, error);
    }
    launch_settings_free(&settings);
    return ok;
}

ExitStatus optimize_main(CommandLine *line) {
    NewRunOptions options = {0};
    command_line_operand(line, (Operand){"KERNEL.cu", .text = &options.file, .is_optional = true});
    command_line_section(line, "What to optimize");
    command_line_option(line, (Option){"--kernel", 0, "REGEX",
                                       "The name of the kernel, if the file has several.",
                                       .text = &options.launch.given.new_kernel.kernel});
    command_line_option(line, (Option){"--ceilings", 0, "RUN_DIR",
                                       "Take the GPU's figures from this run of sonde.",
                                       .text = &options.ceilings});
    declare_reference_options(line, &options.launch);
    declare_seed_option(line, &options.launch);
    launch_options_declare_for_one_kernel(line, &options.launch);
    optimize_options_declare(line, &options.search);
    command_line_section(line, "Output");
    declare_json_option(line, &options.json);
    declare_run_dir_option(line, &options.run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        OptimizeDisplay display = optimize_display_open(line);
        OptimizeResult result = {0};
        Error error = {0};
        run_new(&options, &display, &result, &error);
        status = optimize_display_result(&display, &result, result.dir.path, options.json, &error);
        optimize_result_free(&result);
    }
    command_line_free(line);
    return status;
}

typedef struct {
    const char *directory, *reply;
    OptimizeOptions search;
    double sanitizer_timeout_s;
    bool json;
} ResumeRunOptions;

/* --max-turns and --max-tokens are new totals, and --time-limit counts from now. */
static OptimizeBudget budget_for(const Optimization *run, const CommandLine *line,
                                 const OptimizeOptions *options) {
    OptimizeBudget budget = run->budget;
    if (command_line_gave(line, "--max-turns"))
        budget.turns = (size_t)options->turns;
    if (!isnan(options->tokens))
        budget.tokens = options->tokens;
    if (!isnan(options->time_limit_s))
        budget.time_limit_s = run->elapsed_s + options->time_limit_s;
    budget.sanitizes = budget.sanitizes && !options->skips_sanitizer;
    budget.exports_torch = budget.exports_torch || options->export;
    return budget;
}

static bool has_work_left(const Optimization *run, const CommandLine *line,
                          const Endpoint *endpoint) {
    bool lacked_model = run->end == STOPPED_WITHOUT_MODEL || run->end == STOPPED_AS_MODEL_FAILED;
    bool has_new_budget = command_line_gave(line, "--max-turns") ||
                          command_line_gave(line, "--max-tokens") ||
                          command_line_gave(line, "--time-limit");
    return run->end == SEARCH_GOES_ON || (endpoint->model && (lacked_model || has_new_budget));
}

/* The same reply again is a mistake, unless the run was stopped before it had done its calls. */
static bool take_reply(const Optimization *run, const char *path, Text *reply,
                       OptimizeSession *session, Error *error) {
    if (!strings_equal(session->model.endpoint->provider, "file") || run->end != SEARCH_GOES_ON)
        return FAIL(error, "this run is not waiting for a reply");
    if (!reply_file_read(path, reply, error))
        return false;
    const Turn *last = run->reply_count ? &run->replies[run->reply_count - 1].turn : NULL;
    bool is_pending = optimization_has_pending_calls(run);
    if (last && strings_equal(text_string(&last->text), text_string(reply)))
        return is_pending ||
               FAIL(error, "%s: is the reply to the previous request; answer the new one", path);
    session->model.saved_replies = reply;
    session->model.saved_reply_count = 1;
    return !is_pending || FAIL(error, "the last reply's kernels have not all been run; resume "
                                      "without --reply first");
}

static bool run_further(ResumeRunOptions *options, CommandLine *line, OptimizeDisplay *display,
                        OptimizeResult *result, Error *error) {
    const Optimization *run = &result->run;
    Transcript transcript = {0};
    Text reply = {0};
    OptimizeSession session;
    bool ok =
        check_step(&options->search, options->json, error) &&
        run_dir_open(&result->dir, options->directory, error) &&
        optimization_read(options->directory, &transcript, &result->run, error) &&
        check_export_option(&options->search, optimization_module(run), error) &&
        settings_restore_model(options->directory, line, &options->search.model.choice, error) &&
        optimize_session_of(display, &options->search, &session, error) &&
        (!options->reply || take_reply(run, options->reply, &reply, &session, error));
    if (ok && run->end == SEARCH_GOES_ON && run->model && !display->endpoint.model)
        ok = FAIL(error, "a model drove this run; name it with --model or BASE_MODEL");
    bool is_finished = ok && !has_work_left(run, line, &display->endpoint);
    if (is_finished) {
        result->run.budget.exports_torch = run->budget.exports_torch || options->search.export;
        session.only_tests_extension =
            run->budget.exports_torch && !run->export && exported_attempt(run);
    }
    if (is_finished && !session.only_tests_extension) {
        report_warning(&display->console.reporter,
                       "This search had finished, so nothing is tried. --max-turns extends it.");
    } else if (ok && transcript_mend(&transcript, result->dir.transcript, error)) {
        session.sanitizer_timeout_s = options->sanitizer_timeout_s;
        optimize_further(budget_for(run, line, &options->search), session, result, error);
    }
    text_free(&reply);
    text_free(&transcript.text);
    return !error_is_set(error);
}

ExitStatus resume_optimization_main(CommandLine *line) {
    ResumeRunOptions options = {.sanitizer_timeout_s = DEFAULT_SANITIZER_TIMEOUT_S};
    command_line_operand(line, (Operand){"RUN_DIR", .text = &options.directory});
    optimize_options_declare(line, &options.search);
    declare_sanitizer_timeout_option(line, &options.sanitizer_timeout_s);
    command_line_section(line, "Input and output");
    command_line_option(line, (Option){"--reply", 0, "FILE",
                                       "With --provider file: the model's answer to the run's "
                                       "request.md, or - for standard input.",
                                       .text = &options.reply});
    declare_json_option(line, &options.json);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        OptimizeDisplay display = optimize_display_open(line);
        OptimizeResult result = {0};
        Error error = {0};
        run_further(&options, line, &display, &result, &error);
        status =
            optimize_display_result(&display, &result, options.directory, options.json, &error);
        optimize_result_free(&result);
    }
    command_line_free(line);
    return status;
}

ExitStatus replay_optimization_main(CommandLine *line) {
    const char *path = NULL, *run_dir = NULL;
    OptimizeOptions options = {0};
    bool as_json = false;
    command_line_operand(line, (Operand){"TRANSCRIPT", .text = &path});
    command_line_section(line, "Output");
    command_line_option(line,
                        (Option){"--step", 0, NULL, "Show each rewrite and its outcome in turn.",
                                 .flag = &options.step});
    declare_export_option(line, &options);
    declare_json_option(line, &as_json);
    declare_run_dir_option(line, &run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        OptimizeDisplay display = optimize_display_open(line);
        OptimizeResult result = {0};
        Transcript transcript = {0};
        Error error = {0};
        bool ok = check_step(&options, as_json, &error) &&
                  optimization_read(path, &transcript, &result.run, &error) &&
                  check_export_option(&options, optimization_module(&result.run), &error);
        result.run.budget.exports_torch = result.run.budget.exports_torch || options.export;
        if (ok && run_dir && run_dir_create(&result.dir, run_dir, &error))
            run_dir_append(&result.dir, text_string(&transcript.text), &error);
        if (ok && options.step)
            replay_rewrites(&result.run);
        char *copy = copy_string(path);
        const char *folder = directory_exists(path) ? path : dirname(copy);
        status =
            optimize_display_result(&display, &result, run_dir ? run_dir : folder, as_json, &error);
        free(copy);
        text_free(&transcript.text);
        optimize_result_free(&result);
    }
    command_line_free(line);
    return status;
}
