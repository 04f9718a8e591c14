#include "agent/cli/run_session.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/cli/model_options.h"
#include "agent/commands/commands.h"
#include "agent/common/terminal.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/report/run_report.h"
#include "agent/report/run_text.h"
#include "agent/results/evidence.h"
#include "agent/results/results.h"
#include "agent/results/target_answer.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

static void announce(const char *news) {
    if (isatty(STDERR_FILENO))
        fputs("\n", stderr); /* past the progress line */
    print_wrapped(stderr, "sonde: ", news);
}

Worker *worker_for(const Options *options) {
    json_t *command = options->worker ? command_split(options->worker, &(Error){0}) : NULL;
    Worker *worker = worker_create((WorkerOptions){.device = (int)fmax(0, options->device),
                                                   .compile_timeout_s = options->compile_timeout_s,
                                                   .launch_timeout_s = options->kernel_timeout_s,
                                                   .tell = announce,
                                                   .command = command,
                                                   .is_remote = command != NULL});
    json_decref(command);
    return worker;
}

static char *results_text(const RunSession *session) {
    const Ledger *ledger = &session->loop.ledger;
    json_t *results = results_to_json(ledger, ledger->explains || session->options->explain);
    char *text = dump_pretty(results);
    json_decref(results);
    return text;
}

static void write_checkpoint(Loop *loop) {
    const RunSession *session = (const RunSession *)((char *)loop - offsetof(RunSession, loop));
    char *text = results_text(session);
    file_replace(session->output, text, &(Error){0}); /* a failure shows at the end */
    free(text);
}

void session_init(RunSession *session, const Options *options) {
    *session = (RunSession){.options = options,
                            .output = !options->output                      ? "results.json"
                                      : strings_equal(options->output, "-") ? "/dev/stdout"
                                                                            : options->output,
                            .progress = progress_line(options->quiet)};
    Loop *loop = &session->loop;
    loop->catalogue = &session->catalogue;
    loop->on_answer =
        options->checkpoint && !file_is_stream(session->output) ? write_checkpoint : NULL;
    if (options->step)
        session->stepper = stepper_new(&session->progress, false);
    loop->hooks = options->step ? &session->stepper.hooks : &session->progress.hooks;
    loop->may_start_program = options->run_program;
    loop->began = now_seconds();
    loop->deadline = loop->began + options->time_limit_s;
    loop->worker = worker_for(options);
}

static bool is_directly_in(const char *path, const char *directory) {
    const char *rest = directory && starts_with(path, directory) ? path + strlen(directory) : "";
    return *rest && (*rest == '/' || ends_with(directory, "/")) && !strchr(rest + 1, '/');
}

static bool belongs_to_a_run(const char *path, const char *run_dir) {
    static const char *const own[] = {"evidence.json", "settings.json", "kernels",   "templates",
                                      "report.md",     "report.html",   REQUEST_FILE};
    const char *name = file_name(path);
    bool belongs = strings_equal(name, "transcript.jsonl") || strings_equal(path, run_dir);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        belongs = belongs || (is_directly_in(path, run_dir) && strings_equal(name, own[i]));
    return belongs;
}

bool session_check_outputs(RunSession *session, const char *input, Error *error) {
    const char *run_dir = session->options->run_dir;
    if (files_are_same(input, session->output))
        return FAIL(error, "%s: the results would overwrite the input", session->output);
    if (belongs_to_a_run(session->output, run_dir))
        return FAIL(error, "%s: the results would overwrite a run's own record", session->output);
    return (is_directly_in(session->output, run_dir) || file_can_replace(session->output, error)) &&
           run_dir_is_free(run_dir, error);
}

bool session_load_planners(RunSession *session, Error *error) {
    const Options *options = session->options;
    session->model = (ModelOptions){
        .endpoint = &session->endpoint,
        .max_turns = (size_t)options->max_steps,
        .max_tokens = (int64_t)options->max_tokens,
        .fallback = !options->no_fallback || options->fallback,
    };
    if (!model_options_read(options, &session->endpoint, &session->model.client, error))
        return false;
    if (session->endpoint.key_withheld)
        print_plain(stderr,
                    "sonde: no key goes to %s, since that URL was only stored; give --base-url "
                    "again if it needs one\n",
                    session->endpoint.origin);
    session->stepper.has_model = session->endpoint.model != NULL;
    if (catalogue_load(&session->catalogue, options->templates.items, options->templates.count,
                       error))
        session->loop.resolver = session->resolver = resolver_open(&session->catalogue, error);
    return !error_is_set(error);
}

/* The time limit does not cut this short: a GPU that is slow to wake is not a missing one. */
bool session_reach_gpu(RunSession *session, json_t *targets) {
    Error error = {0};
    json_t *upcoming = planner_forecast(&session->loop, targets);
    bool ready = worker_start(session->loop.worker, upcoming, INFINITY, &error);
    json_decref(upcoming);
    if (ready)
        interrupts_catch();
    else
        print_plain(stderr, "sonde: cannot measure: %s. 'sonde doctor'%s says what to do.\n",
                    error.message, session->options->worker ? ", with the same --worker," : "");
    return ready;
}

/* Each file is tried even if another fails, so that a full disk loses as little as it can. */
static bool write_files(RunSession *session, Error *error) {
    const Loop *loop = &session->loop;
    json_t *evidence = evidence_to_json(&loop->ledger);
    char *results = results_text(session);
    file_replace(session->output, results, error);
    if (loop->dir.path) {
        run_dir_write(&loop->dir, "results.json", results, error);
        run_dir_write_json(&loop->dir, "evidence.json", evidence, error);
        for (Markup markup = 0; REPORT_FILES[markup]; markup++)
            run_dir_write_taken(&loop->dir, REPORT_FILES[markup],
                                run_report(&loop->ledger, evidence, markup), error);
    }
    free(results);
    json_decref(evidence);
    return !error_is_set(error);
}

ExitStatus session_report(RunSession *session) {
    const Loop *loop = &session->loop;
    worker_dismiss(loop->worker);
    progress_clear(&session->progress);
    if (!loop->ledger.start)
        return complain(&loop->error, EXIT_BAD_INPUT);
    Error error = {0};
    bool written = write_files(session, &error);
    FILE *stream = strings_equal(session->output, "/dev/stdout") ? stderr : stdout;
    bool quiet = session->options->quiet;
    if (quiet)
        run_print_problems(stderr, &loop->ledger, STATUS_DISPUTED);
    else
        run_print(stream, &loop->ledger);
    fflush(stream);
    if (written && !quiet)
        print_plain(stderr, "\nResults are in %s%s%s.\n", session->output,
                    loop->dir.path ? ", the evidence and the report in " : "",
                    loop->dir.path ? loop->dir.path : "");
    if (loop->stop == STOP_DISCONNECTED)
        say(stderr, "sonde: ", "The link to the worker is lost: %s.", worker_loss(loop->worker));
    if (loop->stop == STOP_BROKEN)
        return complain(&loop->error, EXIT_PROBLEM);
    if (!written)
        return complain(&error, EXIT_PROBLEM);
    return all_answered(&loop->ledger) && loop->stop != STOP_DISCONNECTED ? EXIT_ANSWERED
                                                                          : EXIT_PROBLEM;
}

static ExitStatus report_pause(RunSession *session) {
    const char *path = session->loop.dir.path;
    progress_clear(&session->progress);
    print_plain(stderr,
                "sonde: paused for the model's turn %zu. Give it %s/" REQUEST_FILE
                ", save its answer, and run:\n  sonde resume %s --reply FILE\n",
                session->loop.ledger.turn_count + 1, path, path);
    return EXIT_PAUSED;
}

static bool has_open_quantity(const Ledger *ledger, bool for_a_model) {
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++)
        if (target->quantity && ledger_is_open(ledger, target) &&
            !(for_a_model && target_is_planners(target)))
            return true;
    return false;
}

/* With --no-fallback the survey must not answer a target that the model left open. */
static bool may_survey(const RunSession *session) {
    return !session->endpoint.model || session->model.fallback ||
           !has_open_quantity(&session->loop.ledger, true);
}

ExitStatus session_drive(RunSession *session) {
    Loop *loop = &session->loop;
    if (loop->stop != STOP_BROKEN && session->endpoint.model)
        model_run(loop, session->model);
    else
        planner_run(loop);
    if (!loop_stopped(loop))
        planner_finish(loop, may_survey(session));
    worker_dismiss(loop->worker);
    contention_conclude(loop);
    loop_end(loop);
    ExitStatus status = loop->stop == STOP_PAUSED ? report_pause(session) : session_report(session);
    if (status != EXIT_PAUSED &&
        (loop->stop != STOP_NONE || has_open_quantity(&loop->ledger, false)))
        print_plain(stderr, "'sonde resume %s' carries on.\n", loop->dir.path);
    return status;
}

void session_close(RunSession *session) {
    ledger_free(&session->loop.ledger);
    run_dir_close(&session->loop.dir);
    resolver_close(session->resolver);
    catalogue_free(&session->catalogue);
    endpoint_free(&session->endpoint);
    json_decref(session->model.client.extra_body);
    text_free(&session->reply);
    worker_free(session->loop.worker);
}
