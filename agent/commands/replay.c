/* sonde replay: a recording's observations go through today's analysis. Only --live runs code. */
#include <math.h>

#include "agent/cli/run_session.h"
#include "agent/commands/commands.h"
#include "agent/common/terminal.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/transcript.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/planner/rerun.h"
#include "agent/report/run_text.h"
#include "agent/report/step_text.h"
#include "runtime/base/memory.h"

static const char *text_or(const json_t *json, const char *fallback) {
    return json_is_string(json) ? json_string_value(json) : fallback;
}

static void announce(const Ledger *recording, bool live) {
    char *news = format_string(
        "This is a recording, made on %.80s at %.30s. %s",
        text_or(json_object_get(claims_of(recording, SOURCE_DRIVER), "name"), "an unnamed GPU"),
        text_or(json_object_get(recording->start, "time"), "an unknown time"),
        live ? "Its kernels now run on this machine's GPU."
             : "It says nothing about this machine.");
    print_wrapped(stderr, "", news);
    fputs("\n", stderr);
    free(news);
}

typedef enum { WALK_STEPPING, WALK_RUSHING, WALK_QUIT } Walk;

static Walk wait_for_reader(const Ledger *ledger) {
    for (;;) {
        char *line = prompt_line("[n]ext [t]argets [c]ontinue [q]uit > ");
        int key = !line ? 'q' : *line ? *line : 'n';
        free(line);
        if (key == 't')
            run_print_rows(stdout, ledger, true);
        else if (key == 'n' || key == 'r' || key == 'c' || key == 'q')
            return key == 'q' ? WALK_QUIT : key == 'c' ? WALK_RUSHING : WALK_STEPPING;
    }
}

static Walk show_event(Loop *loop, const char *name) {
    const Ledger *ledger = &loop->ledger;
    if (strings_equal(name, "action") && ledger->pending) {
        print_action(stdout, ledger->pending->id, &ledger->pending->action,
                     &ledger->pending->inputs);
        return wait_for_reader(ledger);
    }
    if (strings_equal(name, "observation")) {
        const Observation *observation = ledger->observations[ledger->observation_count - 1];
        Text verdict = {0};
        loop_answer(ledger, observation, &verdict);
        print_observation(stdout, observation, verdict.data);
        text_free(&verdict);
    }
    return WALK_STEPPING;
}

/* Copies the events into the new run directory as it applies them. False if the reader quit. */
static bool play(Loop *loop, const Transcript *transcript, bool stepping) {
    Walk walk = stepping ? WALK_STEPPING : WALK_RUSHING;
    size_t offset = 0;
    for (json_t *event; walk != WALK_QUIT && (event = transcript_next(transcript, &offset));
         json_decref(event))
        if (loop_record(loop, json_incref(event)) && walk == WALK_STEPPING)
            walk = show_event(loop, string_in(event, "event"));
    return walk != WALK_QUIT;
}

static bool follows(const Conclusion *conclusion) {
    const Verdict *verdict = &conclusion->verdict;
    bool both_null = isnan(verdict->value) && isnan(conclusion->recorded_value);
    return verdict->status == conclusion->recorded_status &&
           (both_null || relative_gap(verdict->value, conclusion->recorded_value) < 1e-12);
}

/* Only the version of the analysis that drew a conclusion can be held to it. */
static bool report_unfounded(const Ledger *ledger) {
    bool any = false;
    for (size_t i = 0; i < ledger->conclusion_count; i++) {
        const Conclusion *conclusion = ledger->conclusions[i];
        if (conclusion->analysis != ANALYSIS_VERSION || follows(conclusion))
            continue;
        char *news = format_string(
            "The recorded conclusion on %s does not follow from its observations: it says %s (%s), "
            "and they give %s (%s).",
            conclusion->quantity->id, figure_of(conclusion->recorded_value).text,
            STATUS_NAMES[conclusion->recorded_status], figure_of(conclusion->verdict.value).text,
            STATUS_NAMES[conclusion->verdict.status]);
        print_wrapped(stderr, "sonde: ", news);
        free(news);
        any = true;
    }
    return any;
}

static bool other_analysis_differs(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->conclusion_count; i++)
        if (ledger->conclusions[i]->analysis != ANALYSIS_VERSION &&
            !follows(ledger->conclusions[i]))
            return true;
    return false;
}

static bool is_cut_off(const Ledger *ledger, const Transcript *transcript) {
    return transcript->cut_mid_line || !ledger->end ||
           strings_equal(string_in(ledger->end, "reason"), "paused");
}

static ExitStatus replay_recorded(RunSession *session, const Transcript *transcript) {
    Loop *loop = &session->loop;
    bool played = play(loop, transcript, session->options->step);
    bool cut_off = played && is_cut_off(&loop->ledger, transcript),
         other_analysis = other_analysis_differs(&loop->ledger);
    loop_conclude_the_rest(loop, played ? "The transcript stops before this was settled."
                                        : "The user quit before this was settled.");
    if (other_analysis && !session->options->quiet) {
        printf("It was recorded under another version of the analysis; this is version %d.\n\n",
               ANALYSIS_VERSION);
        print_old_beside_new(stdout, &loop->ledger, true, &loop->ledger);
    }
    ExitStatus status = session_report(session);
    if (cut_off)
        print_wrapped(stderr, "sonde: ",
                      "The transcript is cut off before the end of its run; these results are what "
                      "it holds.");
    return report_unfounded(&loop->ledger) || cut_off ? EXIT_PROBLEM : status;
}

static ExitStatus replay_live(RunSession *session, const Ledger *recording) {
    Loop *loop = &session->loop;
    Spec spec = {json_object_get(recording->start, "targets"),
                 json_object_get(recording->start, "tolerances_pct"), recording->program, NULL,
                 json_object_get(recording->start, "optional")};
    loop_begin(loop,
               (Request){spec, 100 * recording->tolerance, recording->templates_hidden,
                         recording->sustain_s, recording->checks_counters, recording->explains, 0});
    rerun_recording(loop, recording);
    planner_finish(loop, true);
    contention_conclude(loop);
    if (!loop_stopped(loop))
        loop_conclude_the_rest(loop, "The recording draws no conclusion on this.");
    loop_end(loop);
    progress_clear(&session->progress);
    print_old_beside_new(stdout, recording, false, &loop->ledger);
    return session_report(session);
}

static ExitStatus replay(RunSession *session, const Transcript *transcript,
                         const Ledger *recording) {
    const Options *options = session->options;
    Error error = {0};
    if (options->live && !session_reach_gpu(session, NULL))
        return EXIT_NO_GPU;
    if (!run_dir_create(&session->loop.dir, options->run_dir, &error))
        return complain(&error, EXIT_BAD_INPUT);
    if (!options->quiet)
        announce(recording, options->live);
    return options->live ? replay_live(session, recording) : replay_recorded(session, transcript);
}

ExitStatus command_replay(Options *options) {
    RunSession session;
    session_init(&session, options);
    Transcript transcript;
    Ledger recording = {0};
    Error error = {0};
    char *path = transcript_path(options->operand);
    /* Today's templates serve --live only to check the surroundings. */
    bool ready = transcript_read(path, &transcript, &recording, &error) &&
                 session_check_outputs(&session, path, &error) &&
                 (!options->live || catalogue_load(&session.catalogue, NULL, 0, &error));
    ExitStatus status =
        ready ? replay(&session, &transcript, &recording) : complain(&error, EXIT_BAD_INPUT);
    free(path);
    text_free(&transcript.text);
    ledger_free(&recording);
    session_close(&session);
    return status;
}
