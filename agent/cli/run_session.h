/* What run, ask, replay and resume have in common: checking the output paths, loading the templates
 * and the model, opening the GPU, driving the loop and saving the results. Nothing here prints. */
#ifndef SONDE_RUN_SESSION_H
#define SONDE_RUN_SESSION_H

#include "agent/cli/run_options.h"
#include "agent/model/conversation.h"
#include "agent/names/question.h"

/* The callbacks through which the caller follows a run while it goes on. */
typedef struct {
    LoopHooks *hooks;
    Reporter *reporter;
} RunWatchers;

/* The outcome of a run. A run that failed midway has one too. */
typedef struct {
    Ledger ledger;
    Stop stop;
    char *output;     /* the results file; NULL for a question that was given no -o */
    char *directory;  /* NULL if there is no run directory */
    char *lost_link;  /* why a remote worker could not be reached again, or NULL */
    bool has_results; /* the run got far enough to have a table of results */
    bool can_resume;  /* 'sonde resume' would have work to do */
} RunResult;

typedef struct {
    LoopObserver checkpoint_writer;
    const SessionOptions *options;
    const char *output;
    Catalogue catalogue;
    Resolver *resolver;
    Endpoint endpoint;
    ConversationOptions conversation;
    Loop loop;
    bool has_results, can_resume;
} RunSession;

/* The session must stay at its address until it is closed. */
void session_init(RunSession *session, const SessionOptions *options, RunWatchers watchers);
/* Fails if the results could not be written, or would overwrite `input` or a run's record. */
bool session_check_outputs(const RunSession *session, const char *input, Error *error);
/* Loads the templates, and works out which model to ask, if any. It contacts no server. */
bool session_load_planners(RunSession *session, const PlanningOptions *options,
                           const StringList *targets, Error *error);
/* Takes the place of session_load_planners for the question of 'sonde ask', and says what that
 * means. A model is set up only if the question needs one, or one has worked on it already. Without
 * -o, no results file is written outside the run directory, so call this before
 * session_check_outputs. The caller frees the meaning, whether or not this succeeds. */
bool session_prepare_question(RunSession *session, const PlanningOptions *options,
                              const char *question, QuestionMeaning *understood, Error *error);
/* Starts the worker, which meanwhile compiles the kernels that these target names will probably
 * need. `targets` may be NULL. */
bool session_open_gpu(RunSession *session, const StringList *targets, Error *error);
/* Lets the model or the planner take the loop to its end, and saves the results unless the run has
 * paused for a reply. */
bool session_drive(RunSession *session, Error *error);
/* Writes the results, the evidence and the reports. */
bool session_save(RunSession *session, Error *error);
/* Frees the session, and hands its ledger over in the result. */
RunResult session_close(RunSession *session);
void run_result_free(RunResult *result);

#endif
