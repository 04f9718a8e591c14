/* Compares the estimates of one quantity with each other. It finds the group of estimates that
 * agree and that should give the value, and tells whether any other estimate still contradicts
 * that group. Only the verifier uses this. */
#ifndef SONDE_AGREEMENT_H
#define SONDE_AGREEMENT_H

#include "agent/analysis/check_estimate.h"

/* The stable estimates that lie within the tolerance of one of them, which is called the anchor,
 * and what speaks against them. An estimate is called "reviewed" if it comes from a template that
 * ran as the quantity's method says. */
typedef struct {
    const Estimate *anchor;
    size_t supporters;   /* how many estimates agree, including the anchor */
    size_t methods;      /* the same, but without unchecked ones, and counting equal code once */
    bool timer_confirms; /* the worker's timer is a second method for one of the supporters */
    /* The value is the mean of the supporters that are trusted as much as the anchor is. */
    double sum;
    size_t summed;
    double largest_difference; /* of a supporter from the anchor, as a fraction */
    bool has_reviewed;         /* at least one supporter is reviewed */
    bool load_was_sustained;   /* at least one supporter kept its load up for long enough */

    size_t dissenters; /* how many estimates contradict the anchor */
    /* Each of these is NULL if no such estimate contradicts the anchor. */
    const Estimate *highest_dissenter, *reviewed_dissenter, *model_written_dissenter;
} Agreement;

/* Returns the group that should give the value. Its anchor is NULL if no estimate is stable. */
Agreement agreement_find(VerifyContext context, const Estimate *estimates, size_t count);
/* Returns a dissenting estimate that the group cannot overrule, or NULL if there is none. */
const Estimate *agreement_objector(const Quantity *quantity, const Agreement *agreement);

#endif
