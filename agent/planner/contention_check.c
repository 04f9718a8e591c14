/* A contention check runs the first method of each of two quantities, as an ordinary experiment.
 * The ledger draws the consequences from the observations, so a replay draws them too. */
#include "agent/planner/contention_check.h"

#include <math.h>

#include "agent/planner/search.h"
#include "runtime/base/memory.h"

static const char *const CHECKED_QUANTITIES[] = {TIME_SHARE_QUANTITY, SLOWDOWN_QUANTITY};
static const double MOST_UNCHECKED_NS = 1e8, LONGEST_CHECK_NS = 1e8;

/* Returns whether this check has run on this GPU with nothing but other checks after it. */
static bool was_just_checked(const Ledger *ledger, const Quantity *check) {
    for (size_t i = ledger->observation_count; i-- > 0;) {
        const Observation *last = ledger->observations[i];
        if (last->card != ledger->card || !quantity_detects_contention(last->action.quantity))
            return false;
        if (last->action.quantity == check && !observation_has(last, OUTCOME_CUT_SHORT))
            return !share_check_is_tied(last);
    }
    return false;
}

static bool has_its_needs(const Ledger *ledger, const Quantity *check) {
    for (size_t i = 0; i < check->needs.count; i++)
        if (!values_have(&ledger->known, check->needs.items[i]))
            return false;
    return true;
}

/* The durations of the timed launches that another process could have disturbed unnoticed. */
typedef struct {
    double total_ns, longest_ns;
    bool uses_buffers, follows_a_check;
} UncheckedWork;

static void add_launches(UncheckedWork *work, const Observation *observation) {
    work->uses_buffers = work->uses_buffers || observation->action.probe->buffer_count;
    for (size_t i = 0; i < observation->point_count; i++) {
        const JobResult *result = &observation->points[i].result;
        for (const Run *run = result->runs; run < result->runs + result->run_count; run++) {
            work->total_ns += (double)run->event_ns;
            work->longest_ns = fmax(work->longest_ns, (double)run->event_ns);
        }
    }
}

static UncheckedWork work_since_check(const Ledger *ledger, const char *check_id) {
    UncheckedWork work = {0};
    for (size_t i = ledger->observation_count; i-- > 0;) {
        const Quantity *quantity = ledger->observations[i]->action.quantity;
        work.follows_a_check =
            strings_equal(quantity->id, check_id) && !share_check_is_tied(ledger->observations[i]);
        if (work.follows_a_check)
            break;
        if (quantity_suffers_from_contention(quantity))
            add_launches(&work, ledger->observations[i]);
    }
    return work;
}

/* Each launch starts a new time slice, so a short check can miss the preemption that a longer
 * kernel suffers. Until time slicing has been detected, the check therefore runs for as long as the
 * longest launch since the last check, rounded up to a whole millisecond. Launches without buffers
 * leave nothing in a cache for another process to evict, so a check of twice their length is
 * enough. */
static void match_longest_launch(const Ledger *ledger, Action *check) {
    const Parameter *window = check->probe->work_parameter;
    if (!window || ledger->contention.sliced)
        return;
    UncheckedWork work = work_since_check(ledger, TIME_SHARE_QUANTITY);
    double wanted_us = fmin(LONGEST_CHECK_NS, work.longest_ns) / 1e3;
    double usual_us = window->fallback.constant;
    if (wanted_us > usual_us)
        values_set(&check->parameters, window->name, 1e3 * ceil(wanted_us / 1e3));
    else if (work.follows_a_check && wanted_us > 0 && !work.uses_buffers &&
             2 * wanted_us < usual_us)
        values_set(&check->parameters, window->name, 1e3 * ceil(2 * wanted_us / 1e3));
}

/* Two repeats that agree give what the median of three would, so a check is shortened to two. The
 * first check, one after a tie, and those beside another process have at least three. */
static unsigned share_check_repeats(const Ledger *ledger, const Method *method) {
    enum { FULL_CHECK_REPEATS = SHORT_CHECK_REPEATS + 1 };
    if (method->repeats > FULL_CHECK_REPEATS)
        return method->repeats;
    bool may_shorten = !ledger->contention.sliced &&
                       work_since_check(ledger, TIME_SHARE_QUANTITY).follows_a_check &&
                       !share_check_is_tied(ledger->observations[ledger->observation_count - 1]);
    return may_shorten ? SHORT_CHECK_REPEATS : FULL_CHECK_REPEATS;
}

/* The expected range is only shown, so a bound that cannot be evaluated stays NaN. */
static Action check_action(const Ledger *ledger, const Quantity *check, const Probe *probe) {
    const Method *method = &check->methods[0];
    Error ignored = {0};
    Action action = {
        .by = BY_PLANNER,
        .quantity = check,
        .probe = probe,
        .expect_low = formula_value(check->expect_low, &ledger->known, NAN, &ignored),
        .expect_high = formula_value(check->expect_high, &ledger->known, NAN, &ignored),
        .repeats = method->repeats,
        .attempt = ATTEMPT_FIRST,
    };
    text_add(&action.hypothesis, "%s This checks that no other process disturbs the measurements.",
             method->hypothesis);
    if (!strings_equal(check->id, TIME_SHARE_QUANTITY))
        return action;
    match_longest_launch(ledger, &action);
    action.repeats = share_check_repeats(ledger, method);
    return action;
}

static void run_check(Loop *loop, const char *id) {
    const Quantity *listed = catalogue_quantity(loop->catalogue, id);
    if (!listed || !has_its_needs(&loop->ledger, listed))
        return;
    const Quantity *check = loop_quantity(loop, id);
    if (!check || !check->method_count || !loop_check_method(loop, check, &check->methods[0]))
        return;
    const Probe *probe = loop_probe(loop, check->methods[0].probe);
    if (!probe || was_just_checked(&loop->ledger, check))
        return;
    const Observation *observation;
    do {
        Action action = check_action(&loop->ledger, check, probe);
        observation = loop_run(loop, &action);
        action_free(&action);
    } while (observation && share_check_is_tied(observation) && !loop_stopped(loop));
}

void contention_check(Loop *loop) {
    const Contention *contention = &loop->ledger.contention;
    if (loop->ledger.settings.templates_hidden)
        return;
    bool was_sliced = contention->sliced, was_slowed = contention->slowed;
    for (size_t i = 0; i < COUNT_OF(CHECKED_QUANTITIES); i++)
        run_check(loop, CHECKED_QUANTITIES[i]);
    if (contention->sliced && !was_sliced)
        loop_note(loop, "time_sliced",
                  "Another process is taking time slices on the GPU. sonde resizes its launches to "
                  "fit between them, and marks a result as disputed if its launches cannot fit.");
    if (contention->slowed && !was_slowed)
        loop_note(loop, "mps_contention",
                  "Another process is running on the same SMs, as it can under MPS. "
                  "Latencies, cache sizes and rates that are measured from here on are disputed.");
}

void contention_check_for(Loop *loop, const Quantity *quantity) {
    if (quantity_suffers_from_contention(quantity))
        contention_check(loop);
}

/* The work is counted from the second probe of the last check. So if a run was killed between the
 * two probes, the check is still due when the run is resumed. */
void contention_check_if_due(Loop *loop, const Quantity *quantity) {
    if (work_since_check(&loop->ledger, SLOWDOWN_QUANTITY).total_ns > MOST_UNCHECKED_NS)
        contention_check_for(loop, quantity);
}

void contention_conclude(Loop *loop) {
    for (size_t i = 0; i < COUNT_OF(CHECKED_QUANTITIES); i++) {
        const Quantity *check = ledger_quantity(&loop->ledger, CHECKED_QUANTITIES[i]);
        Observations checks = ledger_planned_observations(&loop->ledger, check);
        if (checks.count && !ledger_is_targeted(&loop->ledger, check))
            loop_conclude(loop, check, &checks, BY_PLANNER, "");
        observations_free(&checks);
    }
}
