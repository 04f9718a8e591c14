/* The measuring loop: the actions by which a run makes progress. The built-in planner, a language
 * model and a person in step mode all use these same actions. Each action is appended to the
 * transcript before it changes the ledger, so a replay arrives at the same state. */
#ifndef SONDE_LOOP_H
#define SONDE_LOOP_H

#include "agent/catalogue/catalogue.h"
#include "agent/ledger/ledger.h"
#include "agent/loop/inspection.h"
#include "agent/loop/run_dir.h"
#include "agent/loop/spec.h"
#include "agent/names/resolve.h"
#include "runtime/worker/client.h"

typedef struct Loop Loop;

typedef enum { DECISION_RUN, DECISION_SKIP, DECISION_QUIT } Decision;

/* The loop calls these hooks around each experiment, to show progress or to ask the user. To give
 * them state, embed them as the first member of a larger struct. */
typedef struct LoopHooks LoopHooks;
struct LoopHooks {
    /* Decides whether the experiment runs. It may change the action first. */
    Decision (*before)(LoopHooks *self, Loop *loop, Action *action);
    /* Receives the observation, and the verifier's feedback on it in sentences. */
    void (*after)(LoopHooks *self, const Observation *observation, const char *verdict);
};

/* The loop calls the observer whenever a result may have changed. To give it state, embed it as the
 * first member of a larger struct. */
typedef struct LoopObserver LoopObserver;
struct LoopObserver {
    void (*results_changed)(LoopObserver *self, const Ledger *ledger);
};

struct Loop {
    Ledger ledger;
    const Catalogue *catalogue;
    const Resolver *resolver;
    Worker *worker;
    Inspector inspector;
    RunDir dir; /* if it has no path, events reach the ledger but no file */
    LoopHooks *hooks;
    Reporter *reporter;
    LoopObserver *observer; /* may be NULL */
    bool has_model;         /* a language model drives the run */
    double began, deadline; /* by now_seconds() */
    bool may_start_program; /* the user typed or allowed the command of the spec's program */
    Stop stop;
    Error error; /* the cause of STOP_BROKEN, such as a transcript that cannot be written */
};

/* Appends the event to the transcript, applies it to the ledger, and releases it. If either step
 * fails, this stops the loop with STOP_BROKEN and returns false. */
bool loop_record(Loop *loop, json_t *event);
/* Records and shows a message about the run as a whole. The id names its kind for programs;
 * docs/formats.md lists the ids. */
void loop_note(Loop *loop, const char *id, const char *format, ...) PRINTF_LIKE(3);
/* Works like loop_note, but does nothing if the transcript already holds the very same message. */
void loop_note_once(Loop *loop, const char *id, const char *format, ...) PRINTF_LIKE(3);
/* Records a text that the model will be given with its next turn. */
void loop_hint(Loop *loop, const char *text);
/* Tells the observer, if there is one, that a result may have changed. */
void loop_announce_results(Loop *loop);
/* Returns whether the run must stop. It first checks for an interrupt, the deadline and the loss of
 * a remote worker, and sets `stop` if it finds one. */
bool loop_stopped(Loop *loop);

/* What the user asks of a run. The "start" event records it, and the ledger reads the settings back
 * from that event into its RunSettings. */
typedef struct {
    Spec spec;
    bool is_question;      /* the one target is the question of 'sonde ask' */
    double tolerance_pct;  /* --tolerance; NaN leaves each quantity its own */
    bool templates_hidden; /* --no-templates */
    double sustain_s;      /* --sustain; 0 or NaN keeps up a load only until the value is stable */
    bool checks_counters;  /* --ncu */
    bool explains;         /* --explain */
    size_t together;       /* how many GPUs --together loads at once; 0 without that option */
} Request;

/* Records the start of a run, and the GPU that it is on. The worker must have been started. */
void loop_begin(Loop *loop, Request request);
/* Records that a run is resumed, and whether its GPU has changed. The worker must have been
 * started. */
void loop_resume(Loop *loop);
/* Resolves the name of each target that has no "map" event yet, and records the outcome. */
void loop_map_targets(Loop *loop);
/* Concludes every open quantity from the observations so far. The conclusions are provisional, so
 * resuming the run withdraws them. */
void loop_conclude_the_rest(Loop *loop, const char *remark);
/* Returns the remark for a quantity that was still open when the run stopped for this reason. */
const char *stop_remark(Stop stop);
/* Records the end of the run. Unless the run is only paused, open quantities are concluded first.
 */
void loop_end(Loop *loop);

/* Returns the ledger's quantity of this id, first copying it from the catalogue into the transcript
 * if need be. Returns NULL if neither has it. */
const Quantity *loop_quantity(Loop *loop, const char *id);
/* Returns the ledger's probe of this name, or else the catalogue's, or NULL. It records nothing. */
const Probe *loop_find_probe(const Loop *loop, const char *name);
/* Returns the ledger's probe of this name, first copying it from the catalogue into the transcript
 * if need be. Returns NULL if neither has it. If the copy fails, it also leaves a note. */
const Probe *loop_probe(Loop *loop, const char *name);
/* Returns whether the method's probe exists, and has the parameters and the reducer that the method
 * needs. If not, it leaves a note that the method is left out. */
bool loop_check_method(Loop *loop, const Quantity *quantity, const Method *method);
/* Returns a new object that maps the name of each header that a probe may include to its text. */
json_t *loop_headers(const Loop *loop);
/* Records a new probe, or a new revision of one, and returns the ledger's copy. */
const Probe *loop_define_probe(Loop *loop, json_t *manifest, const char *source, Error *error);

/* Records what a target's name means. A meaning with neither a quantity nor a counter marks the
 * name as not understood. If a model gives such a meaning, the target is given up. */
void loop_map(Loop *loop, const char *target, const Meaning *meaning, Actor by);
/* Runs one experiment, and records its action, its observation and the verifier's feedback. Returns
 * NULL if the loop has stopped. */
const Observation *loop_run(Loop *loop, Action *action);
/* Records a conclusion on a quantity. The verifier works out its value and status from the cited
 * observations, so a measured quantity that cites none has failed. */
const Conclusion *loop_conclude(Loop *loop, const Quantity *quantity, const Observations *cited,
                                Actor by, const char *remark);

#endif
