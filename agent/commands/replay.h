/* sonde replay: recomputes a recorded run's results, or runs its kernels on this GPU. */
#ifndef SONDE_REPLAY_H
#define SONDE_REPLAY_H

#include "agent/cli/run_session.h"

/* A viewer follows a replay event by event. To give it state, embed it as the first member of a
 * larger struct. */
typedef struct ReplayViewer ReplayViewer;
struct ReplayViewer {
    /* The replay calls this after it has applied each event, and ends if this returns false. */
    bool (*show_event)(ReplayViewer *self, const Ledger *ledger, const char *event);
};

typedef struct {
    const char *transcript;
    SessionOptions session;
    bool live;
    ReplayViewer *viewer; /* may be NULL; a live replay does not use it */
} ReplayOptions;

typedef struct {
    RunResult run;
    Ledger recording;
    bool is_cut_off;       /* the transcript stops before the end of its run */
    bool analysis_changed; /* an analysis that this sonde does not reproduce gave other results */
} ReplayResult;

/* Replays into a new run directory, and saves the results. Free the result whether or not this
 * succeeds. */
bool replay_transcript(const ReplayOptions *options, RunWatchers watchers, ReplayResult *result,
                       Error *error);
void replay_result_free(ReplayResult *result);

ExitStatus replay_main(CommandLine *line);

#endif
