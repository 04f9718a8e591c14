/* All that is known in a run. It changes only by applying transcript events, so a live run, a
 * resumed one and a replay arrive at the same state by the same code. */
#ifndef SONDE_LEDGER_H
#define SONDE_LEDGER_H

#include "agent/analysis/contention.h"
#include "agent/analysis/verify.h"
#include "agent/ledger/ncu_records.h"
#include "llm/chat.h"

enum { TRANSCRIPT_FORMAT = 1 };

typedef struct {
    char *name;
    const Quantity *quantity; /* NULL while the name is not understood */
    const Unit *unit;         /* the one that the name asks for; NULL if it names none */
    Counter counter;          /* for a name of ncu's, which needs no quantity */
    double tolerance;         /* the spec's own for this target, or NaN */
    char *reason;             /* why not, or who took it so; may be NULL */
    bool given_up;            /* a model could not make sense of it either */
} Target;

typedef struct {
    const Quantity *quantity;
    Actor by;
    Observations cited;
    Verdict verdict; /* worked out here, never taken from the event */
    char *remark;    /* the concluder's own words; may be empty */
    Status recorded_status;
    double recorded_value;
    int analysis; /* the version that recorded those two */
    int card;
    bool provisional; /* the run had to end, or something broke; resuming withdraws it */
    bool withdrawn;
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

/* As the "end" event spells them. */
extern const char *const STOP_NAMES[];

/* What the user asked of the run as a whole. */
typedef struct {
    double tolerance;      /* replaces each quantity's own; NaN if none was given */
    double sustain_s;      /* how long the load is to be held; 0 for as long as needed */
    bool templates_hidden; /* --no-templates */
    bool checks_counters;  /* --ncu */
    bool explains;         /* --explain */
} RunSettings;

/* The GPU in use, as the worker described it. */
typedef struct {
    json_t *event; /* the latest "device" event, with all that the driver and NVML report */
    int architecture;
    bool runs_cubin; /* it loaded code for exactly that architecture, rather than PTX */
    bool under_mps;
} DeviceInfo;

/* The conversation with a model. */
typedef struct {
    json_t *briefing; /* the latest "model" event, or NULL if no model took part */
    Turn *turns;
    size_t turn_count;
    Text hints; /* from the user, waiting for the model's next turn */
} ModelLog;

/* All that has been observed and concluded of one quantity, on any GPU, oldest first. */
typedef struct {
    Observations observations;
    const Conclusion **conclusions;
    size_t conclusion_count;
} QuantityHistory;

/* Lets each query cost the same however many quantities the run has. */
typedef struct {
    NameIndex targets, quantities, probes; /* for a probe, its latest revision */
    QuantityHistory *histories;            /* in the order of the ledger's quantities */
    Values targeted;                       /* has the id of each quantity that a target means */
    Values tolerances;                     /* by id, the strictest that the spec asks for */
    Values dependants;                     /* by id, how many quantities need it */
} LedgerIndex;

typedef struct {
    json_t *start, *end; /* those events, or NULL; the latest where there are several */
    Stop stop;           /* what `end` gives as its reason */
    RunSettings settings;
    DeviceInfo device;
    ModelLog model;
    int analysis;           /* the version that is writing */
    json_t *program;        /* as in Spec */
    json_t *profile;        /* the latest "profile" event on this card, or NULL */
    int resume_count, card; /* as in Observation */
    Target *targets;
    size_t target_count;
    json_t *left_out; /* of --all: each quantity that the chip lacks, to the reason */
    json_t *headers;
    Quantity **quantities;
    size_t quantity_count;
    Probe **probes; /* every revision of each */
    size_t probe_count;
    Observation **observations; /* id - 1 is the index */
    size_t observation_count;
    Observation *pending;     /* an action whose observation has not come yet */
    Conclusion **conclusions; /* every one drawn; see ledger_conclusion */
    size_t conclusion_count;
    NcuRun **ncu_runs;
    size_t ncu_run_count;
    Values known;
    Contention contention;
    json_t *notes; /* what befell the run as a whole, as sentences */
    LedgerIndex index;
} Ledger;

bool ledger_apply(Ledger *ledger, json_t *event, Error *error);
void ledger_free(Ledger *ledger);

bool target_is_understood(const Target *target);
/* Whether it comes from counters or claims, which leaves a model nothing to choose. */
bool target_is_planners(const Target *target);

Target *ledger_target(const Ledger *ledger, const char *name);
bool ledger_is_targeted(const Ledger *ledger, const Quantity *quantity);
/* How many quantities need this one. */
size_t ledger_dependants(const Ledger *ledger, const Quantity *quantity);
const Quantity *ledger_quantity(const Ledger *ledger, const char *id);
/* Empty for NULL, and for a quantity that is not this ledger's own. */
const QuantityHistory *ledger_history(const Ledger *ledger, const Quantity *quantity);
/* The latest revision. */
const Probe *ledger_probe(const Ledger *ledger, const char *name);
const Observation *ledger_observation(const Ledger *ledger, int64_t id);
/* The latest that stands on this card, or NULL. */
const Conclusion *ledger_conclusion(const Ledger *ledger, const Quantity *quantity);
typedef struct {
    int64_t input, output;
    bool estimated;
} TokenUse;
TokenUse ledger_tokens(const Ledger *ledger);
/* Whether the transcript ends with an "end" event that gives this reason. */
bool ledger_ended_with(const Ledger *ledger, Stop stop);
/* The conclusion on the quantity of that id, or NULL. */
const Conclusion *ledger_conclusion_on(const Ledger *ledger, const char *id);

/* One search's observations on this card, less those that a neighbour spoiled and that are worth
 * making again. */
Observations ledger_search_history(const Ledger *ledger, const Quantity *quantity,
                                   const Probe *probe, int attempt);
/* What a quantity would be concluded from now: each probe's latest revision and latest attempt. */
Observations ledger_current_observations(const Ledger *ledger, const Quantity *quantity);
/* The part of that which follows the quantity's own methods, leaving out a model's experiments. */
Observations ledger_planned_observations(const Ledger *ledger, const Quantity *quantity);

#endif
