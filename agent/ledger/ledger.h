/* The ledger holds everything that a run knows: its targets, probes, observations and conclusions.
 * It changes only when a transcript event is applied to it. A live run, a resumed run and a replay
 * therefore reach the same state through the same code. */
#ifndef SONDE_LEDGER_H
#define SONDE_LEDGER_H

#include "agent/analysis/contention.h"
#include "agent/analysis/verify.h"
#include "agent/ledger/ncu_records.h"
#include "agent/ledger/run_records.h"
#include "llm/chat.h"

enum { TRANSCRIPT_FORMAT = 1 };
/* For events of every analysis from this version up to ANALYSIS_VERSION, this sonde gives exactly
 * the values and statuses that were recorded, because it applies each version's own rules. Raise
 * this if a change to the analysis does not keep the earlier rules for earlier events. */
enum { OLDEST_REPRODUCED_ANALYSIS = 3 };
/* The first version of the analysis that applies the "checks" of a derived quantity. */
enum { ANALYSIS_WITH_DERIVED_CHECKS = 4 };

/* One of the names that the user asked for. */
typedef struct {
    char *name;
    const Quantity *quantity; /* what the name means, or NULL while that is not known */
    const Unit *unit;         /* the unit that the name asks for, or NULL if it names none */
    Counter counter;          /* how to answer the name if it is an ncu metric */
    double tolerance;         /* the tolerance that the spec sets for this target, or NaN */
    char *reason;             /* why the name is not understood, or how it was; may be NULL */
    Actor mapped_by;          /* who said what the name means */
    bool given_up;            /* a model was asked, and found no quantity for the name */
} Target;

/* The decision on one quantity's value, and the observations that it cites. */
typedef struct {
    const Quantity *quantity;
    Actor by;
    Observations cited;
    Verdict verdict; /* always worked out from the observations, and never read from the event */
    char *remark;    /* a comment from whoever concluded; may be empty */
    /* What the event recorded, and the ANALYSIS_VERSION that recorded it. They serve only to tell
     * the user when a replay comes to a different result. */
    Status recorded_status;
    double recorded_value;
    int analysis;
    int card;         /* which GPU it is about, counted as in Observation */
    bool provisional; /* it failed, was cut short or was disturbed, so a retry may do better */
    bool withdrawn;   /* it was provisional, and the run has been resumed since */
} Conclusion;

/* Why a run ended. STOP_NONE is a run that is going on, or that finished its work. */
typedef enum {
    STOP_NONE,
    STOP_TIME_LIMIT,
    STOP_INTERRUPTED,
    STOP_QUIT,
    STOP_PAUSED,
    STOP_DISCONNECTED,
    STOP_BROKEN
} Stop;

/* The names that the "end" event uses for the values of Stop. */
extern const char *const STOP_NAMES[];

/* What the user asked of the run as a whole. */
typedef struct {
    double tolerance;      /* replaces each quantity's own; NaN if none was given */
    double sustain_s;      /* how long --sustain asks for the load to last, or 0 */
    bool templates_hidden; /* --no-templates */
    bool checks_counters;  /* --ncu */
    bool explains;         /* --explain */
} RunSettings;

/* The conversation with a model. */
typedef struct {
    json_t *briefing; /* the latest "model" event, or NULL if no model took part */
    Turn *turns;
    size_t turn_count;
    Text hints; /* the user's hints, which the model gets with its next turn */
} ModelLog;

/* All that has been observed and concluded of one quantity, on any GPU, oldest first. */
typedef struct {
    Observations observations;
    const Conclusion **conclusions;
    size_t conclusion_count;
} QuantityHistory;

/* The index keeps the cost of each query constant, however many quantities the run has. */
typedef struct {
    NameIndex targets, quantities, probes; /* a probe's name gives its latest revision */
    QuantityHistory *histories;            /* in the order of the ledger's quantities */
    Values targeted;                       /* has the id of each quantity that a target means */
    Values tolerances;                     /* each quantity's strictest tolerance in the spec */
    Values dependants;                     /* for each quantity, how many others need it */
} LedgerIndex;

typedef struct {
    RunStart start;
    RunEnd end; /* resuming empties it */
    Stop stop;  /* the reason that the "end" event gives */
    RunSettings settings;
    DeviceInfo device;
    ModelLog model;
    int analysis; /* the ANALYSIS_VERSION that wrote the latest events */
    SpecProgram program;
    ProgramProfile profile; /* the latest on this GPU */
    int resume_count, card; /* the present values of those fields of Observation */
    Target *targets;
    size_t target_count;
    json_t *left_out; /* maps each quantity that --all left out to the reason */
    json_t *headers;  /* maps the file name of each CUDA header in use to its text */
    Quantity **quantities;
    size_t quantity_count;
    Probe **probes; /* every revision of each probe */
    size_t probe_count;
    Observation **observations; /* each one's index is its id less one */
    size_t observation_count;
    Observation *pending;     /* an action whose observation has not come yet */
    Conclusion **conclusions; /* including those that later ones replaced */
    size_t conclusion_count;
    NcuRun **ncu_runs;
    size_t ncu_run_count;
    Values known; /* the value of each quantity that is concluded on this GPU and did not fail */
    Disputes disputes; /* it may also have quantities that are no longer known */
    Contention contention;
    StringList notes; /* sentences about the run as a whole */
    LedgerIndex index;
} Ledger;

/* Applies one transcript event. A zeroed Ledger is empty, and its first event must be "start". */
bool ledger_apply(Ledger *ledger, json_t *event, Error *error);
void ledger_free(Ledger *ledger);

bool target_is_understood(const Target *target);
/* Whether the planner answers the target even when a model drives the run. That is so for ncu
 * metrics and reported values, because they leave a model no experiment to choose. */
bool target_is_planners(const Target *target);

/* The functions that look something up by name or id return NULL if the ledger does not have it. */
Target *ledger_target(const Ledger *ledger, const char *name);
/* Whether any target means this quantity. */
bool ledger_is_targeted(const Ledger *ledger, const Quantity *quantity);
/* Returns how many quantities list this one in their "needs". */
size_t ledger_dependants(const Ledger *ledger, const Quantity *quantity);
const Quantity *ledger_quantity(const Ledger *ledger, const char *id);
/* Returns an empty history for NULL, and for a quantity that did not come from this ledger. */
const QuantityHistory *ledger_history(const Ledger *ledger, const Quantity *quantity);
/* Returns the latest revision of the probe. */
const Probe *ledger_probe(const Ledger *ledger, const char *name);
const Observation *ledger_observation(const Ledger *ledger, int64_t id);
/* Returns the quantity's latest conclusion on the present GPU that is not withdrawn, or NULL. */
const Conclusion *ledger_conclusion(const Ledger *ledger, const Quantity *quantity);

typedef struct {
    int64_t input, output;
    bool estimated; /* the server did not count the tokens of at least one turn */
} TokenUse;
/* Returns the total over all of the model's turns. */
TokenUse ledger_tokens(const Ledger *ledger);
/* Whether the transcript ends with an "end" event that gives this reason. */
bool ledger_ended_with(const Ledger *ledger, Stop stop);
/* Does what ledger_conclusion does, for the quantity with this id. */
const Conclusion *ledger_conclusion_on(const Ledger *ledger, const char *id);

/* Returns the conclusion on the first of the quantity's needs that has failed, or NULL. */
const Conclusion *ledger_failed_need(const Ledger *ledger, const Quantity *quantity);

/* The caller frees the lists that these three functions return. */

/* Returns the observations of one search on the present GPU. It leaves out those that another
 * process disturbed if running them again could help, so that the search repeats them. */
Observations ledger_search_history(const Ledger *ledger, const Quantity *quantity,
                                   const Probe *probe, int attempt);
/* Returns the observations that a conclusion would cite now: for each probe, those of its latest
 * revision and of the planner's latest attempt, and any later experiments by a model. */
Observations ledger_current_observations(const Ledger *ledger, const Quantity *quantity);
/* Returns those current observations that follow the quantity's own methods, and so leaves out a
 * model's experiments. */
Observations ledger_planned_observations(const Ledger *ledger, const Quantity *quantity);

#endif
