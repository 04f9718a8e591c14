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
    return look_reading(observation, SHARE_QUANTITY);
}

double observed_slowdown_pct(const Observation *observation) {
    return look_reading(observation, CROWD_QUANTITY);
}

bool observation_shows_slices(const Observation *observation) {
    return observed_share_pct(observation) < QUIET_SHARE_PCT;
}

bool observation_shows_crowd(const Observation *observation) {
    return observed_slowdown_pct(observation) >
           (observation->under_mps ? QUIET_SLOWDOWN_UNDER_MPS_PCT : QUIET_SLOWDOWN_PCT);
}

int64_t observed_mps_company(const Observation *observation) {
    int64_t clients = 1;
    for (size_t i = 0; i < observation->point_count; i++)
        if (observation->points[i].result.mps_clients > clients)
            clients = observation->points[i].result.mps_clients;
    return clients - 1;
}

/* Each record of a look is one stretch of our own time. */
static void learn_slices(Sharing *sharing, const JobResult *look) {
    for (const Run *run = look->runs; run < look->runs + look->run_count; run++) {
        for (size_t i = 1; i < run->record_count; i++) {
            const Record *before = &run->records[i - 1];
            series_add(&sharing->slices, (double)before->end_ns - (double)before->begin_ns);
            series_add(&sharing->gaps, (double)run->records[i].begin_ns - (double)before->end_ns);
        }
    }
}

/* A repeat shorter than most gaps seldom holds one, and nor does one under half a slice. So the
 * quickest of a few shows what clean is. NaN while the slices are unknown. */
static double room_ns(const Sharing *sharing) {
    double slice = series_median(sharing->slices);
    return fmax(fmin(slice, series_quantile(sharing->gaps, 0.25)), slice / 2);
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

static void judge_sliced(const Sharing *sharing, const Action *action, Point *point) {
    double quickest = quickest_ns(point), room = room_ns(sharing);
    if (!(quickest <= room))
        point->spoiled = "no repeat fitted between another process's time slices";
    else if (quickest < FASTER_SHAPE * shortest_telling_ns(action->probe, point))
        point->spoiled =
            "a launch that fits between another process's time slices is too short to time";
    else if (action->probe->reducer.kind == REDUCER_STEPS && !warms_every_repeat(action->probe))
        point->spoiled = "another process emptied the caches between repeats";
    else
        drop_longer_than(point, fmin(room, quickest + series_quantile(sharing->gaps, 0) / 2));
}

static void judge_crowded(const Sharing *sharing, const Action *action, Point *point) {
    (void)sharing, (void)action;
    point->spoiled = "another process was on the same SMs and memory, under MPS";
}

static void judge(const Sharing *sharing, Observation *observation,
                  void (*judge_point)(const Sharing *, const Action *, Point *)) {
    for (size_t i = 0; i < observation->point_count; i++)
        if (quantity_needs_quiet(observation->action.quantity) &&
            point_is_sound(&observation->points[i]) && !observation->points[i].spoiled)
            judge_point(sharing, &observation->action, &observation->points[i]);
}

/* A quiet look clears what came before it, unless a neighbour was seen earlier: one that comes and
 * goes could be away just then. */
void sharing_observe(Sharing *sharing, Observation *const observations[], size_t count) {
    Observation *latest = observations[count - 1];
    if (observation_shows_slices(latest)) {
        sharing->sliced = true;
        learn_slices(sharing, &latest->points[0].result);
    }
    sharing->crowded = sharing->crowded || observation_shows_crowd(latest);
    if (observed_mps_company(latest)) {
        sharing->has_mps_company = true;
        judge(sharing, latest, judge_crowded);
    }
    while (sharing->crowded && sharing->crowd_judged < count)
        judge(sharing, observations[sharing->crowd_judged++], judge_crowded);
    while (sharing->sliced && sharing->slices_judged < count)
        judge(sharing, observations[sharing->slices_judged++], judge_sliced);
    if (!isnan(observed_share_pct(latest)))
        sharing->slices_judged = count;
    if (!isnan(observed_slowdown_pct(latest)))
        sharing->crowd_judged = count;
}

void sharing_restart(Sharing *sharing) {
    series_free(&sharing->slices);
    series_free(&sharing->gaps);
    *sharing =
        (Sharing){.slices_judged = sharing->slices_judged, .crowd_judged = sharing->crowd_judged};
}

bool sharing_was_seen(const Sharing *sharing) {
    return sharing->sliced || sharing->crowded || sharing->has_mps_company;
}

double sharing_work_factor(const Sharing *sharing, const Observation *observation) {
    const Probe *probe = observation->action.probe;
    double wanted = FILL * room_ns(sharing), quickest = NAN;
    bool spoiled = false;
    for (const Point *point = observation->points;
         point < observation->points + observation->point_count; point++) {
        if (point_is_sound(point) && !point->control && !(quickest_ns(point) >= quickest)) {
            quickest = quickest_ns(point);
            spoiled = point->spoiled != NULL;
        }
    }
    if (!spoiled || sharing->crowded || observed_mps_company(observation) ||
        probe->reducer.kind != REDUCER_RATIO || !probe->work_parameter ||
        observation->action.swept == probe->work_parameter ||
        !(wanted > shortest_telling_ns(probe, observation->points)))
        return NAN;
    double gap = series_median(sharing->gaps), period = series_median(sharing->slices) + gap;
    return wanted / (quickest - gap * floor(quickest / period));
}
