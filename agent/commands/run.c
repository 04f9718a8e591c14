/* sonde run and sonde step. */
#include <math.h>

#include "agent/cli/multi_gpu.h"
#include "agent/cli/run_session.h"
#include "agent/cli/saved_options.h"
#include "agent/commands/commands.h"
#include "agent/planner/all_targets.h"
#include "agent/planner/planner.h"
#include "agent/results/results.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

static const double TOGETHER_S = 10;

const char *spec_path(const Options *options) {
    return options->operand || options->targets.count || options->all ? options->operand
                                                                      : "target_spec.json";
}

bool gather_spec(const Options *options, Spec *spec, Error *error) {
    *spec = spec_empty();
    bool ok = !spec_path(options) || spec_read(spec_path(options), spec, error);
    for (size_t i = 0; ok && i < options->targets.count; i++)
        ok = spec_add_target(spec, options->targets.items[i], error);
    return ok;
}

/* So that even a run that finds no GPU leaves every name. */
static void write_nulls(const RunSession *session, const Spec *spec) {
    json_t *nulls = json_object();
    for (size_t i = 0; i < json_array_size(spec->targets); i++)
        json_object_set_new(nulls, string_at(spec->targets, i), json_null());
    char *text = dump_pretty(nulls);
    file_replace(session->output, text, &(Error){0}); /* a failure shows at the end */
    free(text);
    json_decref(nulls);
}

static ExitStatus measure(RunSession *session, Spec *spec, StartBarrier *barrier) {
    const Options *options = session->options;
    Loop *loop = &session->loop;
    Error error = {0};
    Spec hoped = spec_empty();
    json_array_extend(hoped.targets, spec->targets);
    if (options->all)
        spec_add_all_targets(&hoped, &session->catalogue, NULL, &(Error){0});
    if (loop->on_answer)
        write_nulls(session, &hoped);
    bool reached = session_reach_gpu(session, options->no_templates ? NULL : hoped.targets);
    spec_free(&hoped);
    if (!reached)
        return EXIT_NO_GPU;
    if (options->all &&
        !spec_add_all_targets(spec, &session->catalogue, worker_description(loop->worker), &error))
        return complain(&error, EXIT_BAD_INPUT);
    if (!run_dir_create(&loop->dir, options->run_dir, &error) ||
        !settings_save(&loop->dir, options, &error))
        return complain(&error, EXIT_BAD_INPUT);
    loop_begin(loop,
               (Request){*spec, options->tolerance_pct, options->no_templates, options->sustain_s,
                         options->ncu, options->explain, barrier ? barrier->size : 0});
    loop_map_targets(loop);
    if (start_barrier_wait(barrier) && !options->no_templates)
        planner_measure(loop, CLOCK_QUANTITY); /* first, so that every card's hold is at one time */
    return session_drive(session);
}

static bool check_run(RunSession *session, const Spec *spec, Error *error) {
    const Options *options = session->options;
    if (!session_check_outputs(session, spec_path(options) ? spec_path(options) : "", error) ||
        !session_load_planners(session, error))
        return false;
    if (options->explain && strings_contain(spec->targets, EXPLANATION_KEY))
        return FAIL(error, "--explain needs the name " EXPLANATION_KEY " for itself");
    if (options->no_templates && !session->endpoint.model)
        return FAIL(error,
                    "--no-templates needs a model to write the kernels; name one with --model");
    return !(options->sustain_s >= options->time_limit_s) ||
           FAIL(error, "--sustain must be shorter than --time-limit, which is %g s",
                options->time_limit_s);
}

static ExitStatus run_spec(Options *options, Spec *spec, StartBarrier *barrier) {
    Error error = {0};
    RunSession session;
    session_init(&session, options);
    ExitStatus status = !check_run(&session, spec, &error) ? complain(&error, EXIT_BAD_INPUT)
                        : options->device == EVERY_DEVICE  ? run_every_card(options, spec, run_spec)
                                                           : measure(&session, spec, barrier);
    session_close(&session);
    return status;
}

ExitStatus command_run(Options *options) {
    Error error = {0};
    Spec spec;
    options->run_program = true;
    if (options->together && options->device != EVERY_DEVICE &&
        json_object_get(options->lasting, "--device"))
        error_set(&error, "--together is for every GPU, so it takes no --device N");
    if (options->together) {
        options->device = EVERY_DEVICE;
        options->sustain_s = isnan(options->sustain_s) ? TOGETHER_S : options->sustain_s;
    }
    ExitStatus status = gather_spec(options, &spec, &error) && !error_is_set(&error)
                            ? run_spec(options, &spec, NULL)
                            : complain(&error, EXIT_BAD_INPUT);
    spec_free(&spec);
    return status;
}

ExitStatus command_step(Options *options) {
    options->step = true;
    return command_run(options);
}
