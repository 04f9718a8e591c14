/* sonde run and sonde step. All that can be checked without a GPU is checked first, so that a
 * mistake in the input costs no GPU time and leaves no run directory. */
#include "agent/commands/run.h"

#include <math.h>

#include "agent/cli/run_display.h"
#include "agent/cli/saved_options.h"
#include "agent/planner/all_targets.h"
#include "agent/planner/planner.h"
#include "agent/results/results.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* How long --together loads the GPUs, unless --sustain says otherwise. */
static const double TOGETHER_S = 10;

/* With --checkpoint, even a run that finds no GPU leaves a results file with every name in it. */
static void write_nulls(const RunSession *session, const Spec *spec) {
    json_t *nulls = json_object();
    for (size_t i = 0; i < spec->targets.count; i++)
        json_object_set_new(nulls, spec->targets.items[i], json_null());
    char *text = dump_pretty(nulls);
    file_replace(session->output, text, &(Error){0}); /* the final write reports a failure */
    free(text);
    json_decref(nulls);
}

static bool check_options(RunSession *session, const RunOptions *options, const Spec *spec,
                          Error *error) {
    const char *spec_path = target_options_spec_path(&options->targets);
    if (!session_check_outputs(session, spec_path ? spec_path : "", error) ||
        !session_load_planners(session, &options->planning, &spec->targets, error))
        return false;
    if (options->session.explain && spec_has_target(spec, EXPLANATION_KEY))
        return FAIL(error, "with --explain, no target may be named " EXPLANATION_KEY);
    if (options->no_templates && !session->endpoint.model)
        return FAIL(error,
                    "--no-templates needs a model to write the kernels; name one with --model");
    if (options->sustain_s >= options->session.time_limit_s)
        return FAIL(error, "--sustain must be shorter than --time-limit, which is %g s",
                    options->session.time_limit_s);
    return true;
}

/* Which targets --all adds depends on the GPU, which is not known yet. So the first checkpoint and
 * the kernels that are compiled ahead cover every quantity. */
static bool open_gpu(RunSession *session, const RunOptions *options, const Spec *spec,
                     Error *error) {
    Spec expected = spec_empty();
    for (size_t i = 0; i < spec->targets.count; i++)
        spec_add_target(&expected, spec->targets.items[i], &(Error){0});
    if (options->targets.all)
        spec_add_all_targets(&expected, &session->catalogue, NULL, &(Error){0});
    if (session->loop.observer)
        write_nulls(session, &expected);
    bool is_open =
        session_open_gpu(session, options->no_templates ? NULL : &expected.targets, error);
    spec_free(&expected);
    return is_open;
}

static bool measure(RunSession *session, const RunOptions *options, Spec *spec, Error *error) {
    Loop *loop = &session->loop;
    if (options->targets.all &&
        !spec_add_all_targets(spec, &session->catalogue, worker_description(loop->worker), error))
        return false;
    if (!run_dir_create(&loop->dir, options->session.run_dir, error) ||
        !settings_save(&loop->dir, &options->session, error))
        return false;
    loop_begin(loop, (Request){.spec = *spec,
                               .tolerance_pct = options->tolerance_pct,
                               .templates_hidden = options->no_templates,
                               .sustain_s = options->sustain_s,
                               .checks_counters = options->checks_counters,
                               .explains = options->session.explain,
                               .together = options->barrier ? options->barrier->size : 0});
    loop_map_targets(loop);
    /* The clock comes first, so that all the GPUs are under load at the same time. */
    if (start_barrier_wait(options->barrier) && !options->no_templates)
        planner_measure(loop, CLOCK_QUANTITY);
    return session_drive(session, error);
}

bool run_spec(const RunOptions *options, Spec *spec, RunWatchers watchers, RunResult *result,
              Error *error) {
    RunSession session;
    session_init(&session, &options->session, watchers);
    bool ok = check_options(&session, options, spec, error) &&
              open_gpu(&session, options, spec, error) && measure(&session, options, spec, error);
    *result = session_close(&session);
    return ok;
}

/* The state of the command itself. With --device all, each GPU's process runs a copy of it. */
typedef struct {
    EveryGpu every_gpu;
    RunOptions options;
    Spec spec;
    bool step;
} RunCommand;

static ExitStatus run_and_print(EveryGpu *self, const SessionOptions *session,
                                StartBarrier *barrier) {
    RunCommand *command = (RunCommand *)self;
    RunOptions options = command->options;
    options.session = *session;
    options.barrier = barrier;
    RunDisplay display;
    RunWatchers watchers = run_display_open(&display, self->quiet, command->step);
    RunResult result;
    Error error = {0};
    run_spec(&options, &command->spec, watchers, &result, &error);
    ExitStatus status = run_display_result(&display, &result, &error);
    run_result_free(&result);
    return status;
}

/* The options are checked once beforehand, so that a mistake is not reported for each GPU. */
static ExitStatus run_on_every_gpu(RunCommand *command) {
    const RunOptions *options = &command->options;
    RunSession session;
    Error error = {0};
    session_init(&session, &options->session, (RunWatchers){0});
    bool ok = check_options(&session, options, &command->spec, &error);
    RunResult nothing = session_close(&session);
    run_result_free(&nothing);
    if (!ok)
        return print_failure(&error);
    Console console = console_open(command->every_gpu.quiet);
    command->every_gpu.options = &options->session;
    command->every_gpu.sustain_s = options->sustain_s;
    return run_every_gpu(&command->every_gpu, &console.reporter);
}

static void declare_options(CommandLine *line, RunCommand *command) {
    RunOptions *options = &command->options;
    *options =
        (RunOptions){.session.may_start_program = true, .tolerance_pct = NAN, .sustain_s = NAN};
    target_options_declare(line, &options->targets);
    declare_templates_option(line, &options->planning.templates);
    command_line_section(line, "How to measure");
    declare_tolerance_option(line, &options->tolerance_pct);
    command_line_option(line,
                        (Option){"--sustain", 0, "SECONDS",
                                 "Keep the GPU under load for this long before its clock is read.",
                                 .number = &options->sustain_s, .min = 0.1, .max = 3600});
    command_line_option(line, (Option){"--ncu", 0, NULL,
                                       "Also check the probes against Nsight Compute's counters.",
                                       .flag = &options->checks_counters});
    if (!command->step)
        command_line_option(line,
                            (Option){"--together", 0, NULL,
                                     "Measure every GPU of the machine, all under load at once.",
                                     .flag = &command->every_gpu.together});
    session_options_declare(line, &options->session,
                            command->step ? NULL : &command->every_gpu.sweep);
    declare_run_dir_option(line, &options->session.run_dir);
    planning_options_declare(line, &options->planning);
    command_line_option(
        line, (Option){"--no-templates", 0, NULL,
                       "Hide the built-in probes, so that the model writes every kernel itself.",
                       .flag = &options->no_templates});
}

static ExitStatus start(RunCommand *command, const CommandLine *line) {
    RunOptions *options = &command->options;
    Error error = {0};
    GpuSweep *sweep = &command->every_gpu.sweep;
    if (command->every_gpu.together) {
        if (command_line_gave(line, "--device") && !sweep->every_device)
            error_set(&error, "--together uses every GPU, so it takes no --device N");
        if (command_line_gave(line, "--peer"))
            error_set(&error,
                      "--together takes no --peer, since the pairs would share their links");
        sweep->every_device = true;
        if (isnan(options->sustain_s))
            options->sustain_s = TOGETHER_S;
    }
    command->every_gpu.quiet = line->quiet;
    Console console = console_open(line->quiet);
    if (error_is_set(&error) ||
        !target_options_read(&options->targets, &console.reporter, &command->spec, &error))
        return print_failure(&error);
    if (sweep->every_device || sweep->every_peer)
        return run_on_every_gpu(command);
    return run_and_print(&command->every_gpu, &options->session, NULL);
}

static ExitStatus run_or_step(CommandLine *line, bool step) {
    RunCommand command = {.every_gpu.run_one = run_and_print, .step = step};
    declare_options(line, &command);
    ExitStatus status;
    if (command_line_parse(line, &status))
        status = start(&command, line);
    spec_free(&command.spec);
    command_line_free(line);
    return status;
}

ExitStatus run_main(CommandLine *line) { return run_or_step(line, false); }

ExitStatus step_main(CommandLine *line) { return run_or_step(line, true); }
