/* For each repeat, the worker's time less the kernel's is the overhead of the launch. An honest
 * kernel has the same overhead at any amount of work, so a change in it is the kernel's error.
 * Cycles are compared with the worker's own count of cycles, and so need no clock frequency. */
#include "agent/analysis/worker_timer.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/common/stats.h"

/* The overhead of a launch varies by about this much. */
static const double NOISE_NS = 1500, NOISE_CYCLES = 3000;
/* The worker sees only the slowest block. The median block may be this much faster than that if the
 * code shows that each block reports its timer, as SMs lie at different distances from L2. */
static const double MAX_SPREAD_OF_BLOCKS = 0.1;

typedef struct {
    double by_worker, overhead; /* medians over the repeats; NaN if either timer is missing */
} Times;

static Times times_of(const Point *point, Term term) {
    Series totals = {0}, overheads = {0};
    for (size_t i = 0; point && i < point->result.run_count; i++) {
        const Sample *sample = &point->samples[i];
        double by_worker =
            term == TERM_CYCLES ? (double)point->result.runs[i].worker_cycles : sample->event_ns;
        double by_kernel = term == TERM_CYCLES ? sample->most_cycles : sample->kernel_ns;
        if (by_worker > 0 && !isnan(by_kernel)) {
            series_add(&totals, by_worker);
            series_add(&overheads, by_worker - by_kernel);
        }
    }
    Times times = {series_median(totals), series_median(overheads)};
    series_free(&totals);
    series_free(&overheads);
    return times;
}

/* How the worker's time and the overhead grow from the control, or from nothing if there is none.
 */
static Times growth_of(const CodeCheck *check, Term term) {
    Times full = times_of(check->point, term);
    if (!check->control)
        return full;
    Times half = times_of(check->control, term);
    return (Times){full.by_worker - half.by_worker, full.overhead - half.overhead};
}

/* The time of an event or of the host's clock is the worker's own, and needs no check. */
static bool rests_on_kernel(const Probe *probe, Term term) {
    return reducer_uses(probe->reducer, term) &&
           (term == TERM_CYCLES || probe->timer == TIMER_KERNEL);
}

static bool check_term(const CodeCheck *check, Term term, Assurance *assurance, Flaw *flaw) {
    const char *unit = term == TERM_CYCLES ? "cycles" : "ns";
    double noise = term == TERM_CYCLES ? NOISE_CYCLES : NOISE_NS;
    Times growth = growth_of(check, term);
    if (isnan(growth.by_worker))
        return assurance_withhold(assurance, "this worker is too old to time the launch in cycles");
    double allowed = check->tolerance * growth.by_worker;
    /* A probe of format 1 may be too short to check closely, and is given the benefit of the doubt.
     */
    if (!check->probe->is_held_to_code)
        allowed += 2 * noise;
    if (fabs(growth.overhead) > fmax(allowed, noise))
        return FLAWED(flaw, FLAW_TIMING_MISMATCH,
                      "with more work, the kernel reports %.0f %s more, but by the worker's own "
                      "timer the launch took %.0f more, and they may differ by %.2g%%. Report "
                      "SondeTimer's reading unchanged, and time all the work that grows",
                      growth.by_worker - growth.overhead, unit, growth.by_worker,
                      100 * check->tolerance);
    if (allowed < noise)
        return FLAWED(
            flaw, FLAW_WORK_NOT_TIMED,
            "the launch is too short to check within %.2g%%; give it at least %.0f times the work",
            100 * check->tolerance, ceil(1.5 * noise / fmax(allowed, 1)));
    return true;
}

static double spread_of_blocks(const Point *point) {
    Series spreads = {0};
    for (size_t i = 0; i < point->result.run_count; i++)
        series_add(&spreads, 1 - point->samples[i].cycles / point->samples[i].most_cycles);
    double spread = series_median(spreads);
    series_free(&spreads);
    return spread;
}

/* The worker's timer shows that the launch took that long. Only the code shows that the time was
 * spent in the timed region, and not made up to cover some other delay. */
static void check_cycles_come_from_timer(const CodeCheck *check, Assurance *assurance) {
    const Point *point = check->point;
    if (!point->code.reports_timer || !point->launch.is_last_step)
        assurance_withhold(
            assurance, "sonde cannot see that the reported cycles are the timer's own. Let thread "
                       "0 of a block call SondeTimer's report after any store that depends on "
                       "data, and make the timed step the last");
    else if (spread_of_blocks(point) > MAX_SPREAD_OF_BLOCKS)
        assurance_withhold(
            assurance,
            "its blocks differ by more than %.0f%%, and the worker can time only the slowest",
            100 * MAX_SPREAD_OF_BLOCKS);
}

bool check_worker_timer(const CodeCheck *check, Assurance *assurance, Flaw *flaw) {
    const Probe *probe = check->probe;
    if (rests_on_kernel(probe, TERM_TIME) && !check_term(check, TERM_TIME, assurance, flaw))
        return false;
    if (!rests_on_kernel(probe, TERM_CYCLES))
        return true;
    if (!check_term(check, TERM_CYCLES, assurance, flaw))
        return false;
    if (reducer_uses(probe->reducer, TERM_OPERATIONS))
        check_cycles_come_from_timer(check, assurance);
    else if (spread_of_blocks(check->point) > check->tolerance)
        assurance_withhold(
            assurance,
            "its blocks count different cycles, and the worker can time only the slowest");
    return true;
}

bool worker_timer_confirms(const CodeCheck *check) {
    for (Term term = TERM_CYCLES; term <= TERM_TIME; term++) {
        Times growth = growth_of(check, term);
        if (rests_on_kernel(check->probe, term) &&
            above_or_unknown(fabs(growth.overhead), check->tolerance * growth.by_worker))
            return false;
    }
    return true;
}
