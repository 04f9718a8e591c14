/* sonde profile. agent/profile does the profiling. This file checks the options, asks the model if
 * one is named, saves the reports, and prints the result. */
#include "agent/commands/profile.h"

#include "agent/cli/common_options.h"
#include "agent/common/terminal.h"
#include "agent/display/console.h"
#include "agent/kernel_report/profile_output.h"
#include "agent/profile/profile_kernel.h"
#include "agent/profile/profile_program.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/program/collect.h"

#define PROGRAM_SECTION "Profiling a COMMAND"

static bool check_options(const ProfileOptions *options, Error *error) {
    if (!options->file == !options->command.count)
        return FAIL(error,
                    "give either KERNEL.cu or, after --, a command; see 'sonde profile --help'");
    if (options->range && !*options->range)
        return FAIL(error, "--range needs the name of an NVTX range, or " PROFILER_RANGE);
    /* A second profile would have other figures than those that the model was shown. */
    if (options->diagnosis.replies.count)
        return FAIL(error, "give --reply to 'sonde diagnose', with the report.csv of the profile "
                           "that made the request");
    return true;
}

static bool profile_file(ProfileContext context, const ProfileOptions *options, Profile *profile,
                         Error *error) {
    LaunchOptions launch = options->launch;
    launch.given.new_kernel.kernel = options->diagnosis.kernel;
    LaunchSettings settings;
    KernelFiles files = {
        .file = options->file, .reference_file = launch.against, .settings = &settings};
    bool ok = launch_options_read(&launch, &settings, error) &&
              profile_kernel(context, files, launch_options_for_check(&launch, context.reporter),
                             profile, error);
    launch_settings_free(&settings);
    return ok;
}

static bool make_profile(const ProfileOptions *options, const DiagnoseSession *session,
                         Profile *profile, Error *error) {
    /* The session has read the model's key, and the profiled program must not inherit it. */
    endpoint_forget_keys();
    ProfileContext context = {.worker = gpu_options_create_worker(&options->gpu, session->reporter),
                              .run_dir = options->run_dir,
                              .ceilings = options->diagnosis.ceilings ? &session->ceilings : NULL,
                              .ncu_timeout_s = options->ncu_timeout_s,
                              .reporter = session->reporter,
                              .observer = options->observer,
                              .skips_lines = options->skips_lines};
    ProgramSelection program = {
        .command = &options->command,
        .filter = options->diagnosis.kernel,
        .top = (size_t)options->top,
        .max_launches = (size_t)options->max_launches,
        .choice = {options->range, options->has_skip, (size_t)options->skip},
        .may_trace = !options->stop_early && !options->has_max_launches,
        .stop_early = options->stop_early};
    bool ok = options->file ? profile_file(context, options, profile, error)
                            : profile_program(context, program, profile, error);
    worker_free(context.worker);
    return ok;
}

/* With the provider "file", the model's answer goes to 'sonde diagnose' with report.csv. That file
 * exists only if there are counters. */
static char *ask_model(const DiagnoseSession *session, Profile *profile) {
    bool has_server = session->endpoint.protocol != NULL;
    if (!profile->kernels.launch_count || interrupted() ||
        !(has_server || profile_has_counters(profile)))
        return NULL;
    return diagnose_session_ask_model(session, &profile->kernels, profile->source.data);
}

/* `request` may be NULL. Each file is tried even if another has failed. */
static bool save_files(ProfileResult *result, const char *request, Error *error) {
    const Profile *profile = &result->profile;
    profile_save(profile, error);
    for (Markup markup = 0; REPORT_FILES[markup]; markup++)
        run_dir_write_taken(&profile->dir, REPORT_FILES[markup], profile_report(profile, markup),
                            error);
    if (request && run_dir_write(&profile->dir, "request.md", request, error))
        result->request_file = format_string("%s/request.md", profile->dir.path);
    return !error_is_set(error) || error_reclassify(error, ERROR_FAILED);
}

bool profile_run(const ProfileOptions *options, Reporter *reporter, ProfileResult *result,
                 Error *error) {
    *result = (ProfileResult){0};
    Profile *profile = &result->profile;
    DiagnoseSession session = {0};
    bool ok = check_options(options, error) &&
              diagnose_session_open(&session, &options->diagnosis, reporter, error) &&
              run_dir_is_free(options->run_dir, error) &&
              make_profile(options, &session, profile, error);
    if (ok) {
        result->is_complete = true;
        result->was_interrupted = interrupted();
        result->fails_gate = launch_options_fail_gate(&options->launch, &profile->evaluation);
        if (profile->kernels.launch_count)
            kernel_groups_warn(&profile->kernels, reporter);
        char *request = ask_model(&session, profile);
        ok = !profile->dir.path || save_files(result, request, error);
        free(request);
    }
    diagnose_session_close(&session);
    return ok;
}

static ExitStatus status_for_program(CaptureProblem problem) {
    static const ExitStatus statuses[] = {
        [CAPTURE_FINE] = EXIT_ANSWERED,        [CAPTURE_NO_NCU] = EXIT_NO_GPU,
        [CAPTURE_NO_PERMISSION] = EXIT_NO_GPU, [CAPTURE_NCU_FAILED] = EXIT_NO_GPU,
        [CAPTURE_NO_PROGRAM] = EXIT_BAD_INPUT, [CAPTURE_NO_KERNELS] = EXIT_BAD_INPUT,
        [CAPTURE_CRASHED] = EXIT_PROBLEM,      [CAPTURE_HUNG] = EXIT_PROBLEM,
        [CAPTURE_INTERRUPTED] = EXIT_PROBLEM};
    return statuses[problem];
}

/* A kernel still has its timing if ncu fails, so the capture's problem does not count here. */
static ExitStatus status_for_kernel(const ProfileResult *result) {
    const Evaluation *evaluation = &result->profile.evaluation;
    bool is_wrong = evaluation->is_checked && evaluation->check.reason != CHECK_RIGHT;
    return is_wrong || result->fails_gate || result->was_interrupted ? EXIT_PROBLEM : EXIT_ANSWERED;
}

ExitStatus profile_result_status(const ProfileResult *result) {
    ExitStatus status = result->profile.kind == PROFILE_OF_PROGRAM
                            ? status_for_program(result->profile.capture.problem)
                            : status_for_kernel(result);
    return status == EXIT_ANSWERED && result->request_file ? EXIT_PAUSED : status;
}

void profile_result_free(ProfileResult *result) {
    profile_free(&result->profile);
    free(result->request_file);
}

static bool lacks_line_info(const Profile *profile) {
    if (!profile_has_counters(profile) || profile->is_from_cupti)
        return false;
    Diagnosis diagnosis = profile_diagnose(profile, profile->kernels.launches[0]);
    bool lacks = !diagnosis.hot_lines.count;
    diagnosis_free(&diagnosis);
    return lacks;
}

/* Prints what goes to standard error after the profile itself. */
static void print_notes(const ProfileResult *result, const LaunchOptions *launch, Console *console,
                        bool was_saved) {
    const Profile *profile = &result->profile;
    Reporter *reporter = &console->reporter;
    fflush(stdout);
    if (lacks_line_info(profile))
        report_progress(reporter, "There are no hot lines, because the costliest kernel has no "
                                  "line info. nvcc's -lineinfo adds it.");
    if (profile->capture.message.length)
        report_warning(reporter, "%s", profile->capture.message.data);
    launch_options_warn_of_gate(launch, &profile->evaluation, reporter);
    if (was_saved && profile->kernels.launch_count && !console->quiet)
        print_plain(stderr, "\nreport.md and report.html are in %s.\n", profile->dir.path);
    if (result->request_file)
        print_plain(stderr,
                    "sonde: give the model %s, save its answer, and run:\n"
                    "  sonde diagnose %s/report.csv --provider file --reply FILE\n",
                    result->request_file, profile->dir.path);
}

typedef struct {
    bool json, verbose;
} OutputOptions;

/* Prints a kernel's findings as soon as there are any. */
typedef struct {
    ProfileObserver observer;
    Verbosity verbosity;
    char *shown; /* the first_findings_of what was printed, or NULL */
} EarlyPrinter;

static void print_early(ProfileObserver *self, const Profile *profile) {
    EarlyPrinter *printer = (EarlyPrinter *)self;
    print_profile(stdout, profile, printer->verbosity);
    fflush(stdout);
    printer->shown = first_findings_of(profile);
}

static ExitStatus run_and_print(ProfileOptions *options, OutputOptions output, bool quiet) {
    Console console = console_open(quiet);
    ProfileResult result;
    Error error = {0};
    EarlyPrinter printer = {{print_early}, output.verbose ? VERBOSE : BRIEF, NULL};
    options->observer = output.json ? NULL : &printer.observer;
    bool ok = profile_run(options, &console.reporter, &result, &error);
    if (result.profile.compiler_log.length)
        print_plain(stderr, "%s\n", result.profile.compiler_log.data);
    if (result.is_complete) {
        if (output.json)
            print_json_output(profile_to_json(&result.profile));
        else if (printer.shown)
            print_what_ncu_adds(stdout, &result.profile, printer.shown, printer.verbosity);
        else
            print_profile(stdout, &result.profile, printer.verbosity);
        print_notes(&result, &options->launch, &console, ok);
    }
    ExitStatus status = ok ? profile_result_status(&result) : print_failure(&error);
    profile_result_free(&result);
    free(printer.shown);
    options->observer = NULL;
    return status;
}

/* Returns an option that was given and that applies only to KERNEL.cu, or NULL. A command picks its
 * own GPU and launches its own kernels, so of the GPU's options only --worker applies to it. */
static const char *kernel_option_given(const CommandLine *line) {
    static const char *const gpu_options[] = {"--device", "--kernel-timeout", "--compile-timeout",
                                              "--no-lines"};
    for (size_t i = 0; i < COUNT_OF(gpu_options); i++)
        if (command_line_gave(line, gpu_options[i]))
            return gpu_options[i];
    return launch_option_given(line);
}

static bool check_form(const CommandLine *line, const ProfileOptions *options, Error *error) {
    const char *kernel_option = kernel_option_given(line);
    const char *program_option = command_line_gave_from(line, PROGRAM_SECTION);
    if (options->command.count && !options->file && kernel_option)
        return FAIL(error, "%s applies to KERNEL.cu, not to a command", kernel_option);
    if (options->file && !options->command.count && program_option)
        return FAIL(error, "%s applies to a command, not to KERNEL.cu", program_option);
    return true;
}

static void declare_options(CommandLine *line, ProfileOptions *options, OutputOptions *output) {
    *options =
        (ProfileOptions){.top = 3, .max_launches = DEFAULT_MAX_LAUNCHES, .ncu_timeout_s = 600};
    command_line_operand(line, (Operand){"KERNEL.cu", .text = &options->file, .is_optional = true});
    line->program = &options->command;
    command_line_section(line, "What to profile");
    declare_kernel_option(line, &options->diagnosis.kernel);
    declare_ceilings_option(line, &options->diagnosis);
    command_line_option(
        line, (Option){"--time-limit", 0, "SECONDS", "The longest that one run of ncu may take.",
                       .number = &options->ncu_timeout_s, .min = 0.001, .max = 1e7});
    command_line_option(
        line, (Option){"--no-lines", 0, NULL,
                       "For KERNEL.cu, stop as soon as there are findings, with no hot lines.",
                       .flag = &options->skips_lines});
    command_line_section(line, PROGRAM_SECTION);
    command_line_option(
        line, (Option){"--top", 0, "N", "How many of the costliest kernels to profile in full.",
                       .integer = &options->top, .min = 1, .max = MAX_COLLECTED_KERNELS});
    command_line_option(line, (Option){"--range", 0, "NAME",
                                       "Cover only this NVTX range, or that of " PROFILER_RANGE ".",
                                       .text = &options->range});
    command_line_option(line, (Option){"--skip", 0, "N",
                                       "Leave out the first N launches, and no others. Default: "
                                       "those before the steady state.",
                                       .integer = &options->skip, .min = 0, .max = 1e9});
    command_line_option(line, (Option){"--max-launches", 0, "N",
                                       "Time only this many launches, with ncu.",
                                       .integer = &options->max_launches, .min = 1, .max = 1e7});
    command_line_option(line, (Option){"--stop-early", 0, NULL,
                                       "Kill the command once ncu has what it needs.",
                                       .flag = &options->stop_early});
    launch_options_declare(line, &options->launch);
    gpu_options_declare(line, &options->gpu, NULL);
    gpu_options_declare_timeouts(line, &options->gpu);
    command_line_section(line, "Output");
    declare_json_option(line, &output->json);
    declare_verbose_option(line, &output->verbose);
    declare_run_dir_option(line, &options->run_dir);
    judge_options_declare(line, &options->diagnosis);
}

ExitStatus profile_main(CommandLine *line) {
    ProfileOptions options;
    OutputOptions output = {0};
    declare_options(line, &options, &output);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Error error = {0};
        options.has_skip = command_line_gave(line, "--skip");
        options.has_max_launches = command_line_gave(line, "--max-launches");
        if (check_form(line, &options, &error))
            status = run_and_print(&options, output, line->quiet);
        else
            status = print_failure(&error);
    }
    command_line_free(line);
    return status;
}
