/* sonde profile: for a whole program here, and for a .cu file in profile_kernel.c. */
#include "agent/commands/profile.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/common/terminal.h"
#include "agent/report/diagnosis_report.h"
#include "agent/report/diagnosis_text.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/ncu/collect.h"

#define PROGRAM_SECTION "Profiling a COMMAND"

enum { PROFILE_FORMAT = 1, OTHERS_SHOWN = 5 };

static void tell(const char *news) { print_wrapped(stderr, "sonde: ", news); }

void profile_tell(const Profile *profile, const char *news) {
    if (!profile->options->quiet)
        tell(news);
}

static void advise(Capture *capture, const ProfileOptions *options) {
    if (capture->problem == CAPTURE_HUNG)
        text_add(&capture->message, " --time-limit allows longer%s.",
                 options->stop_early ? "" : ", and --stop-early suits a program that never ends");
    if (capture->problem == CAPTURE_NO_NCU || capture->problem == CAPTURE_NO_PERMISSION)
        text_add(&capture->message,
                 " 'sonde profile KERNEL.cu' can time a kernel without counters.");
}

static ExitStatus profile_program(Profile *profile) {
    static const ExitStatus statuses[] = {
        [CAPTURE_FINE] = EXIT_ANSWERED,        [CAPTURE_NO_NCU] = EXIT_NO_GPU,
        [CAPTURE_NO_PERMISSION] = EXIT_NO_GPU, [CAPTURE_NCU_FAILED] = EXIT_NO_GPU,
        [CAPTURE_NO_PROGRAM] = EXIT_BAD_INPUT, [CAPTURE_NO_KERNELS] = EXIT_BAD_INPUT,
        [CAPTURE_CRASHED] = EXIT_PROBLEM,      [CAPTURE_HUNG] = EXIT_PROBLEM,
        [CAPTURE_INTERRUPTED] = EXIT_PROBLEM};
    DiagnoseSession *session = &profile->session;
    const ProfileOptions *options = profile->options;
    Capture *capture = &profile->capture;
    const StringList *command = &options->command;
    command_quote(command, &profile->subject);
    put_string(profile->json, "command", profile->subject.data);
    if (collect_can_start(command, capture) &&
        run_dir_create_bare(&profile->dir, options->run_dir, &session->error)) {
        interrupts_catch();
        collect(&(Collection){command, profile->dir.path, session->filter, (size_t)options->top,
                              (size_t)options->max_launches, options->stop_early,
                              options->program_timeout_s, NULL, &session->console.reporter},
                capture);
    }

    advise(capture, options);
    if (capture->launch_count &&
        study_of_pages(session->studies, &session->ruleset, capture->launches,
                       capture->launch_count, &session->error))
        study_weigh(session->studies, capture->kernels);
    return statuses[capture->problem];
}

static void describe_capture(Profile *profile) {
    const Capture *capture = &profile->capture;
    json_object_update_new(
        profile->json,
        json_pack("{sb ss? so sO sO so}", "counters", capture->launch_count > 0, "problem",
                  capture->problem ? CAPTURE_PROBLEM_NAMES[capture->problem] : NULL, "message",
                  make_string(capture->message.data), "kernels", capture->kernels, "ncu_commands",
                  capture->commands, "directory", make_string(profile->dir.path)));
}

/* Each file is tried even if another fails. */
static bool write_files(const Profile *profile, const Diagnosed *diagnosed, Error *error) {
    const Capture *capture = &profile->capture;
    Text commands = {0}, table = {0};
    for (size_t i = 0; string_at(capture->commands, i); i++)
        text_add(&commands, "%s\n", string_at(capture->commands, i));
    size_t first = json_object_get(profile->json, "against") ? 1 : 0;
    for (size_t i = first; i < capture->launch_count; i++)
        text_add(&table, "%s", text_string(&capture->launches[i].pages[PAGE_RAW]));
    run_dir_write_json(&profile->dir, "profile.json", profile->json, error);
    if (commands.length)
        run_dir_write(&profile->dir, "commands.txt", commands.data, error);
    if (table.length)
        run_dir_write(&profile->dir, "report.csv", table.data, error);
    for (Markup markup = 0; REPORT_FILES[markup]; markup++)
        run_dir_write_taken(&profile->dir, REPORT_FILES[markup],
                            diagnosis_report(diagnosed, markup), error);
    text_free(&commands);
    text_free(&table);
    return !error_is_set(error);
}

static void print_others(const KernelGroups *study, json_t *kernels) {
    size_t shown = 0;
    for (size_t i = 0; i < json_array_size(kernels) && shown < OTHERS_SHOWN; i++) {
        json_t *kernel = json_array_get(kernels, i);
        bool is_other = true;
        for (size_t j = 0; j < study->group_count; j++)
            is_other =
                is_other && !strings_equal(study->groups[j].name, string_in(kernel, "kernel"));
        char *name = one_line(string_in(kernel, "kernel"), 66);
        if (is_other)
            print_plain(stdout, "%s  %9s  %s\n",
                        shown++ ? "" : "\nNot profiled (--kernel REGEX or --top N chooses):\n",
                        time_of(number_in(kernel, "total_ns")).text, name);
        free(name);
    }
}

static void print_kernel(const Diagnosed *diagnosed, json_t *launch) {
    json_t *profile = diagnosed->profile, *change = json_object_get(profile, "against"),
           *shown = json_copy(launch);
    char *name = one_line(string_in(launch, "kernel"), 79);
    print_plain(stdout, "%s\n", name);
    free(name);
    if (json_is_true(json_object_get(profile, "counters")))
        print_wrapped(stdout, "  ", string_in(json_object_get(profile, "timing"), "summary"));
    else
        json_object_del(shown, "not_checked");
    diagnosis_print(stdout, shown, json_object_get(launch, "judge"));
    json_decref(shown);
    if (!change)
        return;
    fputs("\n", stdout);
    if (json_is_object(json_object_get(change, "diff"))) {
        fputs("Under ncu:\n", stdout);
        diff_print(stdout, json_object_get(change, "diff"));
    }
    print_wrapped(stdout, "", string_in(change, "summary"));
}

static void print_profile(const Profile *profile, const Diagnosed *diagnosed) {
    const KernelGroups *study = diagnosed->study;
    json_t *first = json_array_get(json_object_get(profile->json, "launches"), 0);
    char *text = dump_pretty(profile->json);
    if (profile->options->json) {
        fputs(text, stdout);
    } else if (json_object_get(profile->json, "timing")) {
        print_kernel(diagnosed, first);
    } else if (first) {
        study_print(stdout, study, diagnosed->verdicts);
        print_others(study, profile->capture.kernels);
    }
    free(text);
    fflush(stdout);
    if (first && profile->capture.launch_count &&
        !json_array_size(json_object_get(first, "hot_lines")))
        profile_tell(
            profile,
            "The costliest kernel has no line info, so no hot lines; nvcc's -lineinfo adds it.");
}

/* A second profile would give the judge other figures, so the reply goes to the report of this one.
 */
static ExitStatus pause_for_reply(Profile *profile, char *request) {
    const char *path = profile->dir.path;
    if (run_dir_write(&profile->dir, "request.md", request, &profile->session.error))
        print_plain(stderr,
                    "sonde: give the model %s/request.md, save its answer, and run:\n"
                    "  sonde diagnose %s/report.csv --provider file --reply FILE\n",
                    path, path);
    free(request);
    return EXIT_PAUSED;
}

static ExitStatus present(Profile *profile, ExitStatus status) {
    DiagnoseSession *session = &profile->session;
    KernelGroups *study = session->studies;
    char *request = NULL;
    if (study->launch_count)
        diagnose_session_adopt(session, study);
    bool may_ask = study->launch_count && !interrupted() &&
                   (profile->capture.launch_count || session->judge.endpoint.protocol);
    Diagnosed diagnosed = {text_string(&profile->subject), study,
                           may_ask ? diagnose_session_consult(session, study, &request) : NULL,
                           profile->json};
    describe_capture(profile);
    for (size_t i = 0; i < study->launch_count; i++)
        json_array_append_new(json_object_get(profile->json, "launches"),
                              diagnosed_launch(&diagnosed, study->launches[i]));
    bool written = profile->dir.path && write_files(profile, &diagnosed, &session->error);
    print_profile(profile, &diagnosed);
    json_decref(diagnosed.verdicts);
    if (profile->capture.message.length)
        tell(profile->capture.message.data);
    if (written && study->launch_count && !profile->options->quiet)
        print_plain(stderr, "\nreport.md and report.html are in %s.\n", profile->dir.path);
    ExitStatus paused = request ? pause_for_reply(profile, request) : EXIT_ANSWERED;
    return error_is_set(&session->error) ? EXIT_PROBLEM : status ? status : paused;
}

static bool check_form(const CommandLine *line, const ProfileOptions *options, Error *error) {
    if (!options->file == !options->command.count)
        return FAIL(error,
                    "give either KERNEL.cu or, after --, a command; see 'sonde profile --help'");
    bool has_kernel_options = command_line_gave_from(line, LAUNCH_SECTION) ||
                              command_line_gave_from(line, AGAINST_SECTION) ||
                              command_line_gave_from(line, "GPU");
    if (options->command.count && has_kernel_options)
        return FAIL(
            error, "the options for compiling and launching go with KERNEL.cu, not with a command");
    if (options->gpu.worker.count)
        return FAIL(error, "profile cannot use --worker");
    if (options->file && command_line_gave_from(line, PROGRAM_SECTION))
        return FAIL(error,
                    "--top, --max-launches and --stop-early go with a command, not with KERNEL.cu");
    return !options->diagnosis.replies.count ||
           FAIL(error,
                "--reply goes to 'sonde diagnose', with the report.csv of the profile that asked");
}

static ExitStatus run_profile(const CommandLine *line, const ProfileOptions *options) {
    Profile profile = {.options = options,
                       .capture = capture_empty(),
                       .json = json_pack("{si s[]}", "format", PROFILE_FORMAT, "launches")};
    DiagnoseSession *session = &profile.session;
    ExitStatus status = EXIT_BAD_INPUT;
    if (diagnose_session_open(session, &options->diagnosis, options->quiet) &&
        check_form(line, options, &session->error) && diagnose_session_open_judge(session) &&
        run_dir_is_free(options->run_dir, &session->error)) {
        endpoint_forget_keys();
        status = options->file ? profile_kernel(&profile) : profile_program(&profile);
    }
    if (!error_is_set(&session->error))
        status = present(&profile, status);
    json_decref(profile.json);
    capture_free(&profile.capture);
    text_free(&profile.subject);
    run_dir_close(&profile.dir);
    return diagnose_session_close(session, status);
}

static void declare_options(CommandLine *line, ProfileOptions *options) {
    *options = (ProfileOptions){.top = 3,
                                .max_launches = DEFAULT_MAX_LAUNCHES,
                                .program_timeout_s = 600,
                                .slower_pct = NAN};
    command_line_operand(line, (Operand){"KERNEL.cu", .text = &options->file, .is_optional = true});
    line->program = &options->command;
    command_line_section(line, "What to profile");
    declare_kernel_option(line, &options->diagnosis);
    declare_ceilings_option(line, &options->diagnosis);
    command_line_option(
        line, (Option){"--time-limit", 0, "SECONDS", "The longest that one run of ncu may take.",
                       .number = &options->program_timeout_s, .min = 0.001, .max = 1e7});
    command_line_section(line, PROGRAM_SECTION);
    command_line_option(line, (Option){"--top", 0, "N",
                                       "How many of the costliest kernels to profile in full.",
                                       .integer = &options->top, .min = 1, .max = MOST_COLLECTED});
    command_line_option(line, (Option){"--max-launches", 0, "N",
                                       "How many launches to time, in order to rank the kernels.",
                                       .integer = &options->max_launches, .min = 1, .max = 1e7});
    command_line_option(line, (Option){"--stop-early", 0, NULL,
                                       "Kill the command once ncu has what it needs.",
                                       .flag = &options->stop_early});
    launch_options_declare(line, &options->launch);
    command_line_option(
        line, (Option){"--fail-if-slower", 0, "PCT",
                       "Exit with status 1 if the new kernel is slower by more than this.",
                       .number = &options->slower_pct, .max = 1e6, .is_percent = true});
    gpu_options_declare(line, &options->gpu, NULL);
    gpu_options_declare_timeouts(line, &options->gpu);
    command_line_section(line, "Output");
    declare_json_option(line, &options->json);
    declare_run_dir_option(line, &options->run_dir);
    judge_options_declare(line, &options->diagnosis);
}

ExitStatus profile_main(CommandLine *line) {
    ProfileOptions options;
    declare_options(line, &options);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        options.quiet = line->quiet;
        status = run_profile(line, &options);
    }
    command_line_free(line);
    return status;
}
