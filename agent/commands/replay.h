/* sonde replay: works a recorded run's results out again, or runs its kernels on this GPU. */
#ifndef SONDE_REPLAY_H
#define SONDE_REPLAY_H

#include "agent/cli/run_session.h"

/* Follows a replay event by event. Embed it as a struct's first member to give it state. */
typedef struct ReplayViewer ReplayViewer;
struct ReplayViewer {
    /* Is called once the event has been applied to the ledger. False ends the replay. */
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
    bool analysis_changed; /* another version of the analysis recorded other conclusions */
} ReplayResult;

/* Free the result whether or not this succeeds. */
bool replay_transcript(const ReplayOptions *options, RunWatchers watchers, ReplayResult *result,
                       Error *error);
void replay_result_free(ReplayResult *result);

ExitStatus replay_main(CommandLine *line);

#endif
