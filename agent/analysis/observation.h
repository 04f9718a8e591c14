/* The data of one experiment. An Action says which probe to run and with which parameters. Its
 * Observation holds one Point for each set of parameter values, and each Point holds one Sample for
 * each repeat of the launch. */
#ifndef SONDE_OBSERVATION_H
#define SONDE_OBSERVATION_H

#include "agent/analysis/flaw.h"
#include "agent/catalogue/quantity.h"
#include "agent/sass/timed_code.h"

/* Who asked for an experiment or drew a conclusion. */
typedef enum { BY_PLANNER, BY_MODEL, BY_PERSON } Actor;
extern const char *const ACTOR_NAMES[];

/* The planner may run a method up to three times. Each attempt starts a new search, and replaces
 * the observations of the attempt before it. */
enum {
    ATTEMPT_FIRST = 1,
    ATTEMPT_RETRY,         /* after the first attempt was noisy, or the methods disagreed */
    ATTEMPT_INVESTIGATION, /* after a cross-check against another quantity failed */
};

typedef struct {
    Actor by;
    const Quantity *quantity;
    const Probe *probe;
    Text hypothesis;
    double expect_low, expect_high; /* the range in which the result is expected, or NaN */
    Values parameters;              /* the chosen values; other parameters take their defaults */
    const Parameter *swept;         /* the parameter that takes each value of `sweep`, or NULL */
    double sweep[MAX_SWEEP];
    size_t sweep_count;
    unsigned repeats;
    /* Identifies the search that the action belongs to. The planner's attempts at a method count up
     * from 1, and a model's own experiments have negative numbers. See action_is_planned. */
    int attempt;
    int again;    /* the id of the observation on another GPU that this one runs again, or 0 */
    Text changes; /* what a person altered in step mode, as a clause; may be empty */
    bool under_contention; /* another process had already been detected when this was planned */
    bool is_pilot;         /* it only shows how large the real launches must be */
} Action;

/* A summary of the records of one repeat. A number that they do not give is NaN. */
typedef struct {
    double cycles, fewest_cycles, most_cycles; /* the median, least and most among the records */
    double time_ns;                            /* the duration by the manifest's chosen timer */
    double kernel_ns;    /* from the earliest start to the latest end in the records */
    double event_ns;     /* the duration by the worker's CUDA events */
    double mhz;          /* the core clock that the records' cycles and nanoseconds imply */
    double record_ns;    /* the median of the records' durations */
    double distinct_sms; /* how many different SMs wrote records */
    double max_value;    /* the largest `value` in any record */
} Sample;

/* The timed step of a point's job. */
typedef struct {
    StepKind kind;
    uint32_t grid, block, times;
    double bytes; /* that a copy or a fill writes */
    bool is_last_step;
} TimedStep;

/* One set of parameter values, and the repeats that ran with it. */
typedef struct {
    Values parameters;
    uint64_t seed;
    bool control; /* this repeats the point before it at half the work, only to check its timing */
    JobResult result;
    TimedStep launch;
    TimedCode code;
    Values counters;        /* hardware counters by their ids, for a model's probe; may be empty */
    char *counters_problem; /* a clause on why there are no counters, or NULL */
    Values facts;           /* the parameters and the sizes of the job; read them with point_fact */
    Sample *samples;        /* one for each of the result's runs */
    char *objection;        /* why the kernel's output cannot be trusted, or NULL */
    FlawKind flaw;          /* the kind of the objection */
    const char *disturbed;  /* how another process disturbed all of the repeats, or NULL */
    size_t interrupted;     /* how many repeats the contention filter has removed from `result` */
} Point;

typedef struct {
    int id;           /* the observations of a run are numbered from 1 */
    int resume_count; /* how many times the run had been resumed when this was observed */
    int card;         /* which GPU it ran on; this counts up when a run resumes on another GPU */
    int analysis;     /* the ANALYSIS_VERSION that recorded it */
    bool under_mps;
    Action action;
    Values inputs;   /* the measured quantities that the probe names, as they were at the time */
    char *rejection; /* why the action could not be run at all, or NULL */
    char *verdict;   /* the verifier's feedback at the time, or NULL; no result depends on it */
    Point *points;
    size_t point_count;
} Observation;

/* A list of observations that belong to someone else, usually the ledger. */
typedef struct {
    const Observation **items;
    size_t count;
} Observations;

/* The first ANALYSIS_VERSION that reads machine code. Earlier observations have none, and keep the
 * results that the rules of their time gave them. */
enum { FIRST_ANALYSIS_WITH_CODE = 5 };
/* The first that bounds the error of a median, compares rates per cycle, and passes a dispute on to
 * whatever builds on it. */
enum { FIRST_ANALYSIS_WITH_DOUBT = 6 };

/* Whether the action runs one of the quantity's own methods exactly as the planner would. A model's
 * request for a template with nothing changed counts too, so this does not follow from `by`. */
static inline bool action_is_planned(const Action *action) { return action->attempt > 0; }
/* Makes a deep copy, which the caller frees. */
void action_copy(Action *to, const Action *from);
void action_free(Action *action);
/* Adds the chosen parameters and the sweep, as in "block=128, bytes=[1024 2048]". */
void action_describe_parameters(const Action *action, Text *text);
json_t *action_sweep_to_json(const Action *action);
/* Adds the action's fields to a transcript event. */
void action_put(json_t *event, const Action *action);
/* Reads the fields that action_put wrote. The caller must first set the action's quantity and
 * probe, which the event gives only by name. */
bool action_read(Fields fields, Action *action);

/* The listing of its code is left out if it equals that of `previous`, which may be NULL. */
json_t *point_to_json(const Point *point, const Point *previous);
/* Whether the point ran, and passed the checks of its checksum and timers. */
bool point_is_sound(const Point *point);
/* Returns one of the point's parameters or one of POINT_FACT_NAMES, or NaN for an unknown name. */
double point_fact(const Point *point, const char *name);
void point_free(Point *point);

/* Whether any of the observation's points ended with this outcome. */
bool observation_has(const Observation *observation, Outcome outcome);
/* Whether a point faulted, timed out or crashed, each of which forces a restart of the worker. */
bool observation_broke(const Observation *observation);
/* Whether another process disturbed any of the observation's points. */
bool observation_is_disturbed(const Observation *observation);
void observation_free(Observation *observation);
void observations_add(Observations *list, const Observation *observation);
/* Whether the list contains the observation. */
bool observations_hold(const Observations *list, const Observation *observation);
/* Whether any point of any of the observations ended with this outcome. */
bool observations_have(const Observations *list, Outcome outcome);
/* Returns an array of the observations' ids. */
json_t *observations_to_json(const Observations *list);
/* Frees the list, but not the observations in it. */
void observations_free(Observations *list);

#endif
