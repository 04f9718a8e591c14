/* sonde check. agent/check gives the verdict. This file reads the options, saves the run directory
 * if there is reason to, and prints the result. */
#include "agent/commands/check.h"

#include "agent/check/evaluation_json.h"
#include "agent/check/failing_input.h"
#include "agent/cli/common_options.h"
#include "agent/display/console.h"
#include "agent/kernel_report/profile_output.h"
#include "runtime/base/interrupt.h"

enum { CHECK_FORMAT = 1 };

json_t *check_result_to_json(const CheckResult *result) {
    const Evaluation *evaluation = &result->evaluation;
    json_t *json = json_pack("{si}", "format", CHECK_FORMAT);
    json_object_update_new(json, verdict_to_json(evaluation));
    json_object_set_new(json, "timing",
                        evaluation->has_timing ? timing_to_json(&evaluation->timing) : json_null());
    json_object_set_new(json, "old_timing",
                        evaluation->has_reference ? timing_to_json(&evaluation->reference_timing)
                                                  : json_null());
    json_object_set_new(json, "cold_caches", json_boolean(evaluation->cold_caches));
    put_string(json, "directory", result->dir.path);
    return json;
}

static bool save(const CheckCommandOptions *options, const KernelProblem *problem, Worker *worker,
                 CheckResult *result, Error *error) {
    Reporter *reporter = worker_reporter(worker);
    KernelCheck *check = &result->evaluation.check;
    if (!options->run_dir && !check->failing_job.contender_count)
        return true;
    bool ok = run_dir_create_bare(&result->dir, options->run_dir, error) &&
              problem_save(problem, &result->dir, reporter, error) &&
              failing_input_save(check, result->dir.path, reporter, error);
    if (ok) {
        failing_input_save_from_module(check, worker, result->dir.path);
        json_t *json = check_result_to_json(result);
        ok = run_dir_write_json(&result->dir, "check.json", json, error);
        json_decref(json);
    }
    return ok || error_reclassify(error, ERROR_FAILED);
}

static bool check_files(const CheckCommandOptions *options, LaunchSettings *settings,
                        Reporter *reporter, CheckResult *result, Error *error) {
    Worker *worker = gpu_options_create_worker(&options->gpu, reporter);
    KernelFiles files = {
        .file = options->file, .reference_file = options->launch.against, .settings = settings};
    KernelProblem problem = {0};
    bool ok = module_add_to_settings(options->launch.reference, worker, settings, error) &&
              problem_build(&problem, files, worker, error);
    text_add(&result->compiler_log, "%s", problem_compiler_log(&problem));
    if (ok) {
        problem_warn(&problem, reporter);
        interrupts_catch();
        ok = evaluate_kernel(worker, &problem, launch_options_for_check(&options->launch, reporter),
                             &result->evaluation, error);
    }
    if (!settings->module)
        worker_dismiss(worker);
    result->is_complete = ok;
    ok = ok && save(options, &problem, worker, result, error);
    problem_free(&problem);
    worker_free(worker);
    return ok;
}

bool check_command_run(const CheckCommandOptions *options, Reporter *reporter, CheckResult *result,
                       Error *error) {
    *result = (CheckResult){0};
    LaunchSettings settings;
    bool ok = launch_options_read(&options->launch, &settings, error) &&
              run_dir_is_free(options->run_dir, error);
    if (ok && !options->launch.against && !options->launch.reference.file &&
        !settings.expected.count)
        ok = FAIL(error, "give --against OLD.cu, --reference FILE.py or --expect BUFFER=FILE; see "
                         "'sonde check --help'");
    ok = ok && check_files(options, &settings, reporter, result, error);
    launch_settings_free(&settings);
    return ok;
}

void check_result_free(CheckResult *result) {
    evaluation_free(&result->evaluation);
    run_dir_close(&result->dir);
    text_free(&result->compiler_log);
}

static ExitStatus run_and_print(const CheckCommandOptions *options, bool as_json, bool quiet) {
    Console console = console_open(quiet);
    CheckResult result;
    Error error = {0};
    bool ok = check_command_run(options, &console.reporter, &result, &error);
    const Evaluation *evaluation = &result.evaluation;
    if (result.compiler_log.length)
        print_plain(stderr, "%s\n", result.compiler_log.data);
    if (result.is_complete && as_json)
        print_json_output(check_result_to_json(&result));
    else if (result.is_complete)
        print_verdict(stdout, evaluation);
    fflush(stdout);
    launch_options_warn_of_gate(&options->launch, evaluation, &console.reporter);
    bool passes = evaluation->check.reason == CHECK_RIGHT &&
                  !launch_options_fail_gate(&options->launch, evaluation) && !interrupted();
    ExitStatus status = passes ? EXIT_ANSWERED : EXIT_PROBLEM;
    if (!ok)
        status = print_failure(&error);
    check_result_free(&result);
    return status;
}

ExitStatus check_main(CommandLine *line) {
    CheckCommandOptions options = {0};
    bool json = false;
    command_line_operand(line, (Operand){"KERNEL.cu", .text = &options.file});
    command_line_section(line, "What to check");
    command_line_option(line, (Option){"--kernel", 0, "REGEX",
                                       "The name of the kernel, if the file has several.",
                                       .text = &options.launch.given.new_kernel.kernel});
    declare_reference_options(line, &options.launch);
    launch_options_declare(line, &options.launch);
    gpu_options_declare(line, &options.gpu, NULL);
    gpu_options_declare_timeouts(line, &options.gpu);
    command_line_section(line, "Output");
    declare_json_option(line, &json);
    declare_run_dir_option(line, &options.run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status))
        status = run_and_print(&options, json, line->quiet);
    command_line_free(line);
    return status;
}
