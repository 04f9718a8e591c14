/* All of this is worked out again whenever it is asked for, since a run has few attempts. */
#include "agent/optimize/standing.h"

#include <math.h>

static const double NEAR_ROOF_PCT = 95;
/* A search is on a plateau if this many turns in a row have not gained this fraction. */
enum { PLATEAU_TURNS = 3 };
static const double LEAST_GAIN = 0.02;

/* The original is timed beside each attempt that has a rematch. That beside the winner counts. */
static double original_ns(const Optimization *run) {
    const Attempt *winner = run->end ? &run->attempts[run->winner] : NULL;
    const json_t *rematch = winner ? winner->rematch : NULL;
    double beside_winner = times_from_json(member(rematch, "original_times")).median;
    return beside_winner > 0 ? beside_winner : run->attempts[ORIGINAL_ATTEMPT].times.median;
}

double attempt_ns(const Optimization *run, const Attempt *attempt) {
    if (attempt->outcome != TRY_OK)
        return INFINITY;
    if (attempt->number == ORIGINAL_ATTEMPT)
        return original_ns(run);
    return attempt->rematch ? attempt->rematch_times.median : attempt->times.median;
}

const Attempt *best_attempt(const Optimization *run) {
    if (run->end != SEARCH_GOES_ON)
        return &run->attempts[run->winner];
    const Attempt *best = run->attempts;
    for (size_t i = 1; i < run->attempt_count; i++)
        if (attempt_ns(run, &run->attempts[i]) < attempt_ns(run, best))
            best = &run->attempts[i];
    return best;
}

const Attempt *exported_attempt(const Optimization *run) {
    const Attempt *best = best_attempt(run), *fastest = NULL;
    if (best->number != ORIGINAL_ATTEMPT || !optimization_module(run))
        return best;
    for (const Attempt *each = run->attempts + TUNED_ATTEMPT;
         each < run->attempts + run->attempt_count; each++)
        if (each->outcome == TRY_OK && (!run->end || each->rematch) &&
            (!fastest || attempt_ns(run, each) < attempt_ns(run, fastest)))
            fastest = each;
    return fastest;
}

static size_t line_of_attack(const Optimization *run, const Attempt *attempt) {
    while (attempt->based_on >= FIRST_REWRITE)
        attempt = &run->attempts[attempt->based_on];
    return attempt->number;
}

const Attempt *best_rewrite(const Optimization *run, const Attempt *other) {
    const Attempt *best = NULL;
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++) {
        const Attempt *attempt = &run->attempts[i];
        if (attempt->outcome != TRY_OK ||
            (other && line_of_attack(run, attempt) == line_of_attack(run, other)))
            continue;
        if (!best || attempt_ns(run, attempt) < attempt_ns(run, best))
            best = attempt;
    }
    return best;
}

/* As far as reads and writes are mixed, they go at the rate of a copy. */
static double dram_roof_of(const json_t *figures, double written_share) {
    double written = isnan(written_share) ? 0 : written_share;
    double mixed = 2 * fmin(written, 1 - written);
    double copy = number_in(figures, "dram_copy_bandwidth_gbps");
    double one_way = number_in(figures, written > 0.5 ? "dram_write_bandwidth_gbps"
                                                      : "dram_read_bandwidth_gbps");
    return 1e9 / (mixed / copy + (1 - mixed) / one_way);
}

/* Operations that were only counted include any that a better algorithm would not do. */
WorkFloor work_floor(const Optimization *run) {
    const json_t *work = member(run->start, "work"), *figures = member(run->start, "figures");
    WorkFloor floor = {.bytes = number_in(work, "bytes"),
                       .flops = number_in(work, "flops"),
                       .dram_roof = dram_roof_of(figures, number_in(work, "written_share")),
                       .fp32_roof = 1e12 * number_in(figures, "peak_fp32_tflops")};
    if (isnan(floor.dram_roof))
        floor.dram_roof = number_in(work, "quick_dram_bytes_per_s");
    if (isnan(floor.fp32_roof))
        floor.fp32_roof = number_in(work, "quick_fp32_flops_per_s");
    if (isnan(floor.flops) && run->attempt_count)
        floor.flops = number_in(run->attempts[ORIGINAL_ATTEMPT].event, "counted_flops");
    double dram_ns = 1e9 * floor.bytes / floor.dram_roof, arithmetic_ns = NAN;
    if (json_is_true(member(work, "needs_fp32")))
        arithmetic_ns = 1e9 * floor.flops / floor.fp32_roof;
    floor.ns = fmax(dram_ns, arithmetic_ns);
    floor.is_set_by_dram = floor.ns == dram_ns;
    floor.counts_arithmetic = !isnan(arithmetic_ns);
    if (!isfinite(floor.ns) || floor.ns <= 0)
        floor.ns = NAN;
    return floor;
}

double roof_share_pct(const Optimization *run, double ns) {
    return isfinite(ns) ? 100 * work_floor(run).ns / ns : (double)NAN;
}

size_t attempts_in_last_turn(const Optimization *run) {
    size_t count = 0;
    for (size_t i = FIRST_REWRITE; i < run->attempt_count; i++)
        count += run->attempts[i].turn == run->reply_count;
    return count;
}

/* A module does not count, so that the first kernels gain on each other even while they lose to it.
 */
static double best_ns_after(const Optimization *run, size_t turn) {
    double best = INFINITY;
    for (size_t i = optimization_module(run) ? TUNED_ATTEMPT : ORIGINAL_ATTEMPT;
         i < run->attempt_count; i++)
        if (run->attempts[i].turn <= turn)
            best = fmin(best, attempt_ns(run, &run->attempts[i]));
    return best;
}

static bool is_on_plateau(const Optimization *run) {
    size_t turns = run->reply_count;
    return turns >= run->replies_at_extension + PLATEAU_TURNS &&
           best_ns_after(run, turns) > (1 - LEAST_GAIN) * best_ns_after(run, turns - PLATEAU_TURNS);
}

static bool model_has_finished(const Optimization *run) {
    if (run->reply_count == run->replies_at_extension)
        return false;
    const Turn *turn = &run->replies[run->reply_count - 1].turn;
    for (size_t i = 0; i < turn->call_count; i++)
        if (strings_equal(turn->calls[i].name, FINISH_TOOL))
            return true;
    return false;
}

SearchEnd reason_to_stop(const Optimization *run) {
    bool was_just_extended = run->reply_count && run->reply_count == run->replies_at_extension;
    if (roof_share_pct(run, best_ns_after(run, run->reply_count)) >= NEAR_ROOF_PCT &&
        !was_just_extended)
        return STOPPED_AT_ROOF;
    if (model_has_finished(run))
        return STOPPED_BY_MODEL;
    if (is_on_plateau(run))
        return STOPPED_ON_PLATEAU;
    if (run->reply_count >= run->budget.turns)
        return STOPPED_OUT_OF_TURNS;
    if (run->tokens >= run->budget.tokens)
        return STOPPED_OUT_OF_TOKENS;
    return run->elapsed_s >= run->budget.time_limit_s ? STOPPED_OUT_OF_TIME : SEARCH_GOES_ON;
}
