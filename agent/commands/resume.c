#include <string.h>

#include "agent/cli/run_session.h"
#include "agent/cli/saved_options.h"
#include "agent/commands/commands.h"
#include "agent/common/embedded.h"
#include "agent/ledger/transcript.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/rerun.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_REPLY_BYTES = 4 << 20 };

static bool has_work_left(const RunSession *session) {
    const Ledger *ledger = &session->loop.ledger;
    if (!strings_equal(string_in(ledger->end, "reason"), "finished"))
        return true;
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++)
        if (ledger_is_open(ledger, target) && (session->endpoint.model || target->counter.json ||
                                               (target->quantity && !target->quantity->by_model)))
            return true;
    const NcuRun *last = ledger->ncu_run_count ? ledger->ncu_runs[ledger->ncu_run_count - 1] : NULL;
    return last && last->by == BY_PLANNER && last->problem; /* the user may have mended that */
}

static bool is_repeat_of_last_reply(const Ledger *ledger, const Text *reply) {
    const Turn *last = ledger->turn_count ? &ledger->turns[ledger->turn_count - 1] : NULL;
    return last && strings_equal(text_string(&last->text), text_string(reply));
}

static bool take_reply(RunSession *session, Error *error) {
    const Ledger *ledger = &session->loop.ledger;
    const char *path = session->options->reply;
    if (!path)
        return true;
    if (!strings_equal(session->endpoint.provider, "file") || !has_work_left(session))
        return FAIL(error, "this run is not waiting for a reply");
    if (!file_read(strings_equal(path, "-") ? "/dev/stdin" : path, MAX_REPLY_BYTES, &session->reply,
                   error))
        return false;
    if (!session->reply.length || memchr(session->reply.data, '\0', session->reply.length))
        return FAIL(error, "%s: is empty, or not UTF-8 text", path);
    bool paused = strings_equal(string_in(ledger->end, "reason"), "paused");
    if (is_repeat_of_last_reply(ledger, &session->reply))
        return !paused ||
               FAIL(error, "%s: was the reply to the request before; answer the new one", path);
    session->model.reply = &session->reply;
    return model_awaits_reply(ledger) ||
           FAIL(error, "the last reply is not dealt with yet; resume without --reply first");
}

/* A model that came from the environment is not stored, and the planner must not stand in unasked.
 */
static bool has_driver(const RunSession *session, Error *error) {
    const Ledger *ledger = &session->loop.ledger;
    bool needs_model = ledger->briefing && (!session->model.fallback || ledger->templates_hidden) &&
                       !session->options->fallback;
    return session->endpoint.model || !needs_model || !has_work_left(session) ||
           FAIL(error, "a model drove this run; name it with --model or BASE_MODEL, or let the "
                       "planner finish with --fallback");
}

static bool reopen(RunSession *session, Options *options, Transcript *transcript, Error *error) {
    Loop *loop = &session->loop;
    RunDir dir;
    bool ok = run_dir_open(&dir, options->operand, error) && settings_restore(&dir, options, error);
    session_init(session, options);
    loop->dir = dir;
    char *path = transcript_path(options->operand);
    ok = ok && transcript_read(path, transcript, &loop->ledger, error) &&
         session_check_outputs(session, path, error) && session_load_planners(session, error) &&
         has_driver(session, error) && take_reply(session, error);
    free(path);
    char *first_card = format_string("%s/gpu0", options->operand);
    if (!ok && directory_exists(first_card))
        error_prefix(error, "each card has a run of its own, so resume %s and the like",
                     first_card);
    free(first_card);
    return ok;
}

static json_t *open_targets(const Ledger *ledger) {
    json_t *names = json_array();
    for (size_t i = 0; i < ledger->target_count && !ledger->templates_hidden; i++)
        if (ledger_is_open(ledger, &ledger->targets[i]))
            json_array_append_new(names, make_string(ledger->targets[i].name));
    return names;
}

static ExitStatus carry_on(RunSession *session, const Transcript *transcript) {
    Loop *loop = &session->loop;
    Error error = {0};
    json_t *targets = open_targets(&loop->ledger);
    bool reached = session_reach_gpu(session, targets);
    json_decref(targets);
    if (!reached)
        return EXIT_NO_GPU;
    bool line_ended = transcript->text.data[transcript->text.length - 1] == '\n';
    if (!run_dir_truncate(&loop->dir, transcript->file_bytes, &error) ||
        (!line_ended && !run_dir_append(&loop->dir, "\n", &error)) ||
        !settings_save(&loop->dir, session->options, &error))
        return complain(&error, EXIT_PROBLEM);
    int card = loop->ledger.card;
    loop_resume(loop);
    loop_map_targets(loop);
    if (loop->ledger.card != card && loop->ledger.observation_count) {
        loop_note(loop, "The run has moved to another GPU, or this one has other SMs or another "
                        "clock than before, so whatever a conclusion cites is run again.");
        loop_hint(loop, embedded_text("prompts/another_card.md"));
    }
    rerun_conclusions(loop);
    return session_drive(session);
}

static ExitStatus report_finished(RunSession *session) {
    fputs("sonde: this run had finished, so nothing is measured; these are its results.\n", stderr);
    return session_report(session);
}

ExitStatus command_resume(Options *options) {
    RunSession session;
    Transcript transcript = {0};
    Error error = {0};
    ExitStatus status = !reopen(&session, options, &transcript, &error)
                            ? complain(&error, EXIT_BAD_INPUT)
                        : has_work_left(&session) ? carry_on(&session, &transcript)
                                                  : report_finished(&session);
    text_free(&transcript.text);
    session_close(&session);
    return status;
}
