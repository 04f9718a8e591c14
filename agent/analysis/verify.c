#include "agent/analysis/verify.h"

#include <math.h>

#include "agent/catalogue/cuda_source.h"
#include "runtime/base/memory.h"

const char *const STATUS_NAMES[] = {"failed", "disputed", "reported", "measured", "verified", NULL};

const char *reason_id(VerdictReason reason) {
    static const char *const ids[REASON_COUNT] = {
        [REASON_NOT_OBSERVED] = "not_observed",
        [REASON_NO_ESTIMATE] = "no_estimate",
        [REASON_NOISY] = "noisy",
        [REASON_CONFLICT] = "conflict",
        [REASON_CROSS_CHECK_FAILED] = "cross_check_failed",
        [REASON_DISTURBED] = "disturbed",
        [REASON_INPUT_DISTURBED] = "input_disturbed",
        [REASON_CLOCK_DRIFTING] = "clock_drifting",
        [REASON_DRIFTING] = "drifting",
        [REASON_ONE_METHOD] = "one_method",
        [REASON_SAME_METHOD] = "same_method",
        [REASON_UNCONFIRMED] = "unconfirmed",
        [REASON_NOT_HELD] = "not_held",
        [REASON_AGREED] = "agreed",
        [REASON_BRACKETED] = "bracketed",
        [REASON_DERIVED] = "derived",
        [REASON_PHYSICAL_CHECK] = "physical_check",
        [REASON_REPORTED] = "reported",
    };
    return ids[reason];
}

static Status status_for(VerdictReason reason) {
    switch (reason) {
    case REASON_AGREED:
    case REASON_BRACKETED:
        return STATUS_VERIFIED;
    case REASON_ONE_METHOD:
    case REASON_SAME_METHOD:
    case REASON_UNCONFIRMED:
    case REASON_NOT_HELD:
        return STATUS_MEASURED;
    case REASON_NOT_OBSERVED:
    case REASON_NO_ESTIMATE:
        return STATUS_FAILED;
    default:
        return STATUS_DISPUTED;
    }
}

static void decide(Verdict *verdict, VerdictReason reason) {
    verdict->reason = reason;
    verdict->status = status_for(reason);
}

/* How the steady estimates stand to one of them. */
typedef struct {
    const Estimate *anchor;
    size_t supporters, methods; /* the anchor included; `methods` counts twins once */
    size_t dissenters;
    const Estimate *dissenter, *reviewed_dissenter, *model_dissenter;
    bool reviewed, held;
    double sum, widest_gap;
} AgreeingSet;

static bool same_method(const Quantity *quantity, const Probe *a, const Probe *b) {
    bool timers_differ = quantity->unit->dimension == DIMENSION_FREQUENCY && a->timer != b->timer;
    return !timers_differ &&
           (strings_equal(a->name, b->name) || sources_alike(a->source, b->source));
}

static bool supports(VerifyContext context, const Estimate *estimate, const Estimate *anchor) {
    return estimate->state == ESTIMATE_STABLE &&
           relative_gap(estimate->value, anchor->value) <= context.tolerance;
}

static bool has_earlier_twin(VerifyContext context, const Verdict *verdict,
                             const Estimate *estimate, const Estimate *anchor) {
    for (const Estimate *other = verdict->estimates; other < estimate; other++)
        if (supports(context, other, anchor) &&
            same_method(context.quantity, other->probe, estimate->probe))
            return true;
    return false;
}

/* An unsteady estimate is no witness, but one well above a peak shows that it is not the peak. */
static bool dissents(VerifyContext context, const Estimate *estimate, const Estimate *anchor) {
    bool higher_peak = context.quantity->pick == PICK_HIGHEST &&
                       estimate->state == ESTIMATE_NOISY && estimate->value > anchor->value;
    return (estimate->state == ESTIMATE_STABLE || higher_peak) &&
           relative_gap(estimate->value, anchor->value) > context.tolerance;
}

static bool is_reviewed(const Estimate *estimate) {
    return estimate->planned && !estimate->probe->by_model;
}

static double hold_s(VerifyContext context) {
    return fmax(context.quantity->hold_s, context.sustain_s);
}

static AgreeingSet set_agreeing_with(VerifyContext context, const Verdict *verdict,
                                     const Estimate *anchor) {
    AgreeingSet set = {.anchor = anchor};
    for (const Estimate *other = verdict->estimates;
         other < verdict->estimates + verdict->estimate_count; other++) {
        if (supports(context, other, anchor)) {
            set.supporters++;
            set.methods += !has_earlier_twin(context, verdict, other, anchor);
            set.reviewed = set.reviewed || is_reviewed(other);
            set.held = set.held || other->held_s >= hold_s(context);
            set.sum += other->value;
            set.widest_gap = fmax(set.widest_gap, relative_gap(other->value, anchor->value));
        } else if (dissents(context, other, anchor)) {
            set.dissenters++;
            if (!set.dissenter || other->value > set.dissenter->value)
                set.dissenter = other;
            if (other->probe->by_model)
                set.model_dissenter = other;
            if (is_reviewed(other))
                set.reviewed_dissenter = other;
        }
    }
    return set;
}

static bool outranks(const Quantity *quantity, const AgreeingSet *set, const AgreeingSet *other) {
    if (set->reviewed != other->reviewed)
        return set->reviewed;
    return quantity->pick == PICK_HIGHEST ? set->anchor->value > other->anchor->value
                                          : set->methods > other->methods;
}

static AgreeingSet leading_set(VerifyContext context, const Verdict *verdict) {
    AgreeingSet best = {0};
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        if (verdict->estimates[i].state != ESTIMATE_STABLE)
            continue;
        AgreeingSet set = set_agreeing_with(context, verdict, &verdict->estimates[i]);
        if (!best.anchor || outranks(context.quantity, &set, &best))
            best = set;
    }
    return best;
}

/* Two methods outvote a third, and a peak is not doubted for a slower way to the same work. But no
 * vote settles a conflict between a template and a model's probe. */
static const Estimate *standing_objector(const Quantity *quantity, const AgreeingSet *set) {
    if (!set->dissenter)
        return NULL;
    const Estimate *other_side = set->reviewed ? set->model_dissenter : set->reviewed_dissenter;
    if (other_side)
        return other_side;
    bool overruled = quantity->pick == PICK_HIGHEST ? set->dissenter->value < set->anchor->value
                                                    : set->methods > set->dissenters;
    return (set->methods >= 2 || quantity->slower_is_no_doubt) && overruled ? NULL : set->dissenter;
}

static VerdictReason judge_agreement(VerifyContext context, const AgreeingSet *set, Text *finding) {
    if (context.quantity->pick == PICK_SETTLED && !set->held) {
        text_add(finding, "No method held the load for %g s, so it may not have settled.",
                 hold_s(context));
        return REASON_NOT_HELD;
    }
    if (context.tolerance == 0)
        text_add(finding, "%zu methods agree exactly.", set->methods);
    else
        text_add(finding, "%zu methods agree within %.2g%%, where %.3g%% is allowed.", set->methods,
                 100 * set->widest_gap, 100 * context.tolerance);
    if (!set->reviewed && set->anchor->probe->by_model)
        text_add(
            finding,
            " No template checked them, so this trusts that they do the work that they declare.");
    if (set->dissenter)
        text_add(finding, " %s, at %.5g, is %s.", set->dissenter->probe->name,
                 set->dissenter->value,
                 context.quantity->pick == PICK_HIGHEST ? "a slower way to do the same work"
                                                        : "outvoted");
    return REASON_AGREED;
}

static VerdictReason judge(VerifyContext context, const AgreeingSet *set, Text *finding) {
    const Estimate *anchor = set->anchor, *objector = standing_objector(context.quantity, set);
    if (objector) {
        text_add(finding,
                 "%s and %s are in conflict: %.5g against %.5g is a gap of %g%%, where %.3g%% is "
                 "allowed.",
                 anchor->probe->name, objector->probe->name, anchor->value, objector->value,
                 round_significant(100 * relative_gap(anchor->value, objector->value), 2),
                 100 * context.tolerance);
        return REASON_CONFLICT;
    }
    if (context.wants_template && !set->reviewed) {
        text_add(finding, "No template has confirmed the model's experiments.");
        return REASON_UNCONFIRMED;
    }
    if (set->methods >= 2)
        return judge_agreement(context, set, finding);
    if (anchor->probe->reducer.kind == REDUCER_LIMIT) {
        text_add(finding, "The limit is bracketed: that size works, and one %s more is refused.",
                 anchor->probe->reducer.counts_threads ? "thread" : "byte");
        return REASON_BRACKETED;
    }
    if (set->supporters > 1)
        text_add(finding,
                 "These are the same method: their kernels differ only in names and numbers. ");
    text_add(finding, "One steady method has no second witness.");
    return set->supporters > 1 ? REASON_SAME_METHOD : REASON_ONE_METHOD;
}

static void keep_best_guess(Verdict *verdict) {
    const Estimate *best = NULL;
    for (const Estimate *estimate = verdict->estimates;
         estimate < verdict->estimates + verdict->estimate_count; estimate++)
        if (estimate->state == ESTIMATE_NOISY && (!best || estimate->spread < best->spread))
            best = estimate;
    verdict->lead = best ? best : verdict->estimates;
    verdict->value = best ? best->value : (double)NAN;
    if (best) {
        decide(verdict, REASON_NOISY);
        text_add(&verdict->finding, "No method is steady, so this is only the best guess.");
    } else if (verdict->estimate_count) {
        decide(verdict, REASON_NO_ESTIMATE);
        text_add(&verdict->finding, "No method gave a usable estimate.");
    } else {
        decide(verdict, REASON_NOT_OBSERVED);
        text_add(&verdict->finding, "Nothing was observed.");
    }
}

static bool is_assessed(const Verdict *verdict, const Action *action) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (estimate_covers(&verdict->estimates[i], action))
            return true;
    return false;
}

bool verdict_is_disturbed(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].disturbed)
            return true;
    return false;
}

const CrossCheck *verdict_failed_check(const Verdict *verdict) {
    for (size_t i = 0; verdict->lead && i < verdict->lead->cross_check_count; i++)
        if (!verdict->lead->cross_checks[i].holds)
            return &verdict->lead->cross_checks[i];
    return NULL;
}

/* A conflict with other measurements is a doubt. One with a claim is only the claim's problem. */
static void weigh_cross_checks(Verdict *verdict) {
    for (size_t i = 0; i < verdict->lead->cross_check_count; i++) {
        const CrossCheck *check = &verdict->lead->cross_checks[i];
        if (check->holds)
            continue;
        text_add(&verdict->finding, " A cross-check fails: ");
        cross_check_explain(check, &verdict->finding);
        bool on_claims = cross_check_rests_on_claims(check);
        text_add(&verdict->finding, on_claims ? ". A claim cannot outweigh a measurement." : ".");
        if (!on_claims)
            decide(verdict, REASON_CROSS_CHECK_FAILED);
    }
}

static bool is_drifting(VerifyContext context, const Verdict *verdict) {
    double allowed = context.tolerance * (context.sustain_s > 0 ? SETTLED_DRIFT : 1);
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (fabs(verdict->estimates[i].drift) > allowed)
            return true;
    return false;
}

static void dispute(Verdict *verdict, VerdictReason reason, const char *cause) {
    decide(verdict, reason);
    text_add(&verdict->finding, " But %s.", cause);
}

/* Some conditions affect all methods alike, so that their agreement proves nothing. */
static void weigh_conditions(VerifyContext context, Verdict *verdict) {
    bool is_verified = verdict->status == STATUS_VERIFIED;
    if (context.disturbed_need)
        dispute(verdict, REASON_INPUT_DISTURBED,
                "another process spoiled a quantity that it builds on");
    else if (context.clock_drifts)
        dispute(verdict, REASON_CLOCK_DRIFTING,
                "the clock had not settled, and every rate moves with it");
    else if (!is_verified && verdict_is_disturbed(verdict))
        dispute(verdict, REASON_DISTURBED,
                "another process spoiled the method that could have confirmed it");
    else if (!is_verified && is_drifting(context, verdict))
        dispute(verdict, REASON_DRIFTING, "it was still drifting under load");
}

static void mark_if_outdone(VerifyContext context, Verdict *verdict) {
    const Quantity *quantity = context.quantity;
    for (size_t i = 0; i < quantity->method_count; i++)
        if (strings_equal(quantity->methods[i].probe, verdict->lead->probe->name))
            verdict->is_lower_bound = context.architecture >= quantity->methods[i].outdone_from;
    if (verdict->is_lower_bound)
        text_add(&verdict->finding,
                 " It is a lower bound: sm_%d may have a faster instruction than %s uses.",
                 context.architecture, verdict->lead->probe->name);
}

Verdict verify(VerifyContext context, const Observations *cited) {
    Verdict verdict = {0};
    for (size_t i = 0; i < cited->count; i++) {
        const Action *action = &cited->items[i]->action;
        if (!is_assessed(&verdict, action))
            *PUSH(verdict.estimates, verdict.estimate_count) =
                estimate_from(context, action, cited);
    }
    AgreeingSet set = leading_set(context, &verdict);
    if (set.anchor) {
        decide(&verdict, judge(context, &set, &verdict.finding));
        verdict.value = context.quantity->pick == PICK_HIGHEST ? set.anchor->value
                                                               : set.sum / (double)set.supporters;
        verdict.lead = set.anchor;
        weigh_cross_checks(&verdict);
        mark_if_outdone(context, &verdict);
    } else {
        keep_best_guess(&verdict);
    }
    if (verdict.status > STATUS_DISPUTED)
        weigh_conditions(context, &verdict);
    if (context.tolerance > 0 && !isnan(verdict.value))
        verdict.value = round_significant(verdict.value, SIGNIFICANT_DIGITS);
    return verdict;
}

void estimate_explain(const Estimate *estimate, const Unit *unit, Text *text) {
    const Probe *probe = estimate->probe;
    text_join(text, " ", "%s (%s%s%s) ", probe->name, probe->by_model ? "written by a model: " : "",
              probe->edited                            ? "edited by the user: "
              : !probe->by_model && !estimate->planned ? "with a model's parameters: "
                                                       : "",
              probe->summary);
    if (estimate->state >= ESTIMATE_NOISY)
        text_add(text, "gives %.5g%s%s%s", estimate->value,
                 strings_equal(unit->name, "count") ? "" : " ",
                 strings_equal(unit->name, "count") ? "" : unit->name,
                 estimate->state == ESTIMATE_NOISY ? ", but is unsteady" : "");
    else
        text_add(text, estimate->state == ESTIMATE_REFUSED ? "is refused" : "gives nothing");
    text_add(text, ": %s.", text_string(&estimate->account));
}

void verdict_explain(const Verdict *verdict, const Unit *unit, Text *text) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        estimate_explain(&verdict->estimates[i], unit, text);
    text_join(text, " ", "%s", text_string(&verdict->finding));
}

void verdict_free(Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        estimate_free(&verdict->estimates[i]);
    free(verdict->estimates);
    text_free(&verdict->finding);
    *verdict = (Verdict){0};
}
