/* From one probe's points to one estimate. */
#ifndef SONDE_REDUCE_H
#define SONDE_REDUCE_H

#include "agent/analysis/curve.h"
#include "agent/analysis/observation.h"

typedef enum {
    ESTIMATE_NONE,    /* too little to go on */
    ESTIMATE_REFUSED, /* not to be believed */
    ESTIMATE_NOISY,
    ESTIMATE_STABLE,
} EstimateState;
extern const char *const ESTIMATE_STATE_NAMES[];

/* A rule that ties an estimate to other quantities or to claims, and how it came out. */
typedef struct {
    const Rule *rule;
    Values named; /* what its formula was given */
    bool holds;
} CrossCheck;

/* Numbers are in the quantity's unit, and NaN where they do not apply. */
typedef struct {
    const Probe *probe;
    bool planned; /* run by the quantity's own method, not with a model's parameters */
    Observations observations;
    EstimateState state;
    FlawKind flaw; /* why it is refused, or has no launch to go on */
    double value;
    double spread; /* a share of the value */
    size_t repeats;
    Text account;      /* how it came about, or what is wrong, as a clause */
    const Point *from; /* a point that the value rests on, or NULL */
    double mhz;        /* the clock that the kernel saw */
    double lowest_record, highest_record;
    double held_s, drift;
    Series held_times, held_values; /* for a held load: each repeat's reading, by seconds held */
    bool disturbed;                 /* a neighbour kept it from being steady */
    CrossCheck *cross_checks;
    size_t cross_check_count;
    double largest_launched, smallest_refused; /* values of the size parameter */
    Curve curve;
} Estimate;

typedef struct {
    const Point **items;
    size_t count;
} Points;

typedef struct {
    const Quantity *quantity;
    double tolerance;
    double sustain_s; /* how long the user wants a load held; 0 for as needed */
} ReduceOptions;

/* The most that a held load may drift and be steady, as a share of the tolerance. */
extern const double SETTLED_DRIFT;

Estimate estimate_begin(const Probe *probe, bool planned);
/* `points` are those that passed their audit and the preconditions, in the order run; for a limit,
 * refused launches too. */
void reduce(ReduceOptions options, Points points, Estimate *estimate);
void estimate_free(Estimate *estimate);

#endif
