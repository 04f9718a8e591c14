/* sonde tune. agent/tune does the search. This file reads the options, and agent/cli/tune_session.c
 * shows the result. */
#include "agent/commands/tune.h"

#include "agent/cli/common_options.h"
#include "agent/tune/recorded_search.h"
#include "runtime/base/memory.h"

static bool tune_file(const TuneOptions *options, TuneWishes wishes, uint32_t seed,
                      TuneSession session, TuneResult *result, Error *error) {
    if (!options->launch.against && !kernel_settings_are_empty(&options->launch.given.old_kernel))
        return FAIL(error, "the --old- options need --against OLD.cu");
    LaunchSettings given = options->launch.given;
    if (options->launch.is_cooperative)
        given.new_kernel.cooperative = "true";
    wishes.settings = &given;
    wishes.reference = options->launch.reference;
    if (wishes.reference.file && options->launch.against)
        return FAIL(error, "give either --against or --reference");
    if (wishes.reference.file && !(wishes.worker = tune_first_worker(&session.gpus, error)))
        return false;
    Ceilings ceilings;
    TuneInput input = {0};
    bool ok = (!options->ceilings || ceilings_read(options->ceilings, &ceilings, error)) &&
              tune_input_read(wishes, session.watchers.reporter, &input, error);
    if (wishes.worker)
        worker_free(wishes.worker);
    ok = ok && tune_kernel((TuneRequest){.input = &input,
                                         .run_dir = options->run_dir,
                                         .seed = seed,
                                         .sanitizes = !options->budget.skips_sanitizer,
                                         .ceilings = options->ceilings ? &ceilings : NULL},
                           session, result, error);
    tune_input_free(&input);
    return ok;
}

bool tune_command_run(const TuneOptions *options, TuneSession session, TuneResult *result,
                      Error *error) {
    *result = (TuneResult){0};
    if (!options->file == !options->recorded)
        return FAIL(error, "give either KERNEL.cu or --recorded FILE; see 'sonde tune --help'");
    if (!run_dir_is_free(options->run_dir, error))
        return false;
    uint32_t seed = launch_options_for_check(&options->launch, NULL).seed;
    TuneWishes wishes = {.file = options->file,
                         .launch_file = options->launch.file,
                         .against = options->launch.against,
                         .tries =
                             options->budget.tries ? (double)options->budget.tries : (double)NAN,
                         .time_limit_s = options->budget.time_limit_s};
    if (options->file)
        return tune_file(options, wishes, seed, session, result, error);
    TuneInput limits = {
        .tries = wishes.tries, .time_limit_s = wishes.time_limit_s, .fraction = NAN};
    RecordedRequest request = {options->recorded, options->run_dir,
                               tune_input_budget(&limits, NULL), seed};
    return tune_recorded(request, result, error);
}

static void declare_options(CommandLine *line, TuneOptions *options) {
    LaunchSettings *given = &options->launch.given;
    command_line_operand(line, (Operand){"KERNEL.cu", .text = &options->file, .is_optional = true});
    command_line_section(line, "The search (-D NAME=A,B,C gives the values of a macro to try)");
    command_line_option(line, (Option){"--kernel", 0, "REGEX",
                                       "The name of the kernel, if the file has several.",
                                       .text = &given->new_kernel.kernel});
    command_line_option(line,
                        (Option){"--require", 0, "CONDITION",
                                 "Try only the configurations that meet this, as in 'BM * BN <= "
                                 "4096'. Repeatable.",
                                 .list = &given->conditions});
    tune_budget_declare(line, &options->budget);
    declare_seed_option(line, &options->launch);
    command_line_option(
        line, (Option){"--recorded", 0, "FILE",
                       "Search the times in a Kernel Tuner cache or a T4 file, with no GPU.",
                       .text = &options->recorded});
    command_line_option(line, (Option){"--ceilings", 0, "RUN_DIR",
                                       "Take the GPU's roofs from this run of sonde.",
                                       .text = &options->ceilings});
    declare_reference_options(line, &options->launch);
    launch_options_declare_for_tuning(line, &options->launch);
}

/* A recording has no kernel to launch, and no conditions left to apply. */
static bool check_suits_recording(const CommandLine *line, Error *error) {
    static const char *const others[] = {"--kernel", "--require", "--worker", "--reference"};
    const char *given = launch_option_given(line);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (command_line_gave(line, others[i]))
            given = others[i];
    return !given || FAIL(error, "%s has no meaning with --recorded", given);
}

ExitStatus tune_main(CommandLine *line) {
    TuneOptions options = {0};
    TuneGpuOptions gpus = {0};
    TuneOutputOptions output = {0};
    declare_options(line, &options);
    tune_gpus_declare(line, &gpus);
    tune_output_declare(line, &output);
    declare_run_dir_option(line, &options.run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        TuneDisplay display = tune_display_open(line);
        TuneResult result = {0};
        Error error = {0};
        const char *const inputs[] = {options.file, options.recorded, options.launch.file,
                                      options.launch.against, options.launch.reference.file};
        if ((!options.recorded || check_suits_recording(line, &error)) &&
            tune_output_check(&output, inputs, COUNT_OF(inputs), &error))
            tune_command_run(&options,
                             tune_session_of(&display, &gpus, options.launch.sanitizer_timeout_s),
                             &result, &error);
        status = tune_display_result(&display, &output, &result, result.dir.path, &error);
        tune_result_free(&result);
    }
    command_line_free(line);
    return status;
}
