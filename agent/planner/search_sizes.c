/* The searches "steps" and "bisect". Both begin with sizes that double, and then add sizes only
 * where the answer can still lie. A search ends when it has no new size to try. */
#include "agent/planner/search_sizes.h"

#include <math.h>

#include "agent/catalogue/render.h"
#include "agent/ledger/claims.h"
#include "runtime/base/memory.h"

enum {
    MAX_STEP_SWEEPS = 10,
    MAX_CURVE_REPEATS = 32, /* a curve that needs more for each size is too noisy to finish */
    POINTS_PER_GAP = 3,     /* new sizes between two neighbouring points of a curve */
    BISECTION_PARTS = 8,    /* a sweep cuts the bracket around a limit into this many parts */
    MAX_DOUBLINGS = 30,     /* a launch parameter is a 32-bit integer, so no limit lies higher */
};

/* The largest size to try if the size parameter has no "max": 16 GiB, where it counts bytes. */
static const double LARGEST_SIZE = 0x1p34;

/* A size whose launch crashed or was cut short does not count as tried. */
static bool was_tried(const SearchState *search, const Parameter *parameter, double value) {
    for (size_t i = 0; i < search->history.count; i++) {
        const Observation *observation = search->history.items[i];
        for (const Point *point = observation->points;
             point < observation->points + observation->point_count; point++)
            if (!point->control && !outcome_is_aborted(point->result.outcome) &&
                point_fact(point, parameter->name) == value)
                return true;
    }
    return false;
}

static bool is_in_sweep(const Action *action, double value) {
    for (size_t i = 0; i < action->sweep_count; i++)
        if (action->sweep[i] == value)
            return true;
    return false;
}

/* Under WSL, a large buffer can lie partly in the host's memory, and that makes a step of its own.
 * So a curve ends at a quarter of the reported memory, but not below 1 GiB in case that is false.
 */
static bool may_spill(const SearchState *search, double size) {
    if (search->method->search != SEARCH_STEPS)
        return false;
    double reported = fmax(claimed_number(search->ledger, SOURCE_DRIVER, "memory_bytes"),
                           claimed_number(search->ledger, SOURCE_NVML, "memory_bytes"));
    return !isnan(reported) && size * search_bytes_per_size(search) > fmax(reported / 4, 0x1p30);
}

/* Rounds a size as its parameter requires, and adds it to the sweep if it is new and in range. */
static void offer_size(SearchState *search, double wanted) {
    const Parameter *size = search->probe->size_parameter;
    double value = parameter_round(size, wanted);
    bool is_in_range = value >= search_bound(search, size->min, 1) &&
                       value <= search_bound(search, size->max, LARGEST_SIZE) &&
                       !may_spill(search, value);
    if (is_in_range && !was_tried(search, size, value) && !is_in_sweep(search->action, value))
        search_sweep_add(search, size, value);
}

/* Adds sizes wherever the curve needs more points, spaced evenly on a logarithmic scale. */
static void fill_gaps(SearchState *search, const Curve *curve) {
    for (size_t i = 0; i < curve->gap_count; i++) {
        const CurvePoint *below = &curve->points[curve->gaps[i]], *above = below + 1;
        double ratio = above->setting / below->setting;
        for (int part = 1; part <= POINTS_PER_GAP; part++)
            offer_size(search, below->setting * pow(ratio, part / (POINTS_PER_GAP + 1.0)));
    }
}

/* Runs the sizes within 5% of the step again, with twice the repeats. */
static void repeat_sizes_at_step(SearchState *search, const Curve *curve) {
    for (size_t i = 0; i < curve->point_count; i++)
        if (relative_gap(curve->points[i].bytes, curve->step_bytes) < 0.05)
            search_sweep_add(search, search->probe->size_parameter, curve->points[i].setting);
    search->action->repeats *= 2;
}

static void refine_curve(SearchState *search, const Curve *curve, double bytes_per_unit) {
    switch (curve->state) {
    case CURVE_FLAT:
        fill_gaps(search, curve);
        offer_size(search, 2 * curve->points[curve->point_count - 1].setting);
        search_explain(search, "The curve has no step with a plateau on each side yet, so this "
                               "sweep fills its gaps and extends it.");
        break;
    case CURVE_COARSE:
        fill_gaps(search, curve);
        search_explain(search, "These sizes lie within the step, and locate it more exactly.");
        break;
    case CURVE_SHORT:
        /* The extra 2% keeps the size far enough out after it is rounded down. */
        offer_size(search, 1.02 * CURVE_REACH * curve->step_bytes / bytes_per_unit);
        search_explain(search, "This larger size shows whether another step follows.");
        break;
    case CURVE_RESOLVED:
        repeat_sizes_at_step(search, curve);
        search_explain(search,
                       "The readings at the step are not stable yet, so those sizes are repeated.");
        break;
    }
}

/* A witness spares the curve the large sizes, which are slow and may not fit in a time slice. */
static void offer_first_sizes(SearchState *search, double bytes_per_unit) {
    static const double AROUND_WITNESS[] = {0.65, 0.75, 0.88, 1, 1.12, 1.25, 1.4};
    const Quantity *quantity = search->quantity;
    double largest = fmin(quantity->largest_bytes, 0.6 * search->witnessed_bytes);
    for (int doublings = 0; ldexp(quantity->smallest_bytes, doublings) <= largest; doublings++)
        offer_size(search, ldexp(quantity->smallest_bytes, doublings) / bytes_per_unit);
    for (size_t i = 0; i < COUNT_OF(AROUND_WITNESS) && !isnan(search->witnessed_bytes); i++)
        offer_size(search, AROUND_WITNESS[i] * search->witnessed_bytes / bytes_per_unit);
}

static void repeat_noisy_sizes(SearchState *search, const Curve *curve) {
    for (size_t i = 0; i < curve->point_count; i++)
        if (curve->points[i].repeats < search->estimate.repeats_needed)
            search_sweep_add(search, search->probe->size_parameter, curve->points[i].setting);
}

bool search_steps(SearchState *search) {
    size_t needed = search->estimate.repeats_needed;
    if (!search_may_gain_by_repeating(search) || search->completed.count >= MAX_STEP_SWEEPS ||
        needed > MAX_CURVE_REPEATS)
        return false;
    Action *action = search->action;
    const Curve *curve = &search->estimate.curve;
    double bytes_per_unit = search_bytes_per_size(search);
    offer_first_sizes(search, bytes_per_unit);
    if (action->sweep_count || !curve->point_count) {
        search_explain(search, "A first sweep of sizes shows roughly where the step lies.");
        return action->sweep_count > 0;
    }
    /* The noise is itself only estimated, so a margin saves a further sweep. */
    if (needed > action->repeats)
        action->repeats = (unsigned)(needed + needed / 3);
    /* Coarse sizes come first, unless the noise would mislead the choice of finer ones. */
    if (curve->state == CURVE_RESOLVED || needed > search->method->repeats)
        repeat_noisy_sizes(search, curve);
    if (action->sweep_count)
        search_explain(search, "These sizes have too few repeats for the curve's noise.");
    else
        refine_curve(search, curve, bytes_per_unit);
    return action->sweep_count > 0;
}

/* If the methods agree, these two launches are the whole search. */
static void try_other_methods_limit(SearchState *search) {
    double size =
        search->other_value * search->quantity->unit->scale / search_bytes_per_size(search);
    offer_size(search, size);
    offer_size(search, size + 1);
    search_explain(search, "The limit that the other method found is tried first.");
}

static void bracket_limit(SearchState *search) {
    for (int doublings = 0; doublings <= MAX_DOUBLINGS; doublings++)
        offer_size(search, ldexp(1, doublings));
    search_explain(search, "A sweep of doubling sizes brackets the limit.");
}

static void divide_bracket(SearchState *search, double launched, double refused) {
    /* A limit is often a round number that has just launched. The next size up then proves it. */
    offer_size(search, launched + 1);
    for (int part = 1; part < BISECTION_PARTS; part++)
        offer_size(search, launched + (refused - launched) * part / BISECTION_PARTS);
    search_explain(search, "These sizes lie between the largest that launched and the smallest "
                           "that was refused.");
}

bool search_bisect(SearchState *search) {
    if (!search_is_undecided(search))
        return false;
    if (!search->completed.count && !isnan(search->other_value))
        try_other_methods_limit(search);
    if (search->action->sweep_count)
        return true;
    double launched = search->estimate.largest_launched;
    double refused = search->estimate.smallest_refused;
    if (isnan(launched) || isnan(refused))
        bracket_limit(search);
    else
        divide_bracket(search, launched, refused);
    return search->action->sweep_count > 0;
}
