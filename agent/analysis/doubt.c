/* An estimate depends on the quantities that its own quantity needs, and on those that its probe
 * names. There are two exceptions. The clock matters only to a rate that follows it. And a quantity
 * that has bounds does not matter, if the launch meets its preconditions at both of them. */
#include "agent/analysis/doubt.h"

#include <math.h>

static bool bounds_are_enough(VerifyContext context, const Estimate *estimate, const char *id) {
    double low = values_get(&context.disputes->at_least, id);
    double high = values_get(&context.disputes->at_most, id);
    return !isnan(low + high) && estimate->from &&
           quantity_preconditions_name(context.quantity, id) &&
           point_would_meet_preconditions(context, estimate->from, id, low) &&
           point_would_meet_preconditions(context, estimate->from, id, high);
}

static bool depends_on(VerifyContext context, const Estimate *estimate, const char *id) {
    const Quantity *quantity = context.quantity;
    if (!values_have(context.known, id) || strings_equal(id, quantity->id))
        return false;
    if (strings_equal(id, CLOCK_QUANTITY))
        return quantity->follows_clock;
    bool is_input =
        string_list_has(&quantity->needs, id) || values_have(&estimate->probe->needs, id);
    return is_input && !bounds_are_enough(context, estimate, id);
}

const char *disputed_input_of(VerifyContext context, const Estimate *estimate) {
    if (!context.disputes)
        return NULL;
    const Values *disputed = &context.disputes->at_least;
    for (size_t i = 0; i < disputed->count; i++)
        if (depends_on(context, estimate, disputed->items[i].name))
            return disputed->items[i].name;
    return NULL;
}

/* A curve from disturbed launches shows caches that another process emptied. */
static Bounds bounds_of(const Estimate *estimate) {
    bool is_usable =
        estimate->state != ESTIMATE_REFUSED && estimate->from && !estimate->from->disturbed;
    return is_usable ? curve_bounds(&estimate->curve) : (Bounds){NAN, NAN};
}

Witness witness_from(const Quantity *quantity, const Estimate *estimate) {
    Witness witness = {.probe = estimate->probe,
                       .is_stable = estimate->state == ESTIMATE_STABLE,
                       .is_disturbed = estimate->disturbed,
                       .value = estimate_has_value(estimate) ? estimate->value : (double)NAN,
                       .bounds = bounds_of(estimate)};
    if (witness.is_stable) {
        double bytes = estimate->value * quantity->unit->scale;
        witness.bounds = (Bounds){bytes * (1 - WITNESS_TOLERANCE), bytes * (1 + WITNESS_TOLERANCE)};
    }
    return witness;
}

/* The witness gives the bounds, and the other curves do only if it has none. A stable estimate
 * widens them, since it may be the one that is right. fmin and fmax ignore a NaN. */
Bounds bounds_from(VerifyContext context, const Estimate *estimates, size_t count) {
    const Quantity *quantity = context.quantity;
    if (!context.witness.probe)
        return (Bounds){NAN, NAN};
    Bounds bounds = context.witness.bounds;
    for (size_t i = 0; i < count && isnan(context.witness.bounds.low); i++) {
        Bounds own = bounds_of(&estimates[i]);
        bounds = (Bounds){fmax(bounds.low, own.low), fmax(bounds.high, own.high)};
    }
    if (isnan(bounds.low))
        return (Bounds){NAN, NAN};
    if (isnan(bounds.high))
        bounds.high = quantity->largest_bytes;
    bounds = (Bounds){bounds.low / quantity->unit->scale, bounds.high / quantity->unit->scale};
    for (size_t i = 0; i < count; i++)
        if (estimates[i].state == ESTIMATE_STABLE)
            bounds = (Bounds){fmin(bounds.low, estimates[i].value),
                              fmax(bounds.high, estimates[i].value)};
    return bounds;
}
