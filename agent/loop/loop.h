/* The one loop. Whoever drives it, the built-in planner, a model or a person, does so through these
 * actions, and each of them is appended to the transcript before it counts. */
#ifndef SONDE_LOOP_H
#define SONDE_LOOP_H

#include "agent/catalogue/catalogue.h"
#include "agent/ledger/ledger.h"
#include "agent/loop/run_dir.h"
#include "agent/loop/spec.h"
#include "agent/names/resolve.h"
#include "runtime/worker/client.h"

typedef struct Loop Loop;

typedef enum { DECISION_RUN, DECISION_SKIP, DECISION_QUIT } Decision;

/* Whoever watches the run. Embed it as a struct's first member to give it state. */
typedef struct LoopHooks LoopHooks;
struct LoopHooks {
    /* May change the action. */
    Decision (*before)(LoopHooks *self, Loop *loop, Action *action);
    void (*after)(LoopHooks *self, const Observation *observation, const char *verdict);
};

/* Is told whenever a result may have changed. Embed it as a struct's first member to give it state.
 */
typedef struct LoopObserver LoopObserver;
struct LoopObserver {
    void (*results_changed)(LoopObserver *self, const Ledger *ledger);
};

struct Loop {
    Ledger ledger;
    const Catalogue *catalogue;
    const Resolver *resolver;
    Worker *worker;
    RunDir dir; /* without a path, nothing is written */
    LoopHooks *hooks;
    Reporter *reporter;
    LoopObserver *observer; /* may be NULL */
    bool has_model;         /* a language model drives the run */
    double began, deadline;
    bool may_start_program; /* the user gave it, rather than a recording */
    Stop stop;
    Error error; /* why it is broken: the transcript could not be written */
};

/* Takes the event. It reaches the ledger just as a reader of the transcript would get it. */
bool loop_record(Loop *loop, json_t *event);
/* Records and shows something that happened to the run as a whole. Programs go by the id. */
void loop_note(Loop *loop, const char *id, const char *format, ...) PRINTF_LIKE(3);
/* Has the text passed to the model with its next turn. */
void loop_hint(Loop *loop, const char *text);
/* Tells the observer, if there is one, that a result may have changed. */
void loop_announce_results(Loop *loop);
bool loop_stopped(Loop *loop);

/* What a run is asked to do, as far as that bears on its results. */
typedef struct {
    Spec spec;
    double tolerance_pct; /* NaN for each quantity's own */
    bool templates_hidden;
    double sustain_s; /* 0 or NaN to hold a load only until it is steady */
    bool checks_counters, explains;
    size_t together; /* how many cards are loaded at once; 0 for this one alone */
} Request;

/* These two need a started worker. */
void loop_begin(Loop *loop, Request request);
void loop_resume(Loop *loop);
/* Gives each target that has not been looked at the meaning of its name. */
void loop_map_targets(Loop *loop);
/* Concludes what is still open, provisionally, from what was seen of it. */
void loop_conclude_the_rest(Loop *loop, const char *remark);
/* Does that, unless the run is only paused, and closes the transcript. */
void loop_end(Loop *loop);

/* These bring a definition from the catalogue into the transcript, if it is not there yet. NULL if
 * there is none by that name. */
const Quantity *loop_quantity(Loop *loop, const char *id);
const Probe *loop_probe(Loop *loop, const char *name);
/* A new object of all the headers that a probe may include. */
json_t *loop_headers(const Loop *loop);
/* Adds a probe, or a new revision of one. */
const Probe *loop_define_probe(Loop *loop, json_t *manifest, const char *source, Error *error);

/* A meaning with no quantity and no counter is a name that is not understood; from a model, that
 * gives the target up. */
void loop_map(Loop *loop, const char *target, const Meaning *meaning, Actor by);
/* NULL if the loop has stopped. */
const Observation *loop_run(Loop *loop, Action *action);
/* What the verifier makes of the latest observation. */
typedef struct {
    const char *word; /* nothing, refused, unsteady, steady, agreed or conflict */
    FlawKind flaw;
} Feedback;
/* `text` gains the same in sentences. */
Feedback loop_answer(const Ledger *ledger, const Observation *observation, Text *text);
/* The verifier sets the value and the status. Citing nothing gives the quantity up. */
const Conclusion *loop_conclude(Loop *loop, const Quantity *quantity, const Observations *cited,
                                Actor by, const char *remark);

#endif
