/* Tries each stable estimate as the anchor, sorts the others into supporters and dissenters, and
 * keeps the best group. For most quantities the group with the most independent methods is best.
 * For a peak, such as a bandwidth, the highest group is best, because a kernel can fall short of
 * the hardware's peak but cannot exceed it. */
#include "agent/analysis/agreement.h"

#include <math.h>

#include "agent/catalogue/cuda_source.h"

static bool is_peak(const Quantity *quantity) { return quantity->pick == PICK_HIGHEST; }

static bool is_reviewed(const Estimate *estimate) {
    return estimate->planned && !estimate->probe->by_model;
}

static bool is_unchecked(const Estimate *estimate) {
    return estimate->assurance.level == ASSURED_BY_NOTHING;
}

/* Only the most trusted of the stable estimates may give the value. So where templates ran, it is
 * theirs alone. Observations from before machine code was read are all trusted alike. */
typedef enum { TRUST_UNCHECKED, TRUST_CHECKED, TRUST_REVIEWED } Trust;

static Trust trust_in(const Estimate *estimate) {
    if (is_unchecked(estimate))
        return TRUST_UNCHECKED;
    if (is_reviewed(estimate) || !estimate_has_code_rules(estimate))
        return TRUST_REVIEWED;
    return TRUST_CHECKED;
}

static bool is_compared_by_code(const Estimate *estimate) {
    return estimate->assurance.level != ASSURED_BY_SOURCE && estimate->assurance.signature.length;
}

/* Two curves that are traced by the same instruction differ only in what precedes the timed code.
 */
static bool trace_the_same_curve(const Probe *a, const Probe *b) {
    if (a->reducer.kind != REDUCER_STEPS || !a->instruction.count ||
        !strings_equal(a->workload, b->workload))
        return false;
    return json_equal(member(a->manifest, "instruction"), member(b->manifest, "instruction"));
}

/* Probes that time the same code would share its mistakes, so they are one method. The exception is
 * a clock frequency: there the timer is the mechanism, so another timer makes another method. */
static bool same_method(const Quantity *quantity, const Estimate *a, const Estimate *b) {
    if (quantity->unit->dimension == DIMENSION_FREQUENCY && a->probe->timer != b->probe->timer)
        return false;
    if (strings_equal(a->probe->name, b->probe->name))
        return true;
    if (is_compared_by_code(a) && is_compared_by_code(b))
        return strings_equal(a->assurance.signature.data, b->assurance.signature.data);
    return trace_the_same_curve(a->probe, b->probe) ||
           sources_alike(a->probe->source, b->probe->source);
}

/* The clock can differ between two loads, so a rate that follows it may also agree per cycle. */
static double gap_between(VerifyContext context, const Estimate *a, const Estimate *b) {
    double gap = relative_gap(a->value, b->value);
    if (context.analysis < FIRST_ANALYSIS_WITH_DOUBT || !context.quantity->follows_clock ||
        isnan(a->mhz) || isnan(b->mhz))
        return gap;
    return fmin(gap, relative_gap(a->value / a->mhz, b->value / b->mhz));
}

static bool supports(VerifyContext context, const Estimate *estimate, const Estimate *anchor) {
    return estimate->state == ESTIMATE_STABLE &&
           gap_between(context, estimate, anchor) <= context.tolerance;
}

/* A noisy estimate normally counts neither for nor against the anchor. But one that lies well above
 * a supposed peak shows that the anchor is not the peak. A model's unchecked probe does not count
 * against its checked one. */
static bool dissents(VerifyContext context, const Estimate *estimate, const Estimate *anchor) {
    if (is_unchecked(estimate) && trust_in(anchor) == TRUST_CHECKED)
        return false;
    bool exceeds_peak = is_peak(context.quantity) && estimate->state == ESTIMATE_NOISY &&
                        estimate->value > anchor->value;
    return (estimate->state == ESTIMATE_STABLE || exceeds_peak) &&
           gap_between(context, estimate, anchor) > context.tolerance;
}

/* Whether a supporter before estimates[index] uses the same method as that estimate. */
static bool method_is_counted(VerifyContext context, const Estimate *estimates, size_t index,
                              const Estimate *anchor) {
    for (size_t i = 0; i < index; i++)
        if (supports(context, &estimates[i], anchor) && !is_unchecked(&estimates[i]) &&
            same_method(context.quantity, &estimates[i], &estimates[index]))
            return true;
    return false;
}

static void add_supporter(VerifyContext context, Agreement *agreement, const Estimate *estimate) {
    agreement->supporters++;
    if (trust_in(estimate) == trust_in(agreement->anchor)) {
        agreement->sum += estimate->value;
        agreement->summed++;
    }
    if (estimate->assurance.level == ASSURED_BY_CODE_AND_TIMER)
        agreement->timer_confirms = true;
    agreement->largest_difference =
        fmax(agreement->largest_difference, gap_between(context, estimate, agreement->anchor));
    if (is_reviewed(estimate))
        agreement->has_reviewed = true;
    if (estimate->held_s >= required_load_s(context.quantity, context.sustain_s))
        agreement->load_was_sustained = true;
}

static void add_dissenter(Agreement *agreement, const Estimate *estimate) {
    agreement->dissenters++;
    if (!agreement->highest_dissenter || estimate->value > agreement->highest_dissenter->value)
        agreement->highest_dissenter = estimate;
    if (estimate->probe->by_model)
        agreement->model_written_dissenter = estimate;
    if (is_reviewed(estimate))
        agreement->reviewed_dissenter = estimate;
}

static Agreement agreement_with(VerifyContext context, const Estimate *estimates, size_t count,
                                const Estimate *anchor) {
    Agreement agreement = {.anchor = anchor};
    for (size_t i = 0; i < count; i++) {
        if (supports(context, &estimates[i], anchor)) {
            add_supporter(context, &agreement, &estimates[i]);
            if (!is_unchecked(&estimates[i]) && !method_is_counted(context, estimates, i, anchor))
                agreement.methods++;
        } else if (dissents(context, &estimates[i], anchor)) {
            add_dissenter(&agreement, &estimates[i]);
        }
    }
    return agreement;
}

/* A group that holds a reviewed estimate always outranks one that does not. */
static bool outranks(const Quantity *quantity, const Agreement *group, const Agreement *other) {
    if (trust_in(group->anchor) != trust_in(other->anchor))
        return trust_in(group->anchor) > trust_in(other->anchor);
    if (group->has_reviewed != other->has_reviewed)
        return group->has_reviewed;
    if (is_peak(quantity))
        return group->anchor->value > other->anchor->value;
    return group->methods > other->methods;
}

Agreement agreement_find(VerifyContext context, const Estimate *estimates, size_t count) {
    Agreement best = {0};
    for (size_t i = 0; i < count; i++) {
        if (estimates[i].state != ESTIMATE_STABLE)
            continue;
        Agreement group = agreement_with(context, estimates, count, &estimates[i]);
        if (!best.anchor || outranks(context.quantity, &group, &best))
            best = group;
    }
    return best;
}

/* A majority of methods overrules the rest, and a peak overrules methods that are slower. */
static bool overrules_dissenters(const Quantity *quantity, const Agreement *agreement) {
    bool is_confirmed = agreement->methods >= 2 || agreement->timer_confirms;
    if (!is_confirmed && !quantity->slower_is_no_doubt)
        return false;
    if (is_peak(quantity))
        return agreement->highest_dissenter->value < agreement->anchor->value;
    return agreement->methods > agreement->dissenters;
}

const Estimate *agreement_objector(const Quantity *quantity, const Agreement *agreement) {
    if (!agreement->dissenters)
        return NULL;
    /* No majority settles a conflict between a template and a probe that a model wrote. */
    if (agreement->has_reviewed && agreement->model_written_dissenter)
        return agreement->model_written_dissenter;
    if (!agreement->has_reviewed && agreement->reviewed_dissenter)
        return agreement->reviewed_dissenter;
    return overrules_dissenters(quantity, agreement) ? NULL : agreement->highest_dissenter;
}
