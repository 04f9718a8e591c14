#include "agent/planner/contention_check.h"

#include <math.h>

#include "agent/planner/search.h"
#include "runtime/base/memory.h"

static const char *const LOOKS[] = {TIME_SHARE_QUANTITY, SLOWDOWN_QUANTITY};
static const double LONGEST_BLIND_NS = 1e8, LONGEST_LOOK_NS = 1e8;

static bool has_just_looked(const Ledger *ledger, const Quantity *look) {
    for (size_t i = ledger->observation_count; i-- > 0;) {
        const Observation *last = ledger->observations[i];
        if (last->card != ledger->card || !quantity_detects_contention(last->action.quantity))
            return false;
        if (last->action.quantity == look && !observation_has(last, OUTCOME_CUT_SHORT))
            return true;
    }
    return false;
}

static bool has_its_needs(const Ledger *ledger, const Quantity *look) {
    for (size_t i = 0; i < look->needs.count; i++)
        if (!values_have(&ledger->known, look->needs.items[i]))
            return false;
    return true;
}

typedef struct {
    double total_ns, longest_ns;
} Blind;

/* The timed work since a look of this kind. */
static Blind blind_since(const Ledger *ledger, const char *id) {
    Blind blind = {0};
    for (size_t i = ledger->observation_count;
         i-- > 0 && !strings_equal(ledger->observations[i]->action.quantity->id, id);) {
        const Observation *observation = ledger->observations[i];
        for (size_t j = 0; quantity_suffers_from_contention(observation->action.quantity) &&
                           j < observation->point_count;
             j++) {
            const JobResult *result = &observation->points[j].result;
            for (const Run *run = result->runs; run < result->runs + result->run_count; run++) {
                blind.total_ns += (double)run->event_ns;
                blind.longest_ns = fmax(blind.longest_ns, (double)run->event_ns);
            }
        }
    }
    return blind;
}

/* A launch starts on a fresh slice, so a look vouches only for launches no longer than itself. */
static void outlast_the_work(const Ledger *ledger, Action *look) {
    const Parameter *window = look->probe->work_parameter;
    double wanted_us =
        fmin(LONGEST_LOOK_NS, blind_since(ledger, TIME_SHARE_QUANTITY).longest_ns) / 1e3;
    if (window && !ledger->contention.sliced && wanted_us > window->fallback.constant)
        values_set(&look->parameters, window->name, 1e3 * ceil(wanted_us / 1e3));
}

static void look_by(Loop *loop, const char *id) {
    const Quantity *look = catalogue_quantity(loop->catalogue, id);
    if (!look || !has_its_needs(&loop->ledger, look))
        return;
    look = loop_quantity(loop, id);
    const Method *method = look && look->method_count ? look->methods : NULL;
    const Probe *probe = method ? loop_probe(loop, method->probe) : NULL;
    if (!probe || has_just_looked(&loop->ledger, look))
        return;
    const Values *known = &loop->ledger.known;
    Error ignored = {0};
    Action action = {.by = BY_PLANNER,
                     .quantity = look,
                     .probe = probe,
                     .expect_low = formula_value(look->expect_low, known, NAN, &ignored),
                     .expect_high = formula_value(look->expect_high, known, NAN, &ignored),
                     .repeats = method->repeats,
                     .attempt = ATTEMPT_FIRST};
    text_add(&action.hypothesis, "%s This checks that nothing disturbs the measurements.",
             method->hypothesis);
    if (strings_equal(id, TIME_SHARE_QUANTITY))
        outlast_the_work(&loop->ledger, &action);
    loop_run(loop, &action);
    action_free(&action);
}

void contention_check(Loop *loop) {
    const Contention *contention = &loop->ledger.contention;
    if (loop->ledger.settings.templates_hidden)
        return;
    bool was_sliced = contention->sliced, was_crowded = contention->slowed;
    for (size_t i = 0; i < COUNT_OF(LOOKS); i++)
        look_by(loop, LOOKS[i]);
    if (contention->sliced && !was_sliced)
        loop_note(loop, "time_sliced",
                  "Another process is taking time slices on the GPU. Launches are fitted "
                  "between them, and what will not fit is disputed.");
    if (contention->slowed && !was_crowded)
        loop_note(loop, "mps_contention",
                  "Another process is running on the same SMs, as it can under MPS. "
                  "Latencies, cache sizes and rates from here on are disputed.");
}

void contention_check_for(Loop *loop, const Quantity *quantity) {
    if (quantity_suffers_from_contention(quantity))
        contention_check(loop);
}

void contention_check_if_due(Loop *loop, const Quantity *quantity) {
    /* Since the last part of a look, so that a resumed run finishes one that was cut in two. */
    if (blind_since(&loop->ledger, SLOWDOWN_QUANTITY).total_ns > LONGEST_BLIND_NS)
        contention_check_for(loop, quantity);
}

void contention_conclude(Loop *loop) {
    for (size_t i = 0; i < COUNT_OF(LOOKS); i++) {
        const Quantity *look = ledger_quantity(&loop->ledger, LOOKS[i]);
        Observations looks = ledger_planned_observations(&loop->ledger, look);
        if (looks.count && !ledger_is_targeted(&loop->ledger, look))
            loop_conclude(loop, look, &looks, BY_PLANNER, "");
        observations_free(&looks);
    }
}
