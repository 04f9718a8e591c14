/* Learns the lengths of the time slices from the contention checks, and works out from them the
 * longest launch that can run without interruption. Each point's repeats are then compared with
 * that limit and with the point's own fastest repeat. docs/environment.md describes the effect. */
#include "agent/analysis/contention.h"

#include <math.h>

#include "agent/analysis/check_run.h"

/* A single gap during a check is enough to bring its time share below this. */
static const double MIN_UNCONTENDED_SHARE_PCT = 99.5;
/* Fetching instructions alone slows the check by up to 0.6%. If nothing shows that MPS is in use,
 * another process is a less likely cause of a small slowdown, so the limit is higher. */
static const double MAX_UNCONTENDED_SLOWDOWN_PCT = 105;
static const double MAX_UNCONTENDED_SLOWDOWN_UNDER_MPS_PCT = 101;
/* In a launch shorter than this, the cost of starting it lowers a measured rate. */
static const double MIN_RATE_NS = 7e5;
/* A bandwidth test needs longer, because it also pays for writing back what the switch between
 * processes left in L2. A rate whose footprint is over BANDWIDTH_TEST_BYTES counts as one. */
static const double MIN_BANDWIDTH_TEST_NS = 1.2e6, BANDWIDTH_TEST_BYTES = 1 << 20;
/* Work that takes this share of a slice is seldom interrupted in every repeat. */
static const double SELDOM_INTERRUPTED_SHARE = 0.4;
/* Work is resized to fill only this fraction of the time available, because some launch
 * configurations are slower than the one that it was sized by. */
static const double FILL_FRACTION = 0.88;
/* A launch may be this much shorter than the minimum. Otherwise work that was sized to be just long
 * enough would lose its fastest launch configuration for being too short. */
static const double MIN_DURATION_MARGIN = 0.95;

/* Returns the result of a contention check on the quantity `id`, or NaN if the observation is not
 * such a check. A model's own experiment on that quantity does not count as one. */
static double check_result(const Observation *observation, const char *id) {
    const Action *action = &observation->action;
    if (!strings_equal(action->quantity->id, id) || !action_is_planned(action) ||
        !observation->point_count || !point_is_sound(&observation->points[0]))
        return NAN;
    return point_reading(action->probe, &observation->points[0]) / action->quantity->unit->scale;
}

bool share_check_is_tied(const Observation *observation) {
    if (isnan(check_result(observation, TIME_SHARE_QUANTITY)) ||
        observation->points[0].result.run_count != SHORT_CHECK_REPEATS)
        return false;
    const Action *action = &observation->action;
    double limit = MIN_UNCONTENDED_SHARE_PCT * action->quantity->unit->scale;
    bool first_has_gap = sample_reading(action->probe, &observation->points[0], 0) < limit;
    bool second_has_gap = sample_reading(action->probe, &observation->points[0], 1) < limit;
    return first_has_gap != second_has_gap;
}

double observed_share_pct(const Observation *observation) {
    if (share_check_is_tied(observation))
        return NAN;
    return check_result(observation, TIME_SHARE_QUANTITY);
}

double observed_slowdown_pct(const Observation *observation) {
    return check_result(observation, SLOWDOWN_QUANTITY);
}

bool observation_shows_slices(const Observation *observation) {
    return observed_share_pct(observation) < MIN_UNCONTENDED_SHARE_PCT;
}

bool observation_shows_slowdown(const Observation *observation) {
    double limit_pct = observation->under_mps ? MAX_UNCONTENDED_SLOWDOWN_UNDER_MPS_PCT
                                              : MAX_UNCONTENDED_SLOWDOWN_PCT;
    return observed_slowdown_pct(observation) > limit_pct;
}

int64_t observed_other_mps_clients(const Observation *observation) {
    int64_t clients = 1;
    for (size_t i = 0; i < observation->point_count; i++)
        if (observation->points[i].result.mps_clients > clients)
            clients = observation->points[i].result.mps_clients;
    return clients - 1;
}

/* The time-share check writes one record for each time slice that it ran in. Its last record is not
 * taken as a slice, because the kernel ended before that slice did. */
static void learn_slices(Contention *contention, const JobResult *check) {
    for (const Run *run = check->runs; run < check->runs + check->run_count; run++) {
        for (size_t i = 1; i < run->record_count; i++) {
            const Record *before = &run->records[i - 1];
            series_add(&contention->slices, (double)before->end_ns - (double)before->begin_ns);
            series_add(&contention->gaps,
                       (double)run->records[i].begin_ns - (double)before->end_ns);
        }
    }
}

/* Returns the longest that a repeat may take and still be trusted as uninterrupted, or NaN if no
 * slice has been measured. A repeat that is shorter than most gaps can seldom contain one. A repeat
 * of under half a slice is seldom interrupted, so the fastest of a few such repeats is whole. The
 * same holds for a repeat that would have done less than half a slice of work if it had contained a
 * gap. */
static double longest_uninterrupted_ns(const Contention *contention) {
    double slice_ns = series_median(contention->slices);
    double short_gap_ns = series_quantile(contention->gaps, 0.25);
    if (contention->analysis >= FIRST_ANALYSIS_WITH_DOUBT)
        short_gap_ns += SELDOM_INTERRUPTED_SHARE * slice_ns;
    return fmax(fmin(slice_ns, short_gap_ns), slice_ns / 2);
}

/* The untimed steps are included, because a switch during a warm-up empties the caches. */
static double duration_ns(const Run *run) { return (double)(run->lead_ns + run->event_ns); }

static double fastest_repeat_ns(const Point *point) {
    double fastest = NAN;
    for (size_t i = 0; i < point->result.run_count; i++)
        fastest = fmin(fastest, duration_ns(&point->result.runs[i]));
    return fastest;
}

static void drop_repeats_longer_than(Point *point, double limit_ns) {
    JobResult *result = &point->result;
    size_t kept = 0;
    for (size_t i = 0; i < result->run_count; i++) {
        if (duration_ns(&result->runs[i]) > limit_ns) {
            run_free(&result->runs[i]);
            continue;
        }
        result->runs[kept] = result->runs[i];
        point->samples[kept++] = point->samples[i];
    }
    point->interrupted += result->run_count - kept;
    result->run_count = kept;
}

/* Returns the shortest launch that gives an accurate result. Only a rate has such a minimum. */
static double shortest_accurate_ns(const Probe *probe, const Point *point) {
    if (probe->reducer.kind != REDUCER_RATIO || probe->reducer.of != TERM_OPERATIONS)
        return 0;
    bool is_bandwidth_test = point_fact(point, "footprint") > BANDWIDTH_TEST_BYTES;
    return is_bandwidth_test ? MIN_BANDWIDTH_TEST_NS : MIN_RATE_NS;
}

/* Whether every repeat has an untimed step before the timed one, which can refill the caches. The
 * loop ends at the timed step at the latest, because that step is never marked "once". */
static bool warms_every_repeat(const Probe *probe) {
    const StepPlan *step = probe->steps;
    while (step->fixed.once)
        step++;
    return step->fixed.timer == TIMER_NONE;
}

static void filter_point_for_slices(const Contention *contention, const Probe *probe,
                                    Point *point) {
    double fastest_ns = fastest_repeat_ns(point), limit_ns = longest_uninterrupted_ns(contention);
    if (above_or_unknown(fastest_ns, limit_ns)) {
        point->disturbed =
            "no repeat was short enough to fit between another process's time slices";
    } else if (fastest_ns < MIN_DURATION_MARGIN * shortest_accurate_ns(probe, point)) {
        point->disturbed = "a launch that fits between another process's time slices is too short "
                           "to give an accurate rate";
    } else if (probe->reducer.kind == REDUCER_STEPS && !warms_every_repeat(probe)) {
        point->disturbed = "another process emptied the caches between repeats";
    } else {
        /* An interrupted repeat is slower than the fastest by a whole gap. Half of the shortest gap
         * separates such repeats from ordinary noise. The limit itself may lie within that noise,
         * and a cut there would keep only the repeats that were fast by chance. */
        double cut_ns = fastest_ns + series_quantile(contention->gaps, 0) / 2;
        if (contention->analysis < FIRST_ANALYSIS_WITH_DOUBT)
            cut_ns = fmin(cut_ns, limit_ns);
        drop_repeats_longer_than(point, cut_ns);
    }
}

static bool needs_filtering(const Observation *observation, const Point *point) {
    return quantity_suffers_from_contention(observation->action.quantity) &&
           point_is_sound(point) && !point->disturbed;
}

static void filter_for_slices(const Contention *contention, Observation *observation) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (needs_filtering(observation, &observation->points[i]))
            filter_point_for_slices(contention, observation->action.probe, &observation->points[i]);
}

static void mark_disturbed_by_mps(Observation *observation) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (needs_filtering(observation, &observation->points[i]))
            observation->points[i].disturbed =
                "another process was using the same SMs and memory at the same time, under MPS";
}

/* A clean check clears the observations before it, so a later detection does not affect them. But
 * once another process has been seen, every observation is filtered whatever later checks find,
 * because a process that comes and goes may merely be idle during a check. */
void contention_observe(Contention *contention, Observation *const observations[], size_t count) {
    Observation *latest = observations[count - 1];
    contention->analysis = latest->analysis;
    if (observation_shows_slices(latest)) {
        contention->sliced = true;
        learn_slices(contention, &latest->points[0].result);
    }
    if (observation_shows_slowdown(latest))
        contention->slowed = true;
    if (observed_other_mps_clients(latest)) {
        contention->has_other_mps_clients = true;
        mark_disturbed_by_mps(latest);
    }
    while (contention->slowed && contention->slowdown_judged < count)
        mark_disturbed_by_mps(observations[contention->slowdown_judged++]);
    while (contention->sliced && contention->slices_judged < count)
        filter_for_slices(contention, observations[contention->slices_judged++]);
    if (!isnan(observed_share_pct(latest)))
        contention->slices_judged = count;
    if (!isnan(observed_slowdown_pct(latest)))
        contention->slowdown_judged = count;
}

void contention_reset(Contention *contention) {
    series_free(&contention->slices);
    series_free(&contention->gaps);
    *contention = (Contention){.slices_judged = contention->slices_judged,
                               .slowdown_judged = contention->slowdown_judged};
}

bool contention_was_seen(const Contention *contention) {
    return contention->sliced || contention->slowed || contention->has_other_mps_clients;
}

/* Returns the measuring point that has the fastest repeat, or NULL if no such point ran correctly.
 */
static const Point *fastest_point(const Observation *observation) {
    const Point *fastest = NULL;
    for (size_t i = 0; i < observation->point_count; i++) {
        const Point *point = &observation->points[i];
        if (!point_is_sound(point) || point->control)
            continue;
        if (!fastest || fastest_repeat_ns(point) < fastest_repeat_ns(fastest))
            fastest = point;
    }
    return fastest;
}

static bool work_can_be_resized(const Action *action) {
    const Probe *probe = action->probe;
    return probe->reducer.kind == REDUCER_RATIO && probe->work_parameter &&
           action->swept != probe->work_parameter;
}

double contention_work_factor(const Contention *contention, const Observation *observation) {
    const Point *fastest = fastest_point(observation);
    bool is_under_mps_contention = contention->slowed || observed_other_mps_clients(observation);
    if (!fastest || !fastest->disturbed || is_under_mps_contention ||
        !work_can_be_resized(&observation->action))
        return NAN;
    /* If no launch can both fit and be accurate, one that fits still gives the better guess. */
    double shortest_ns = shortest_accurate_ns(observation->action.probe, observation->points);
    double limit_ns = longest_uninterrupted_ns(contention);
    if (isnan(limit_ns) || (limit_ns <= shortest_ns && fastest_repeat_ns(fastest) <= limit_ns))
        return NAN;
    double wanted_ns = FILL_FRACTION * limit_ns;
    if (limit_ns > shortest_ns)
        wanted_ns = fmax(wanted_ns, shortest_ns);
    /* The launch spent one gap waiting for each whole period that it lasted. The rest was work. */
    double took_ns = fastest_repeat_ns(fastest), gap_ns = series_median(contention->gaps);
    double period_ns = series_median(contention->slices) + gap_ns;
    return wanted_ns / (took_ns - gap_ns * floor(took_ns / period_ns));
}
