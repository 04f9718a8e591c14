/* sonde replay. A recording's observations go through this version's analysis, and are copied into
 * a new run directory. Only --live runs any code. */
#include "agent/commands/replay.h"

#include <math.h>

#include "agent/cli/common_options.h"
#include "agent/cli/run_display.h"
#include "agent/commands/instructions.h"
#include "agent/commands/optimize.h"
#include "agent/commands/tune_again.h"
#include "agent/common/terminal.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/transcript.h"
#include "agent/loop/feedback.h"
#include "agent/planner/contention_check.h"
#include "agent/planner/planner.h"
#include "agent/planner/rerun.h"
#include "agent/report/run_text.h"
#include "agent/report/step_text.h"
#include "agent/results/timed_loop.h"
#include "runtime/base/memory.h"

static void announce(const Ledger *recording, bool live, Reporter *reporter) {
    const char *gpu = claimed_text(recording, SOURCE_DRIVER, "name"), *time = recording->start.time;
    const char *meaning =
        live ? "Its kernels now run on this machine's GPU." : "It says nothing about this machine.";
    report_progress(reporter, "This is a recording, made on %.80s at %.30s. %s",
                    gpu ? gpu : "an unnamed GPU", time ? time : "an unknown time", meaning);
}

/* Copies each event into the new run. Returns false if the viewer ended the replay early. */
static bool play(Loop *loop, const Transcript *transcript, ReplayViewer *viewer) {
    bool goes_on = true;
    size_t offset = 0;
    while (goes_on) {
        json_t *event = transcript_next(transcript, &offset);
        if (!event)
            break;
        if (loop_record(loop, json_incref(event)) && viewer)
            goes_on = viewer->show_event(viewer, &loop->ledger, string_in(event, "event"));
        json_decref(event);
    }
    return goes_on;
}

/* Returns whether this version's analysis gives the recorded value and status. */
static bool follows_from_observations(const Conclusion *conclusion) {
    const Verdict *verdict = &conclusion->verdict;
    bool both_null = isnan(verdict->value) && isnan(conclusion->recorded_value);
    return verdict->status == conclusion->recorded_status &&
           (both_null || relative_gap(verdict->value, conclusion->recorded_value) < 1e-12);
}

/* Whether this sonde has the rules of the analysis that drew the conclusion. */
static bool is_reproducible(const Conclusion *conclusion) {
    return conclusion->analysis >= OLDEST_REPRODUCED_ANALYSIS &&
           conclusion->analysis <= ANALYSIS_VERSION;
}

static bool other_analysis_differs(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->conclusion_count; i++)
        if (!is_reproducible(ledger->conclusions[i]) &&
            !follows_from_observations(ledger->conclusions[i]))
            return true;
    return false;
}

static void replay_recorded(Loop *loop, const Transcript *transcript, ReplayViewer *viewer,
                            ReplayResult *result) {
    const Ledger *ledger = &loop->ledger;
    bool played_all = play(loop, transcript, viewer);
    result->is_cut_off = played_all && (transcript->cut_mid_line || !ledger->end.event ||
                                        ledger_ended_with(ledger, STOP_PAUSED));
    result->analysis_changed = other_analysis_differs(ledger);
    if (played_all)
        loop_conclude_the_rest(loop, "The transcript stops before this measurement was finished.");
    else
        loop_conclude_the_rest(loop, stop_remark(STOP_QUIT));
}

static void replay_live(Loop *loop, const Ledger *recording) {
    RunSettings settings = recording->settings;
    /* The spec only borrows from the recording, so it is not freed. */
    Spec spec = {.targets = recording->start.targets,
                 .tolerances_pct = recording->start.tolerances_pct,
                 .units = recording->start.units,
                 .program = recording->program,
                 .optional = recording->start.optional};
    loop_begin(loop, (Request){.spec = spec,
                               .tolerance_pct = 100 * settings.tolerance,
                               .templates_hidden = settings.templates_hidden,
                               .sustain_s = settings.sustain_s,
                               .checks_counters = settings.checks_counters,
                               .explains = settings.explains});
    rerun_recording(loop, recording);
    planner_finish(loop, true);
    contention_conclude(loop);
    if (!loop_stopped(loop))
        loop_conclude_the_rest(loop, "The recording draws no conclusion on this quantity.");
    loop_end(loop);
}

/* A live replay needs the built-in templates to detect a locked clock, masked SMs and other
 * processes. */
static bool prepare_live(RunSession *session, Error *error) {
    return catalogue_load_built_in(&session->catalogue, error) &&
           session_open_gpu(session, NULL, error);
}

bool replay_transcript(const ReplayOptions *options, RunWatchers watchers, ReplayResult *result,
                       Error *error) {
    *result = (ReplayResult){0};
    RunSession session;
    session_init(&session, &options->session, watchers);
    Transcript transcript;
    char *path = transcript_path(options->transcript);
    bool ok = transcript_read(path, &transcript, &result->recording, error) &&
              session_check_outputs(&session, path, error) &&
              (!options->live || prepare_live(&session, error)) &&
              run_dir_create(&session.loop.dir, options->session.run_dir, error);
    if (ok) {
        announce(&result->recording, options->live, watchers.reporter);
        if (options->live)
            replay_live(&session.loop, &result->recording);
        else
            replay_recorded(&session.loop, &transcript, options->viewer, result);
        ok = session_save(&session, error);
    }
    free(path);
    text_free(&transcript.text);
    result->run = session_close(&session);
    return ok;
}

void replay_result_free(ReplayResult *result) {
    run_result_free(&result->run);
    ledger_free(&result->recording);
}

/* The viewer of --step: it prints each experiment, and waits for a key. */
typedef struct {
    ReplayViewer viewer;
    bool skips_to_end;
} StepViewer;

/* Returns false if the reader quits. The key 'r', which goes on in 'sonde step', also works. */
static bool wait_for_reader(StepViewer *viewer, const Ledger *ledger) {
    for (;;) {
        char *line = prompt_line("[n]ext [t]argets [c]ontinue [q]uit > ");
        if (!line)
            return false;
        int key = *line ? *line : 'n';
        free(line);
        if (key == 't')
            run_print_rows(stdout, ledger, true);
        viewer->skips_to_end = key == 'c';
        if (key == 'n' || key == 'r' || key == 'c' || key == 'q')
            return key != 'q';
    }
}

static bool show_event(ReplayViewer *self, const Ledger *ledger, const char *event) {
    StepViewer *viewer = (StepViewer *)self;
    if (viewer->skips_to_end)
        return true;
    if (strings_equal(event, "action") && ledger->pending) {
        print_action(stdout, ledger->pending->id, &ledger->pending->action,
                     &ledger->pending->inputs);
        return wait_for_reader(viewer, ledger);
    }
    if (strings_equal(event, "observation")) {
        const Observation *observation = ledger->observations[ledger->observation_count - 1];
        Text verdict = {0};
        feedback_on(ledger, observation, &verdict);
        print_observation(stdout, observation, verdict.data);
        const Point *listed = listed_point_of(observation);
        if (listed)
            print_listing(stdout, listed->code.listing);
        text_free(&verdict);
    }
    return true;
}

/* Warns of each recorded conclusion that its observations do not give, and returns whether there is
 * one. Conclusions from an analysis that this sonde does not reproduce are skipped, since they may
 * rightly differ. */
static bool warn_of_unfounded_conclusions(const Ledger *ledger, Reporter *reporter) {
    bool any = false;
    for (size_t i = 0; i < ledger->conclusion_count; i++) {
        const Conclusion *conclusion = ledger->conclusions[i];
        if (!is_reproducible(conclusion) || follows_from_observations(conclusion))
            continue;
        report_warning(
            reporter,
            "The recorded conclusion on %s does not follow from its observations: it says %s (%s), "
            "and they give %s (%s).",
            conclusion->quantity->id, figure_of(conclusion->recorded_value).text,
            STATUS_NAMES[conclusion->recorded_status], figure_of(conclusion->verdict.value).text,
            STATUS_NAMES[conclusion->verdict.status]);
        any = true;
    }
    return any;
}

static ExitStatus print_replay(RunDisplay *display, const ReplayResult *result, bool live,
                               const Error *error) {
    const Ledger *ledger = &result->run.ledger;
    Reporter *reporter = &display->console.reporter;
    console_clear_status(&display->console);
    if (live && result->run.has_results)
        print_old_beside_new(stdout, &result->recording, false, ledger);
    if (result->analysis_changed && !display->console.quiet) {
        printf(
            "This run was recorded under another version of the analysis; this is version %d.\n\n",
            ANALYSIS_VERSION);
        print_old_beside_new(stdout, ledger, true, ledger);
    }
    ExitStatus status = run_display_result(display, &result->run, error);
    if (result->is_cut_off)
        report_warning(reporter, "The transcript is cut off before the end of its run, so these "
                                 "results cover only the part that it holds.");
    bool is_unfounded = warn_of_unfounded_conclusions(ledger, reporter);
    return is_unfounded || result->is_cut_off ? EXIT_PROBLEM : status;
}

ExitStatus replay_main(CommandLine *line) {
    if (command_line_names_transcript(line, "optimization"))
        return replay_optimization_main(line);
    if (command_line_names_transcript(line, "tuning"))
        return replay_tuning_main(line);
    if (command_line_names_transcript(line, INSTRUCTIONS_EVENT))
        return replay_instructions_main(line);
    ReplayOptions options = {0};
    bool step = false;
    command_line_operand(line, (Operand){"TRANSCRIPT", .text = &options.transcript});
    recording_options_declare(line, &options.session, &step);
    command_line_option(line, (Option){"--live", 0, NULL,
                                       "Run the recorded kernels on this machine's GPU.",
                                       .flag = &options.live});
    session_options_declare(line, &options.session, NULL);
    declare_run_dir_option(line, &options.session.run_dir);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        StepViewer viewer = {.viewer = {show_event}};
        options.viewer = step ? &viewer.viewer : NULL;
        RunDisplay display;
        ReplayResult result;
        Error error = {0};
        replay_transcript(&options, run_display_open(&display, line->quiet, step), &result, &error);
        status = print_replay(&display, &result, options.live, &error);
        replay_result_free(&result);
    }
    command_line_free(line);
    return status;
}
