#include "agent/cli/commands.h"
#include "agent/cli/session.h"
#include "agent/loop/planner.h"
#include "agent/loop/spec.h"

static ExitStatus measure(Session *session, json_t *targets) {
    Loop *loop = &session->loop;
    Error error = {0};
    if (!session_reach_gpu(session, targets))
        return EXIT_NO_GPU;
    if (!run_dir_create(&loop->dir, session->options->run_dir, &error))
        return complain(&error, EXIT_BAD_INPUT);
    loop_begin(loop, targets, session->options->tolerance_pct);
    planner_run(loop);
    worker_dismiss(loop->worker);
    loop_end(loop);
    return session_report(session);
}

ExitStatus command_run(const Options *options) {
    const char *path = options->operand ? options->operand : "target_spec.json";
    Error error = {0};
    json_t *targets = spec_read(path, &error);
    if (!targets)
        return complain(&error, EXIT_BAD_INPUT);
    Session session;
    ExitStatus status = session_open(&session, options, path, &error)
                            ? measure(&session, targets)
                            : complain(&error, EXIT_BAD_INPUT);
    session_close(&session);
    json_decref(targets);
    return status;
}
