#include "agent/analysis/contention.h"

#include <math.h>

#include "agent/analysis/check_run.h"

/* One gap in a look is enough to fall under this. */
static const double QUIET_SHARE_PCT = 99.5;
/* Fetching code alone costs up to 0.6%. Without a sign of MPS, a rival is the less likely cause. */
static const double QUIET_SLOWDOWN_PCT = 105, QUIET_SLOWDOWN_UNDER_MPS_PCT = 101;
/* In a shorter launch, what it costs to start shows in a rate. A stream also pays for writing back
 * what the switch between processes left in L2. */
static const double SHORTEST_RATE_NS = 7e5, SHORTEST_STREAM_NS = 1.2e6, STREAM_BYTES = 1 << 20;
/* Work is cut to this share of the room, since shapes differ in speed. */
static const double FILL = 0.88;
/* Work that was sized to be just long enough must not then lose its fastest shape as too short. */
static const double FASTER_SHAPE = 0.95;

static double look_reading(const Observation *observation, const char *id) {
    const Action *action = &observation->action;
    bool is_look = strings_equal(action->quantity->id, id) && action->attempt > 0 &&
                   observation->point_count && point_is_sound(&observation->points[0]);
    return is_look ? point_reading(action->probe, &observation->points[0]) /
                         action->quantity->unit->scale
                   : (double)NAN;
}

double observed_share_pct(const Observation *observation) {
    return look_reading(observation, TIME_SHARE_QUANTITY);
}

double observed_slowdown_pct(const Observation *observation) {
    return look_reading(observation, SLOWDOWN_QUANTITY);
}

bool observation_shows_slices(const Observation *observation) {
    return observed_share_pct(observation) < QUIET_SHARE_PCT;
}

bool observation_shows_slowdown(const Observation *observation) {
    return observed_slowdown_pct(observation) >
           (observation->under_mps ? QUIET_SLOWDOWN_UNDER_MPS_PCT : QUIET_SLOWDOWN_PCT);
}

int64_t observed_other_mps_clients(const Observation *observation) {
    int64_t clients = 1;
    for (size_t i = 0; i < observation->point_count; i++)
        if (observation->points[i].result.mps_clients > clients)
            clients = observation->points[i].result.mps_clients;
    return clients - 1;
}

/* Each record of a look is one stretch of our own time. */
static void learn_slices(Contention *contention, const JobResult *look) {
    for (const Run *run = look->runs; run < look->runs + look->run_count; run++) {
        for (size_t i = 1; i < run->record_count; i++) {
            const Record *before = &run->records[i - 1];
            series_add(&contention->slices, (double)before->end_ns - (double)before->begin_ns);
            series_add(&contention->gaps,
                       (double)run->records[i].begin_ns - (double)before->end_ns);
        }
    }
}

/* A repeat shorter than most gaps seldom holds one, and nor does one under half a slice. So the
 * quickest of a few shows what clean is. NaN while the slices are unknown. */
static double room_ns(const Contention *contention) {
    double slice = series_median(contention->slices);
    return fmax(fmin(slice, series_quantile(contention->gaps, 0.25)), slice / 2);
}

static double span_ns(const Run *run) { return (double)(run->lead_ns + run->event_ns); }

static double quickest_ns(const Point *point) {
    double quickest = NAN;
    for (size_t i = 0; i < point->result.run_count; i++)
        quickest = fmin(quickest, span_ns(&point->result.runs[i]));
    return quickest;
}

static void drop_longer_than(Point *point, double limit_ns) {
    JobResult *result = &point->result;
    size_t kept = 0;
    for (size_t i = 0; i < result->run_count; i++) {
        if (span_ns(&result->runs[i]) > limit_ns) {
            run_free(&result->runs[i]);
            continue;
        }
        result->runs[kept] = result->runs[i];
        point->samples[kept++] = point->samples[i];
    }
    point->interrupted += result->run_count - kept;
    result->run_count = kept;
}

static double shortest_telling_ns(const Probe *probe, const Point *point) {
    if (probe->reducer.kind != REDUCER_RATIO || probe->reducer.of != TERM_OPERATIONS)
        return 0;
    return point_fact(point, "footprint") > STREAM_BYTES ? SHORTEST_STREAM_NS : SHORTEST_RATE_NS;
}

static bool warms_every_repeat(const Probe *probe) {
    const StepPlan *step = probe->steps;
    while (step->fixed.once)
        step++;
    return step->fixed.timer == TIMER_NONE;
}

static void judge_sliced(const Contention *contention, const Action *action, Point *point) {
    double quickest = quickest_ns(point), room = room_ns(contention);
    if (!(quickest <= room))
        point->disturbed = "no repeat fitted between another process's time slices";
    else if (quickest < FASTER_SHAPE * shortest_telling_ns(action->probe, point))
        point->disturbed =
            "a launch that fits between another process's time slices is too short to time";
    else if (action->probe->reducer.kind == REDUCER_STEPS && !warms_every_repeat(action->probe))
        point->disturbed = "another process emptied the caches between repeats";
    else
        drop_longer_than(point, fmin(room, quickest + series_quantile(contention->gaps, 0) / 2));
}

static void judge_crowded(const Contention *contention, const Action *action, Point *point) {
    (void)contention, (void)action;
    point->disturbed = "another process was on the same SMs and memory, under MPS";
}

static void judge(const Contention *contention, Observation *observation,
                  void (*judge_point)(const Contention *, const Action *, Point *)) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (quantity_suffers_from_contention(observation->action.quantity) &&
            point_is_sound(&observation->points[i]) && !observation->points[i].disturbed)
            judge_point(contention, &observation->action, &observation->points[i]);
}

/* A quiet look clears what came before it, unless a neighbour was seen earlier: one that comes and
 * goes could be away just then. */
void contention_observe(Contention *contention, Observation *const observations[], size_t count) {
    Observation *latest = observations[count - 1];
    if (observation_shows_slices(latest)) {
        contention->sliced = true;
        learn_slices(contention, &latest->points[0].result);
    }
    contention->slowed = contention->slowed || observation_shows_slowdown(latest);
    if (observed_other_mps_clients(latest)) {
        contention->has_other_mps_clients = true;
        judge(contention, latest, judge_crowded);
    }
    while (contention->slowed && contention->slowdown_judged < count)
        judge(contention, observations[contention->slowdown_judged++], judge_crowded);
    while (contention->sliced && contention->slices_judged < count)
        judge(contention, observations[contention->slices_judged++], judge_sliced);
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

double contention_work_factor(const Contention *contention, const Observation *observation) {
    const Probe *probe = observation->action.probe;
    double wanted = FILL * room_ns(contention), quickest = NAN;
    bool disturbed = false;
    for (const Point *point = observation->points;
         point < observation->points + observation->point_count; point++) {
        if (point_is_sound(point) && !point->control && !(quickest_ns(point) >= quickest)) {
            quickest = quickest_ns(point);
            disturbed = point->disturbed != NULL;
        }
    }
    if (!disturbed || contention->slowed || observed_other_mps_clients(observation) ||
        probe->reducer.kind != REDUCER_RATIO || !probe->work_parameter ||
        observation->action.swept == probe->work_parameter ||
        !(wanted > shortest_telling_ns(probe, observation->points)))
        return NAN;
    double gap = series_median(contention->gaps), period = series_median(contention->slices) + gap;
    return wanted / (quickest - gap * floor(quickest / period));
}
