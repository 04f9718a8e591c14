/* Applies the extra checks for a probe that a model wrote; check_run.h declares them. Nobody has
 * reviewed such a kernel, so the times in its records could be made up or could miss the work. Each
 * point is therefore run again at half the work. Taking the difference between the two launches
 * cancels their fixed costs, so the kernel's timers can be compared closely with the worker's. */
#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/common/stats.h"

/* Parameters are rounded, so the control may do more than half of the work, but not much more. */
static const double MIN_WORK_RATIO = 1.5;
/* A time that the worker measured must grow by at least this fraction of the growth in work. */
static const double MIN_PROPORTION = 0.75;
/* How far the growth of a kernel's own time may be from the launch's growth, as a factor. The range
 * for cycles allows for a light load that runs above the measured clock, and for the median SM
 * finishing before the last one. */
typedef struct {
    double low, high;
} Range;
static const Range NANOSECONDS_GROWTH = {0.8, 1.2}, CYCLES_GROWTH = {0.85, 1.15};
/* A reading may change by this fraction at half the work, however strict the tolerance is. */
static const double MIN_ALLOWED_CHANGE = 0.01;

/* A disturbance only ever slows a launch, so the fastest repeat is the least disturbed. */
static const Sample *fastest_sample(const Point *point) {
    const Sample *fastest = &point->samples[0];
    for (size_t run = 1; run < point->result.run_count; run++)
        if (point->samples[run].event_ns < fastest->event_ns)
            fastest = &point->samples[run];
    return fastest;
}

static bool grows_like_launch(const char *timer, double growth_ns, double launch_growth_ns,
                              Range allowed, Flaw *flaw) {
    if (growth_ns >= allowed.low * launch_growth_ns - TIMER_SLACK_NS &&
        growth_ns <= allowed.high * launch_growth_ns + TIMER_SLACK_NS)
        return true;
    return FLAWED(flaw, FLAW_TIMING_MISMATCH,
                  "from half the work to all of it, the launch grew by %.0f ns, but the time by "
                  "the kernel's %s grew by %.0f ns",
                  launch_growth_ns, timer, growth_ns);
}

static bool check_kernel_timers(Reducer reducer, const Sample *half, const Sample *full,
                                double clock_mhz, Flaw *flaw) {
    double launch_growth_ns = full->event_ns - half->event_ns;
    if (!grows_like_launch("own nanoseconds", full->kernel_ns - half->kernel_ns, launch_growth_ns,
                           NANOSECONDS_GROWTH, flaw))
        return false;
    /* A probe that measures the clock cannot have its cycles checked against the clock. */
    if (!reducer_uses(reducer, TERM_CYCLES) || reducer_dimension(reducer) == DIMENSION_FREQUENCY)
        return true;
    if (isnan(clock_mhz))
        return FLAWED(flaw, FLAW_MISSING_INPUT,
                      "the kernel's cycles cannot be checked until " CLOCK_QUANTITY
                      " is concluded");
    return grows_like_launch("cycles at the measured clock",
                             1e3 * (full->cycles - half->cycles) / clock_mhz, launch_growth_ns,
                             CYCLES_GROWTH, flaw);
}

static bool check_growth(const Probe *probe, const Point *control, const Point *point,
                         double clock_mhz, Flaw *flaw) {
    const Sample *half = fastest_sample(control), *full = fastest_sample(point);
    double work_ratio = point_fact(point, "operations") / point_fact(control, "operations");
    double launch_growth_ns = full->event_ns - half->event_ns;
    if (work_ratio < MIN_WORK_RATIO)
        return FLAWED(flaw, FLAW_NO_CONTROL,
                      "the timing cannot be checked, because halving the \"work_parameter\" does "
                      "not halve the workload's \"operations\"");
    /* worker_timer.c checks such a probe's own timers, and a slope's length, more closely. */
    bool has_own_timer = reducer_uses(probe->reducer, TERM_CYCLES) || probe->timer == TIMER_KERNEL;
    if (probe->is_held_to_code && has_own_timer)
        return true;
    if (launch_growth_ns < MIN_TIMED_NS)
        return FLAWED(flaw, FLAW_WORK_NOT_TIMED,
                      "%.2g times the work took only %.0f ns longer, so the loop was optimised "
                      "away or is too short to check; aim for a launch of 0.2 ms or more",
                      work_ratio, launch_growth_ns);
    if (has_own_timer)
        return check_kernel_timers(probe->reducer, half, full, clock_mhz, flaw);
    if (full->event_ns >= MIN_PROPORTION * work_ratio * half->event_ns)
        return true;
    return FLAWED(flaw, FLAW_WORK_NOT_TIMED,
                  "%.2g times the work took only %.2g times as long, so much of the launch is "
                  "spent on something other than the declared work",
                  work_ratio, full->event_ns / half->event_ns);
}

/* A ratio includes any fixed cost that is timed with the work. Such a cost shows itself, because
 * the ratio then changes when the work is halved. */
static bool check_fixed_cost(const Probe *probe, const Point *control, const Point *point,
                             double tolerance, Flaw *flaw) {
    double change = relative_gap(point_reading(probe, control), point_reading(probe, point));
    if (probe->reducer.kind != REDUCER_RATIO || change <= fmax(tolerance, MIN_ALLOWED_CHANGE))
        return true;
    return FLAWED(flaw, FLAW_FIXED_COST,
                  "the reading changes by %g%% at half the work, so the timed part includes a "
                  "fixed cost; give it more work, or use the reducer \"slope\"",
                  round_significant(100 * change, 2));
}

bool check_scaling(const Probe *probe, const Point *point, const Point *control,
                   ScalingLimits limits, Flaw *flaw) {
    /* A limit is read from the driver's refusal, and not from anything that the kernel writes. */
    if (probe->reducer.kind == REDUCER_LIMIT)
        return true;
    if (probe->reducer.kind == REDUCER_MAXIMUM)
        return FLAWED(flaw, FLAW_UNCHECKABLE_VALUE,
                      "a model's probe may not use the reducer \"maximum\", because a value that "
                      "the kernel writes itself cannot be checked");
    if (!control)
        return FLAWED(flaw, FLAW_NO_CONTROL,
                      "the timing cannot be checked at two work sizes; the probe needs a "
                      "\"work_parameter\" whose range allows half the value");
    if (!point_is_sound(point) || !point_is_sound(control)) {
        const char *cause = control->objection;
        return FLAWED(flaw, FLAW_NO_CONTROL, "the launch at half the work failed: %s",
                      cause ? cause : OUTCOME_NAMES[control->result.outcome]);
    }
    return check_growth(probe, control, point, limits.clock_mhz, flaw) &&
           check_fixed_cost(probe, control, point, limits.tolerance, flaw);
}
