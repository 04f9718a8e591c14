/* Sets up the measuring loop from a command's options, and writes its files when it ends. */
#include "agent/cli/run_session.h"

#include <math.h>
#include <string.h>

#include "agent/instructions/form_targets.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/report/chip_diagram.h"
#include "agent/report/run_report.h"
#include "agent/results/evidence.h"
#include "agent/results/results.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

static char *results_text(const RunSession *session, const Ledger *ledger) {
    json_t *results =
        results_to_json(ledger, ledger->settings.explains || session->options->explain);
    char *text = dump_pretty(results);
    json_decref(results);
    return text;
}

/* A failure is ignored here, since the final write of the results will meet it too and report it.
 */
static void write_checkpoint(LoopObserver *self, const Ledger *ledger) {
    const RunSession *session = (RunSession *)self;
    char *text = results_text(session, ledger);
    file_replace(session->output, text, &(Error){0});
    free(text);
}

static const char *output_path(const char *given) {
    if (!given)
        return "results.json";
    return strings_equal(given, "-") ? "/dev/stdout" : given;
}

void session_init(RunSession *session, const SessionOptions *options, RunWatchers watchers) {
    *session = (RunSession){.checkpoint_writer = {write_checkpoint},
                            .options = options,
                            .output = output_path(options->output)};
    Loop *loop = &session->loop;
    loop->catalogue = &session->catalogue;
    if (options->checkpoint && !file_is_stream(session->output))
        loop->observer = &session->checkpoint_writer;
    loop->hooks = watchers.hooks;
    loop->reporter = watchers.reporter;
    loop->may_start_program = options->may_start_program;
    loop->began = now_seconds();
    loop->deadline = loop->began + options->time_limit_s;
    loop->worker = gpu_options_create_worker(&options->gpu, watchers.reporter);
}

/* Compares the two paths as they are spelled, because the directory may not exist yet. */
static bool is_directly_in(const char *path, const char *directory) {
    if (!directory || !starts_with(path, directory))
        return false;
    const char *rest = path + strlen(directory);
    bool is_inside = *rest && (*rest == '/' || ends_with(directory, "/"));
    return is_inside && !strchr(rest + 1, '/');
}

/* Returns whether the path is any run's transcript, this run's directory, or one of its files. */
static bool belongs_to_a_run(const char *path, const char *run_dir) {
    static const char *const own[] = {"evidence.json", "settings.json",  "kernels",
                                      "templates",     "report.md",      "report.html",
                                      REQUEST_FILE,    CHIP_DIAGRAM_FILE};
    const char *name = file_name(path);
    bool belongs = strings_equal(name, "transcript.jsonl") || strings_equal(path, run_dir);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        belongs = belongs || (is_directly_in(path, run_dir) && strings_equal(name, own[i]));
    return belongs;
}

bool session_check_outputs(const RunSession *session, const char *input, Error *error) {
    const char *run_dir = session->options->run_dir;
    if (!session->output)
        return run_dir_is_free(run_dir, error);
    if (files_are_same(input, session->output))
        return FAIL(error, "%s: the results would overwrite the input; choose another file with -o",
                    session->output);
    if (belongs_to_a_run(session->output, run_dir))
        return FAIL(
            error,
            "%s: the results would overwrite a run's own record; choose another file with -o",
            session->output);
    /* A file in the run directory cannot be tested for writing, since that is created later. */
    if (!is_directly_in(session->output, run_dir) && !file_can_replace(session->output, error))
        return false;
    return run_dir_is_free(run_dir, error);
}

static bool load_model(RunSession *session, const PlanningOptions *options, Error *error) {
    Loop *loop = &session->loop;
    session->conversation = (ConversationOptions){
        .access.endpoint = &session->endpoint,
        .max_turns = (size_t)options->max_turns,
        .max_tokens = options->max_tokens,
        .fallback = !options->no_fallback || options->forces_fallback,
    };
    if (!model_options_read(&options->model, &session->endpoint,
                            &session->conversation.access.client, error))
        return false;
    if (session->endpoint.key_withheld)
        report_warning(loop->reporter,
                       "No key is sent to %s, because that URL came from the run directory. If it "
                       "needs a key, give --base-url again.",
                       session->endpoint.origin);
    loop->has_model = session->endpoint.model != NULL;
    return true;
}

static bool open_resolver(RunSession *session, Error *error) {
    session->loop.resolver = session->resolver = resolver_open(&session->catalogue, error);
    return !error_is_set(error);
}

bool session_load_planners(RunSession *session, const PlanningOptions *options,
                           const StringList *targets, Error *error) {
    return load_model(session, options, error) &&
           catalogue_load_for(&session->catalogue, targets, &options->templates,
                              session->loop.reporter, error) &&
           open_resolver(session, error);
}

bool session_prepare_question(RunSession *session, const PlanningOptions *options,
                              const char *question, QuestionMeaning *understood, Error *error) {
    if (!session->options->output) {
        session->output = NULL;
        session->loop.observer = NULL;
    }
    if (!catalogue_load_for_question(&session->catalogue, question, &options->templates,
                                     session->loop.reporter, error) ||
        !open_resolver(session, error))
        return false;
    *understood = resolve_question(session->resolver, question);
    bool needs_model = meaning_needs_model(&understood->meaning) && !understood->is_ambiguous;
    if (needs_model || session->loop.ledger.model.briefing)
        return load_model(session, options, error);
    return true;
}

/* The time limit does not apply here, so that a GPU that is slow to start is not reported missing.
 */
bool session_open_gpu(RunSession *session, const StringList *targets, Error *error) {
    /* NVRTC's threads share a lock, so many kernels compile sooner in processes of their own. */
    enum { MANY_KERNELS = 64, MOST_COMPILE_HELPERS = 8 };
    const GpuOptions *gpu = &session->options->gpu;
    if (gpu->peer == gpu->device)
        return FAIL(error, "--peer must name another GPU than --device, which is %lld",
                    (long long)gpu->device);
    Error problem = {0};
    CompileUnits upcoming = planner_forecast(&session->loop, targets);
    if (upcoming.count > MANY_KERNELS)
        worker_use_compile_helpers(session->loop.worker, MOST_COMPILE_HELPERS);
    bool ready = worker_start(session->loop.worker, &upcoming, INFINITY, &problem);
    compile_units_free(&upcoming);
    if (!ready)
        return FAIL_AS(error, ERROR_UNAVAILABLE,
                       "cannot measure: %.900s. 'sonde doctor'%s says what to do.", problem.message,
                       gpu->worker.count ? ", with the same --worker," : "");
    planner_compile_ahead(&session->loop, targets);
    interrupts_catch();
    return true;
}

/* Each file is tried even if another fails, so that a full disk loses as little as it can. */
static bool write_files(RunSession *session, Error *error) {
    const Loop *loop = &session->loop;
    json_t *evidence = evidence_to_json(&loop->ledger);
    char *results = results_text(session, &loop->ledger);
    if (session->output)
        file_replace(session->output, results, error);
    if (loop->dir.path) {
        run_dir_write(&loop->dir, "results.json", results, error);
        run_dir_write_json(&loop->dir, "evidence.json", evidence, error);
        char *diagram = chip_diagram(&loop->ledger);
        if (diagram)
            run_dir_write_taken(&loop->dir, CHIP_DIAGRAM_FILE, diagram, error);
        for (Markup markup = 0; REPORT_FILES[markup]; markup++)
            run_dir_write_taken(&loop->dir, REPORT_FILES[markup], run_report(&loop->ledger, markup),
                                error);
    }
    free(results);
    json_decref(evidence);
    return !error_is_set(error);
}

bool session_save(RunSession *session, Error *error) {
    const Loop *loop = &session->loop;
    worker_dismiss(loop->worker);
    if (!loop->ledger.start.event)
        return FAIL(error, "%s", loop->error.message);
    session->has_results = true;
    if (loop->stop == STOP_BROKEN)
        error_set(error, "%s", loop->error.message);
    return write_files(session, error) || error_reclassify(error, ERROR_FAILED);
}

/* With `only_models`, the targets that only the planner can answer are not counted. */
static bool has_open_quantity(const Ledger *ledger, bool only_models) {
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        if (only_models && target_is_planners(target))
            continue;
        if (target->quantity && ledger_is_open(ledger, target))
            return true;
    }
    return false;
}

/* With --no-fallback, the baseline measurements must not answer a target that the model left open.
 */
static bool may_measure_baseline(const RunSession *session) {
    return !session->endpoint.model || session->conversation.fallback ||
           !has_open_quantity(&session->loop.ledger, true);
}

bool session_drive(RunSession *session, Error *error) {
    Loop *loop = &session->loop;
    if (loop->stop != STOP_BROKEN && session->endpoint.model)
        model_run(loop, session->conversation);
    else
        planner_run(loop);
    if (!loop_stopped(loop))
        planner_finish(loop, may_measure_baseline(session));
    worker_dismiss(loop->worker);
    contention_conclude(loop);
    loop_end(loop);
    session->can_resume = loop->stop != STOP_NONE || has_open_quantity(&loop->ledger, false);
    return loop->stop == STOP_PAUSED || session_save(session, error);
}

RunResult session_close(RunSession *session) {
    Loop *loop = &session->loop;
    RunResult result = {.ledger = loop->ledger,
                        .stop = loop->stop,
                        .has_results = session->has_results,
                        .can_resume = session->can_resume};
    if (session->output)
        result.output = copy_string(session->output);
    if (loop->dir.path)
        result.directory = copy_string(loop->dir.path);
    if (loop->stop == STOP_DISCONNECTED)
        result.lost_link = copy_string(worker_loss(loop->worker));
    run_dir_close(&loop->dir);
    inspector_free(&loop->inspector);
    resolver_close(session->resolver);
    catalogue_free(&session->catalogue);
    endpoint_free(&session->endpoint);
    json_decref(session->conversation.access.client.extra_body);
    worker_free(loop->worker);
    return result;
}

void run_result_free(RunResult *result) {
    ledger_free(&result->ledger);
    free(result->output);
    free(result->directory);
    free(result->lost_link);
}
