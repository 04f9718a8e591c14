/* Reduces the points of one probe to one estimate of a quantity, and says whether that estimate is
 * stable. The probe's manifest chooses the reducer, such as a ratio, a slope, or the position of a
 * step in a latency curve. docs/manifests.md lists the reducers. */
#ifndef SONDE_REDUCE_H
#define SONDE_REDUCE_H

#include "agent/analysis/assurance.h"
#include "agent/analysis/curve.h"
#include "agent/analysis/observation.h"
#include "agent/catalogue/rules.h"

/* The two states that have a usable value come last, and estimate_has_value relies on that. */
typedef enum {
    ESTIMATE_NONE,    /* there is too little data to give a value */
    ESTIMATE_REFUSED, /* a check failed, so the value must not be used */
    ESTIMATE_NOISY,   /* there is a value, but it scatters, drifts or needs more experiments */
    ESTIMATE_STABLE,
} EstimateState;
extern const char *const ESTIMATE_STATE_NAMES[];

/* One method's result. Values are in the quantity's unit, and a number is NaN if it does not apply
 * to the probe's reducer. */
typedef struct {
    const Probe *probe;
    bool planned; /* the probe ran as the quantity's method says, not with a model's parameters */
    Observations observations;
    EstimateState state;
    FlawKind flaw; /* why the estimate is refused, or FLAW_NOT_RUN if no launch succeeded */
    double value;
    double spread; /* the uncertainty as a fraction of the value; mostly the interquartile range */
    double deviation; /* for a peak, the standard deviation of the repeats, as a fraction */
    size_t repeats;
    Text account; /* clauses, joined by semicolons, on how the value was found or why not */
    Assurance assurance;
    int analysis;        /* the ANALYSIS_VERSION of its latest observation */
    const char *listing; /* the machine code of its timed loop, or NULL; it belongs to a point */
    const Point *from;   /* one of the points that the value rests on, or NULL */
    double mhz;          /* the core clock that the kernel saw */
    /* The lowest and highest values that single records gave, which usually means single SMs. */
    double lowest_record, highest_record;
    /* The cycles and the nanoseconds that its kernels timed, summed over the repeats. */
    double timed_cycles, timed_ns;
    double held_s;     /* how long a sustained load lasted */
    double drift;      /* the fraction by which the readings changed at the end of that load */
    bool is_unsettled; /* by that drift, the value may yet move out of its tolerance */
    Series held_times, held_values; /* each repeat of that load: seconds so far, and its reading */
    bool disturbed;                 /* another process kept the estimate from being stable */
    CrossCheck *cross_checks;
    size_t cross_check_count;
    /* For a limit: the values of the probe's size parameter that bracket it so far. */
    double largest_launched, smallest_refused;
    Curve curve;           /* for the reducer "steps" */
    size_t repeats_needed; /* for each point of that curve, given its noise */
} Estimate;

static inline bool estimate_has_value(const Estimate *estimate) {
    return estimate->state >= ESTIMATE_NOISY;
}

/* Whether the rules on machine code apply, which they do not to observations of early versions. */
static inline bool estimate_has_code_rules(const Estimate *estimate) {
    return estimate->analysis >= FIRST_ANALYSIS_WITH_CODE;
}

typedef struct {
    const Point **items;
    size_t count;
} Points;

typedef struct {
    const Quantity *quantity;
    double tolerance; /* a fraction */
    double sustain_s; /* how long --sustain asks for the load to last, or 0 */
    StepChoice step;
} ReduceOptions;

/* A sustained load is stable only if it drifts by at most this fraction of the tolerance. */
extern const double SETTLED_DRIFT;
/* Returns how many seconds a load must last: the longer of the quantity's minimum and the user's.
 */
double required_load_s(const Quantity *quantity, double sustain_s);

/* Returns an estimate with no value yet. */
Estimate estimate_begin(const Probe *probe, bool planned);
/* Fills in the estimate. `points` are those that passed the run checks and the preconditions, in
 * the order in which they ran. For a limit, they include the launches that the driver refused. */
void reduce(ReduceOptions options, Points points, Estimate *estimate);
void estimate_free(Estimate *estimate);

#endif
