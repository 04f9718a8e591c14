/* sonde resume. The transcript is read back into a ledger, and the loop goes on from there: the
 * searches keep no state of their own, so nothing else has to be restored. */
#include "agent/commands/resume.h"

#include <string.h>

#include "agent/cli/answer_display.h"
#include "agent/cli/common_options.h"
#include "agent/cli/run_display.h"
#include "agent/cli/saved_options.h"
#include "agent/commands/optimize.h"
#include "agent/commands/tune_again.h"
#include "agent/common/embedded.h"
#include "agent/instructions/instruction_table.h"
#include "agent/ledger/transcript.h"
#include "agent/ledger/verdicts.h"
#include "agent/planner/rerun.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* Without a model, nothing can be done for a name that is not understood, or for a quantity that a
 * model defined. */
static bool can_work_on(const RunSession *session, const Target *target) {
    if (!ledger_is_open(&session->loop.ledger, target))
        return false;
    bool has_listed_methods = target->quantity && !target->quantity->by_model;
    return session->endpoint.model || target->counter.json || has_listed_methods;
}

static bool has_work_left(const RunSession *session) {
    const Ledger *ledger = &session->loop.ledger;
    if (!ledger_ended_with(ledger, STOP_NONE))
        return true;
    for (size_t i = 0; i < ledger->target_count; i++)
        if (can_work_on(session, &ledger->targets[i]))
            return true;
    /* If ncu failed, the user may have installed it or obtained permission since. What only
     * --explain wanted is no reason to open the GPU again. */
    size_t count = ledger->ncu_run_count;
    while (count && ledger->ncu_runs[count - 1]->is_for_explanation)
        count--;
    const NcuRun *last = count ? ledger->ncu_runs[count - 1] : NULL;
    return last && last->by == BY_PLANNER && last->problem;
}

static bool is_repeat_of_last_reply(const Ledger *ledger, const Text *reply) {
    const Turn *last =
        ledger->model.turn_count ? &ledger->model.turns[ledger->model.turn_count - 1] : NULL;
    return last && strings_equal(text_string(&last->text), text_string(reply));
}

/* Reads the file of --reply, if one was given, and hands it to the conversation. */
static bool take_reply(RunSession *session, const char *path, Text *reply, Error *error) {
    const Ledger *ledger = &session->loop.ledger;
    if (!path)
        return true;
    if (!strings_equal(session->endpoint.provider, "file") || !has_work_left(session))
        return FAIL(error, "this run is not waiting for a reply");
    if (!reply_file_read(path, reply, error))
        return false;
    /* The same reply again is a mistake if the run has paused for a new one. Otherwise the run was
     * stopped after it had recorded that reply, and the user is repeating the command. */
    if (is_repeat_of_last_reply(ledger, reply)) {
        if (ledger_ended_with(ledger, STOP_PAUSED))
            return FAIL(error, "%s: is the reply to the previous request; answer the new one",
                        path);
        return true;
    }
    session->conversation.access.saved_replies = reply;
    session->conversation.access.saved_reply_count = 1;
    return model_awaits_reply(ledger) ||
           FAIL(error, "the last reply's tool calls have not all been carried out; resume without "
                       "--reply first");
}

/* A model that was named by an environment variable is not stored, so a resumed run may lack it. If
 * the run began with --no-fallback or --no-templates, the planner may take over only with
 * --fallback. */
static bool check_model_is_named(const RunSession *session, const PlanningOptions *options,
                                 Error *error) {
    const Ledger *ledger = &session->loop.ledger;
    bool excludes_planner = !session->conversation.fallback || ledger->settings.templates_hidden;
    bool needs_model = ledger->model.briefing && excludes_planner && !options->forces_fallback;
    if (needs_model && !session->endpoint.model && has_work_left(session))
        return FAIL(error, "a model drove this run; name it with --model or BASE_MODEL, or let the "
                           "built-in planner finish with --fallback");
    return true;
}

static bool prepare(RunSession *session, const ResumeOptions *options, const char *transcript,
                    Error *error) {
    const RunStart *start = &session->loop.ledger.start;
    if (!start->is_question && options->answers_in_json)
        return FAIL(error, "--json is only for a run that 'sonde ask' began");
    if (!start->is_question)
        return session_check_outputs(session, transcript, error) &&
               session_load_planners(session, &options->planning, &start->targets, error);
    QuestionMeaning understood = {0};
    bool ok = session_prepare_question(session, &options->planning, start->targets.items[0],
                                       &understood, error) &&
              session_check_outputs(session, transcript, error);
    meaning_free(&understood.meaning);
    return ok;
}

static bool reopen(RunSession *session, const ResumeOptions *options, Transcript *transcript,
                   Text *reply, Error *error) {
    Loop *loop = &session->loop;
    char *path = transcript_path(options->directory);
    bool ok = run_dir_open(&loop->dir, options->directory, error) &&
              transcript_read(path, transcript, &loop->ledger, error) &&
              prepare(session, options, path, error) &&
              check_model_is_named(session, &options->planning, error) &&
              take_reply(session, options->reply, reply, error);
    free(path);
    char *first_gpu = format_string("%s/gpu0", options->directory);
    if (!ok && directory_exists(first_gpu))
        error_prefix(error, "each GPU has a run of its own, so resume %s and the others one by one",
                     first_gpu);
    free(first_gpu);
    return ok;
}

/* Returns the targets whose built-in kernels are worth compiling ahead. */
static StringList open_targets(const Ledger *ledger) {
    StringList names = {0};
    for (size_t i = 0; i < ledger->target_count && !ledger->settings.templates_hidden; i++)
        if (ledger_is_open(ledger, &ledger->targets[i]))
            string_list_add(&names, ledger->targets[i].name);
    return names;
}

static bool carry_on(RunSession *session, const Transcript *transcript, Error *error) {
    Loop *loop = &session->loop;
    StringList targets = open_targets(&loop->ledger);
    bool is_open = session_open_gpu(session, &targets, error);
    string_list_free(&targets);
    if (!is_open)
        return false;
    if (!transcript_mend(transcript, loop->dir.transcript, error) ||
        !settings_save(&loop->dir, session->options, error))
        return error_reclassify(error, ERROR_FAILED);
    int card = loop->ledger.card;
    loop_resume(loop);
    loop_map_targets(loop);
    if (loop->ledger.card != card && loop->ledger.observation_count) {
        loop_note(
            loop, "gpu_changed",
            "The run has moved to another GPU, or this GPU's SMs, clocks or limits have changed. "
            "Every experiment that a conclusion cites is therefore run again.");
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
    answer_display_declare(line, &options->answers_in_json,
                           "For a run that 'sonde ask' began: print the answer as JSON.");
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
    if (command_line_names_transcript(line, "optimization"))
        return resume_optimization_main(line);
    if (command_line_names_transcript(line, "tuning"))
        return resume_tuning_main(line);
    if (command_line_names_transcript(line, INSTRUCTIONS_EVENT))
        return print_failure(
            &(Error){.message = "a table of instructions takes only seconds, so it is not resumed; "
                                "run 'sonde instructions' again"});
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
        if (result.ledger.start.is_question)
            status = answer_display_result(&display, &result, options.answers_in_json, &error);
        else
            status = run_display_result(&display, &result, &error);
        run_result_free(&result);
    }
    command_line_free(line);
    return status;
}
