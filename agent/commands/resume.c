/* sonde resume. The transcript is read back into a ledger, and the loop goes on from there: the
 * searches keep no state of their own, so nothing else has to be restored. */
#include "agent/commands/resume.h"

#include <string.h>

#include "agent/cli/common_options.h"
#include "agent/cli/run_display.h"
#include "agent/cli/saved_options.h"
#include "agent/common/embedded.h"
#include "agent/ledger/transcript.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/rerun.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_REPLY_BYTES = 4 << 20 };

static bool has_work_left(const RunSession *session) {
    const Ledger *ledger = &session->loop.ledger;
    if (!ledger_ended_with(ledger, STOP_NONE))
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
    const Turn *last =
        ledger->model.turn_count ? &ledger->model.turns[ledger->model.turn_count - 1] : NULL;
    return last && strings_equal(text_string(&last->text), text_string(reply));
}

static bool take_reply(RunSession *session, const char *path, Text *reply, Error *error) {
    const Ledger *ledger = &session->loop.ledger;

    if (!path)
        return true;
    if (!strings_equal(session->endpoint.provider, "file") || !has_work_left(session))
        return FAIL(error, "this run is not waiting for a reply");
    if (!file_read(input_path(path), MAX_REPLY_BYTES, reply, error))
        return false;
    if (!reply->length || memchr(reply->data, '\0', reply->length))
        return FAIL(error, "%s: is empty, or not UTF-8 text", path);
    bool paused = ledger_ended_with(ledger, STOP_PAUSED);
    if (is_repeat_of_last_reply(ledger, reply))
        return !paused ||
               FAIL(error, "%s: was the reply to the request before; answer the new one", path);
    session->conversation.access.saved_replies = reply;
    session->conversation.access.saved_reply_count = 1;
    return model_awaits_reply(ledger) ||
           FAIL(error, "the last reply is not dealt with yet; resume without --reply first");
}

/* A model that came from the environment is not stored, and the planner must not stand in unasked.
 */
static bool has_driver(const RunSession *session, const PlanningOptions *options, Error *error) {
    const Ledger *ledger = &session->loop.ledger;
    bool needs_model = ledger->model.briefing &&
                       (!session->conversation.fallback || ledger->settings.templates_hidden) &&
                       !options->forces_fallback;
    return session->endpoint.model || !needs_model || !has_work_left(session) ||
           FAIL(error, "a model drove this run; name it with --model or BASE_MODEL, or let the "
                       "planner finish with --fallback");
}

static bool reopen(RunSession *session, const ResumeOptions *options, Transcript *transcript,
                   Text *reply, Error *error) {
    Loop *loop = &session->loop;
    char *path = transcript_path(options->directory);
    bool ok = run_dir_open(&loop->dir, options->directory, error) &&
              transcript_read(path, transcript, &loop->ledger, error) &&
              session_check_outputs(session, path, error) &&
              session_load_planners(session, &options->planning, error) &&
              has_driver(session, &options->planning, error) &&
              take_reply(session, options->reply, reply, error);
    free(path);
    char *first_gpu = format_string("%s/gpu0", options->directory);
    if (!ok && directory_exists(first_gpu))
        error_prefix(error, "each GPU has a run of its own, so resume %s and the others one by one",
                     first_gpu);
    free(first_gpu);
    return ok;
}

static json_t *open_targets(const Ledger *ledger) {
    json_t *names = json_array();
    for (size_t i = 0; i < ledger->target_count && !ledger->settings.templates_hidden; i++)
        if (ledger_is_open(ledger, &ledger->targets[i]))
            json_array_append_new(names, make_string(ledger->targets[i].name));
    return names;
}

static bool carry_on(RunSession *session, const Transcript *transcript, Error *error) {
    Loop *loop = &session->loop;
    json_t *targets = open_targets(&loop->ledger);
    bool reached = session_open_gpu(session, targets, error);
    json_decref(targets);
    if (!reached)
        return false;
    bool line_ended = transcript->text.data[transcript->text.length - 1] == '\n';
    if (!run_dir_truncate(&loop->dir, transcript->file_bytes, error) ||
        (!line_ended && !run_dir_append(&loop->dir, "\n", error)) ||
        !settings_save(&loop->dir, session->options, error))
        return error_reclassify(error, ERROR_FAILED);
    int card = loop->ledger.card;
    loop_resume(loop);
    loop_map_targets(loop);
    if (loop->ledger.card != card && loop->ledger.observation_count) {
        loop_note(loop, "gpu_changed",
                  "The run has moved to another GPU, or this one has other SMs or another "
                  "clock than before, so whatever a conclusion cites is run again.");
        loop_hint(loop, embedded_text("prompts/another_card.md"));
    }
    rerun_conclusions(loop);
    return session_drive(session, error);
}

bool resume_run(const ResumeOptions *options, RunWatchers watchers, RunResult *result,
                Error *error) {
    RunSession session;
    session_init(&session, &options->session, watchers);
    Transcript transcript = {0};
    Text reply = {0};
    bool ok = reopen(&session, options, &transcript, &reply, error);
    if (ok && has_work_left(&session)) {
        ok = carry_on(&session, &transcript, error);
    } else if (ok) {
        report_warning(watchers.reporter,
                       "This run had finished, so nothing is measured. These are its results.");
        ok = session_save(&session, error);
    }
    text_free(&transcript.text);
    text_free(&reply);
    *result = session_close(&session);
    return ok;
}

static void declare_options(CommandLine *line, ResumeOptions *options, bool *step) {
    command_line_operand(line, (Operand){"RUN_DIR", .text = &options->directory});
    recording_options_declare(line, &options->session, step);
    declare_templates_option(line, &options->planning.templates);
    session_options_declare(line, &options->session, NULL);
    planning_options_declare(line, &options->planning);
    command_line_option(
        line, (Option){"--fallback", 0, NULL,
                       "Let the built-in planner finish, even if the run began with --no-fallback.",
                       .flag = &options->planning.forces_fallback});
    command_line_option(line, (Option){"--reply", 0, "FILE",
                                       "With --provider file: the model's answer to the run's "
                                       "request.md, or - for standard input.",
                                       .text = &options->reply});
}

ExitStatus resume_main(CommandLine *line) {
    ResumeOptions options = {0};
    bool step = false;
    declare_options(line, &options, &step);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        RunDisplay display;
        RunWatchers watchers = run_display_open(&display, line->quiet, step);
        GivenOptions given = {line, &options.session, &options.planning};
        RunResult result = {0};
        Error error = {0};
        if (settings_restore(options.directory, given, watchers.reporter, &error))
            resume_run(&options, watchers, &result, &error);
        status = run_display_result(&display, &result, &error);
        run_result_free(&result);
    }
    command_line_free(line);
    return status;
}
