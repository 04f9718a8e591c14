/* Everything here is worked out from the tuning alone, so a replay gives the same. */
#include "agent/tune/ranking.h"

#include <math.h>

#include "runtime/base/memory.h"

/* An untuned kernel outside the space wins if it takes less than this share of the best time. */
static const double CLEARLY_FASTER = 0.99;

static const Series *freshest_times(const Try *attempt) {
    return attempt->rematch ? attempt->rematch : attempt->times;
}

double try_time(const Tuning *tuning, const Try *attempt, size_t which_case) {
    return tuning_score(tuning, attempt->outcome == TRY_OK ? freshest_times(attempt) : NULL,
                        which_case);
}

size_t try_launches(const Try *attempt) {
    return attempt->outcome == TRY_OK ? freshest_times(attempt)[0].count : 0;
}

size_t tuning_count(const Tuning *tuning, TryOutcome outcome) {
    size_t count = 0;
    for (size_t i = 0; i < tuning->try_count; i++)
        count += tuning->tries[i].is_searched && tuning->tries[i].outcome == outcome;
    return count;
}

Values tuning_case_sizes(const Tuning *tuning, size_t which_case) {
    Values sizes = {0};
    values_merge(&sizes, &tuning->cases.items[0]);
    values_merge(&sizes, &tuning->cases.items[which_case]);
    return sizes;
}

static const Try *fastest(const Tuning *tuning, size_t which_case, bool only_finalists) {
    const Try *best = NULL;
    double best_ns = INFINITY;
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count;
         attempt++) {
        if (!attempt->is_searched || (only_finalists && !(attempt->rematch && attempt->check)))
            continue;
        double time_ns = try_time(tuning, attempt, which_case);
        if (time_ns < best_ns) {
            best = attempt;
            best_ns = time_ns;
        }
    }
    return best;
}

const Try *tuning_best(const Tuning *tuning, size_t which_case) {
    if (tuning->status == TUNING_NO_WINNER)
        return NULL;
    const Try *finalist = fastest(tuning, which_case, true), *baseline = tuning_baseline(tuning);
    if (finalist && baseline && baseline->is_allowed && baseline->rematch && baseline->check &&
        try_time(tuning, baseline, which_case) <
            CLEARLY_FASTER * try_time(tuning, finalist, which_case))
        return baseline;
    return finalist ? finalist : fastest(tuning, which_case, false);
}

double tuning_speedup(const Tuning *tuning, const Try *attempt, size_t which_case) {
    const Try *baseline = tuning_baseline(tuning);
    if (!attempt || !baseline || attempt->outcome != TRY_OK || baseline->outcome != TRY_OK)
        return NAN;
    return round_significant(
        try_time(tuning, baseline, which_case) / try_time(tuning, attempt, which_case), 4);
}

bool tuning_gain_is_beyond_spread(const Tuning *tuning) {
    const Try *best = tuning_best(tuning, ALL_CASES), *baseline = tuning_baseline(tuning);
    if (!best || !baseline || baseline->outcome != TRY_OK || best->original == baseline->original)
        return false;
    Series new = freshest_times(best)[0], old = freshest_times(baseline)[0];
    return series_quantile(new, 0.75) < series_quantile(old, 0.25) ||
           series_quantile(old, 0.75) < series_quantile(new, 0.25);
}

static int by_time(const void *a, const void *b) {
    const RankedTry *first = a, *second = b;
    if (first->time_ns != second->time_ns)
        return first->time_ns < second->time_ns ? -1 : 1;
    return (first->attempt > second->attempt) - (first->attempt < second->attempt);
}

RankedTry *tuning_ranking(const Tuning *tuning, size_t which_case) {
    RankedTry *ranking = allocate(tuning->searched_count + 1, sizeof *ranking);
    const Try *best = tuning_best(tuning, which_case);
    size_t count = 0;
    if (best && best->is_searched)
        ranking[count++] = (RankedTry){best, try_time(tuning, best, which_case)};
    size_t first_other = count;
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count; attempt++)
        if (attempt->is_searched && attempt != best)
            ranking[count++] = (RankedTry){attempt, try_time(tuning, attempt, which_case)};
    qsort(ranking + first_other, count - first_other, sizeof *ranking, by_time);
    return ranking;
}

ValueEffect *tuning_effects(const Tuning *tuning, size_t parameter) {
    size_t count = tuning->parameters.items[parameter].value_count;
    ValueEffect *effects = allocate(count, sizeof *effects);
    for (size_t i = 0; i < count; i++)
        effects[i].best_ns = INFINITY;
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count;
         attempt++) {
        if (!attempt->is_searched)
            continue;
        ValueEffect *effect = &effects[attempt->configuration.choices[parameter]];
        effect->tries++;
        effect->best_ns = fmin(effect->best_ns, try_time(tuning, attempt, ALL_CASES));
    }
    return effects;
}

RoofShare tuning_roof_share(const Tuning *tuning) {
    const Try *best = tuning_best(tuning, ALL_CASES);
    const json_t *work = best ? member(best->check, "work") : NULL;
    const json_t *quick = best ? member(best->check, "roofs") : NULL;
    const json_t *from_run = member(tuning->start, "roofs");
    double seconds = best ? 1e-9 * try_time(tuning, best, 0) : (double)NAN;
    RoofShare share = {.bytes_are_stated = member(work, "bytes") != NULL,
                       .roofs_are_from_run = from_run != NULL,
                       .dram_roof = number_in(from_run ? from_run : quick, "dram_bytes_per_s"),
                       .fp32_roof = number_in(from_run ? from_run : quick, "fp32_flops_per_s"),
                       .flops = number_in(work, "flops") / seconds};
    share.bytes = number_in(work, share.bytes_are_stated ? "bytes" : "buffer_bytes") / seconds;
    share.dram_pct = round_significant(100 * share.bytes / share.dram_roof, 3);
    share.fp32_pct = round_significant(100 * share.flops / share.fp32_roof, 3);
    return share;
}
