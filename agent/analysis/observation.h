/* An experiment as it was asked for (an Action), and what came of it (an Observation). */
#ifndef SONDE_OBSERVATION_H
#define SONDE_OBSERVATION_H

#include "agent/analysis/flaw.h"
#include "agent/catalogue/quantity.h"

typedef enum { BY_PLANNER, BY_MODEL, BY_PERSON } Actor;
extern const char *const ACTOR_NAMES[];

typedef struct {
    Actor by;
    const Quantity *quantity;
    const Probe *probe;
    Text hypothesis;
    double expect_low, expect_high;
    Values parameters;      /* those chosen; the rest take their defaults */
    const Parameter *swept; /* NULL for one point */
    double sweep[MAX_SWEEP];
    size_t sweep_count;
    unsigned repeats;
    /* Actions of one search share this. The planner counts from 1, others down from -1. */
    int attempt;
    int again;             /* the observation on another card that this runs again, or 0 */
    Text changes;          /* what a person altered */
    bool under_contention; /* planned with a neighbour in view */
} Action;

/* One run, boiled down. What the run cannot tell is NaN. */
typedef struct {
    double cycles, fewest_cycles, most_cycles; /* the median record, and the extremes */
    double time_ns;                            /* by the timer that the manifest chose */
    double kernel_ns, event_ns;
    double mhz;
    double distinct_sms, max_value;
} Sample;

/* One set of parameter values and its repeats. */
typedef struct {
    Values parameters;
    uint64_t seed;
    bool control; /* a second work size, run only to check the kernel's timing */
    JobResult result;
    Values facts;          /* parameters and workload: what preconditions may name */
    Sample *samples;       /* one a run */
    char *objection;       /* why its output cannot be believed, or NULL */
    FlawKind flaw;         /* the kind of the objection */
    const char *disturbed; /* how a neighbour spoiled every repeat, or NULL */
    size_t interrupted;    /* repeats that it spoiled among clean ones; they are no longer here */
} Point;

typedef struct {
    int id;
    int resume_count; /* counts up with each resume */
    int card;         /* counts up when a resumed run meets another GPU */
    bool under_mps;
    Action action;
    Values inputs;   /* the measured quantities at the time */
    char *rejection; /* why it could not be run at all, or NULL */
    char *verdict;   /* as it was given at the time, for readers only; may be NULL */
    Point *points;
    size_t point_count;
} Observation;

typedef struct {
    const Observation **items;
    size_t count;
} Observations;

/* Whether the action runs one of the quantity's own methods exactly as the planner would. A model's
 * request for a template with nothing changed counts too, so this does not follow from `by`. */
static inline bool action_is_planned(const Action *action) { return action->attempt > 0; }
void action_copy(Action *to, const Action *from);
void action_free(Action *action);
/* Adds "name=value, swept=[a b c]". */
void action_describe_parameters(const Action *action, Text *text);
json_t *action_sweep_to_json(const Action *action);
/* The caller supplies and resolves the quantity and the probe. */
void action_put(json_t *event, const Action *action);
bool action_read(Fields fields, Action *action);

json_t *point_to_json(const Point *point);
bool point_is_sound(const Point *point);
double point_fact(const Point *point, const char *name);
void point_free(Point *point);

bool observation_has(const Observation *observation, Outcome outcome);
/* Whether it cost a worker: a fault, a missed deadline or a crash. */
bool observation_broke(const Observation *observation);
bool observation_is_disturbed(const Observation *observation);
void observation_free(Observation *observation);
void observations_add(Observations *list, const Observation *observation);
bool observations_hold(const Observations *list, const Observation *observation);
json_t *observations_to_json(const Observations *list);
void observations_free(Observations *list);

#endif
