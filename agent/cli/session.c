#include "agent/cli/session.h"

#include <math.h>

#include "agent/cli/commands.h"
#include "agent/loop/planner.h"
#include "agent/report/results.h"
#include "agent/report/table.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

bool session_open(Session *session, const Options *options, const char *input, Error *error) {
    *session = (Session){.options = options,
                         .output = options->output ? options->output : "results.json",
                         .progress = progress_line()};
    Loop *loop = &session->loop;
    loop->catalogue = &session->catalogue;
    loop->overseer = &session->progress.overseer;
    loop->began = now_seconds();
    loop->deadline = loop->began + options->time_limit_s;
    loop->worker = worker_create((WorkerOptions){(int)options->device, options->compile_timeout_s,
                                                 options->kernel_timeout_s});
    if (files_are_same(input, session->output))
        return FAIL(error, "%s: the results would overwrite the input", session->output);
    bool goes_in_run_dir = options->run_dir && starts_with(session->output, options->run_dir) &&
                           !directory_exists(options->run_dir);
    return (goes_in_run_dir || file_can_replace(session->output, error)) &&
           run_dir_is_free(options->run_dir, error) &&
           catalogue_load(&session->catalogue, options->templates.items, options->templates.count,
                          error);
}

/* The time limit does not cut this short: a GPU that is slow to wake is not a missing one. */
bool session_reach_gpu(Session *session, json_t *targets) {
    Error error = {0};
    json_t *upcoming = planner_forecast(&session->catalogue, targets);
    bool ready = worker_start(session->loop.worker, upcoming, INFINITY, &error);
    json_decref(upcoming);
    if (ready)
        interrupts_catch();
    else
        print_plain(stderr, "sonde: cannot measure: %s. 'sonde doctor' says what to do.\n",
                    error.message);
    return ready;
}

/* Each file is tried even if another fails, so that a full disk loses as little as it can. */
static bool write_files(Session *session, Error *error) {
    const Loop *loop = &session->loop;
    json_t *results = results_to_json(&loop->ledger), *evidence = evidence_to_json(&loop->ledger);
    char *results_text = dump_pretty(results), *evidence_text = dump_pretty(evidence);
    file_replace(session->output, results_text, error);
    if (loop->dir.path) {
        run_dir_write(&loop->dir, "results.json", results_text, error);
        run_dir_write(&loop->dir, "evidence.json", evidence_text, error);
    }
    free(results_text);
    free(evidence_text);
    json_decref(results);
    json_decref(evidence);
    return !error_is_set(error);
}

ExitStatus session_report(Session *session) {
    const Loop *loop = &session->loop;
    worker_dismiss(loop->worker);
    progress_clear(&session->progress);
    if (!loop->ledger.start)
        return complain(&loop->error, EXIT_BAD_INPUT);
    Error error = {0};
    bool written = write_files(session, &error);
    FILE *stream = strings_equal(session->output, "/dev/stdout") ? stderr : stdout;
    table_print(stream, &loop->ledger);
    fflush(stream);
    if (written)
        print_plain(stderr, "\nResults are in %s%s%s.\n", session->output,
                    loop->dir.path ? ", the evidence in " : "",
                    loop->dir.path ? loop->dir.path : "");
    if (loop->stop == STOP_BROKEN)
        return complain(&loop->error, EXIT_IN_DOUBT);
    if (!written)
        return complain(&error, EXIT_IN_DOUBT);
    return all_answered(&loop->ledger) ? EXIT_ANSWERED : EXIT_IN_DOUBT;
}

void session_close(Session *session) {
    ledger_free(&session->loop.ledger);
    run_dir_close(&session->loop.dir);
    catalogue_free(&session->catalogue);
    worker_free(session->loop.worker);
}
