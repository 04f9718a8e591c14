#include "agent/profile/timing.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

enum { WARP = 32 };

static double product(const uint32_t extent[3]) {
    return (double)extent[0] * extent[1] * extent[2];
}

static void put_times(json_t *timing, json_t *times) {
    static const Binding marks[] = {{"median_ns", 0.5},
                                    {"min_ns", 0},
                                    {"max_ns", 1},
                                    {"lower_quartile_ns", 0.25},
                                    {"upper_quartile_ns", 0.75}};
    Series series = {0};
    for (size_t i = 0; i < json_array_size(times); i++)
        series_add(&series, json_number_value(json_array_get(times, i)));
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        put_number(timing, marks[i].name, round(series_quantile(series, marks[i].value)));
    put_number(timing, "spread_pct", round_significant(100 * series_spread(series), 2));
    put_number(timing, "repeats", (double)series.count);
    series_free(&series);
}

static void describe_rate(const char *declared, double rate, Roof roof, const char *unit,
                          Text *text) {
    if (isnan(rate))
        return;
    text_add(text, " The declared %s make %.9g %s", declared, round_significant(rate / 1e9, 4),
             unit);
    if (roof.source)
        text_add(text, ", %.3g%% of the measured roof of %.5g", 100 * rate / roof.value,
                 roof.value / 1e9);
    text_add(text, ".");
}

static void describe_declared(const Roofline *roofline, Text *text) {
    describe_rate("bytes", roofline->dram_bytes, roofline->memory, "GB/s", text);
    describe_rate("operations", roofline->flops, roofline->compute, "GFLOP/s", text);
    if (!isnan(roofline->intensity) && !isnan(roofline->ridge))
        text_add(text, " At %.9g FLOP a byte, with the ridge at %.3g, its roof is %s.",
                 round_significant(roofline->intensity, 3), roofline->ridge,
                 roofline->intensity < roofline->ridge ? "DRAM" : "FP32 arithmetic");
}

static void describe_timing(json_t *timing, const Roofline *roofline, Text *text) {
    text_add(text, "It takes %s, the median of %.0f launches from %s to %s (spread %g%%).",
             time_of(number_in(timing, "median_ns")).text, number_in(timing, "repeats"),
             time_of(number_in(timing, "min_ns")).text, time_of(number_in(timing, "max_ns")).text,
             round_significant(number_in(timing, "spread_pct"), 2));
    text_add(text, " A thread has %.0f registers", number_in(timing, "registers"));
    if (number_in(timing, "spill_bytes") > 0)
        text_add(text, ", and its code spills and reloads %.0f bytes",
                 number_in(timing, "spill_bytes"));
    else if (number_in(timing, "spill_bytes") == 0)
        text_add(text, " and no spills");
    if (number_in(timing, "local_bytes") > 0)
        text_add(text, "; it keeps %.0f bytes in local memory", number_in(timing, "local_bytes"));
    text_add(text, ".");
    if (!isnan(number_in(timing, "theoretical_occupancy_pct")))
        text_add(text, " An SM holds %.0f of its blocks: a theoretical occupancy of %.3g%%.",
                 number_in(timing, "blocks_per_sm"),
                 number_in(timing, "theoretical_occupancy_pct"));
    if (roofline->precision)
        describe_declared(roofline, text);
    if (roofline->share_pct > 102)
        text_add(text, " That is over the roof: less work is done than was declared, or it is "
                       "done in the caches or on tensor cores.");
}

json_t *timing_of(const Build *build, const Setup *setup, json_t *account, json_t *claims,
                  const Ceilings *ceilings) {
    static const char *const copied[] = {"registers", "local_bytes", "static_shared_bytes",
                                         "blocks_per_sm"};
    json_t *timing = json_pack("{so so}", "kernel", make_string(build->name), "file",
                               make_string(build->sources.unit->path));
    put_number(timing, "blocks", product(setup->grid));
    put_number(timing, "threads_per_block", product(setup->block));
    put_number(timing, "dynamic_shared_bytes", setup->shared_bytes);
    put_times(timing, json_object_get(account, "times_ns"));
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        put_number(timing, copied[i], number_in(account, copied[i]));
    put_number(timing, "spill_bytes", build->spill_bytes);
    double threads =
        number_in(account, "blocks_per_sm") * WARP * ceil(product(setup->block) / WARP);
    put_number(timing, "theoretical_occupancy_pct",
               round_significant(100 * threads / number_in(claims, "max_threads_per_sm"), 4));
    Roofline roofline =
        roofline_declared(setup->bytes, setup->flops, number_in(timing, "median_ns"), ceilings);
    json_object_set_new(timing, "roofline", roofline_to_json(&roofline));
    Text summary = {0};
    describe_timing(timing, &roofline, &summary);
    put_string(timing, "summary", summary.data);
    text_free(&summary);
    return timing;
}

void timing_compare(json_t *timing, double profiled_ns) {
    /* Events add a few microseconds that ncu does not count. */
    static const double SHARE = 0.1, EVENTS_NS = 5000;
    double timed_ns = number_in(timing, "median_ns");
    if (!(fabs(profiled_ns - timed_ns) > SHARE * timed_ns + EVENTS_NS))
        return;
    json_object_set_new(
        timing, "summary",
        json_sprintf("%s Under ncu it took %s, and the findings rest on that; blocks may have "
                     "landed on other SMs there, or the clock differed.",
                     string_in(timing, "summary"), time_of(profiled_ns).text));
}

bool study_of_timing(KernelGroups *study, const Ruleset *ruleset, json_t *timing, json_t *claims,
                     Error *error) {
    double sms = number_in(claims, "multiprocessor_count"), blocks = number_in(timing, "blocks");
    const Binding known[] = {
        {DURATION_METRIC, number_in(timing, "median_ns")},
        {"launch__grid_size", blocks},
        {"launch__block_size", number_in(timing, "threads_per_block")},
        {"launch__registers_per_thread", number_in(timing, "registers")},
        {"launch__sm_count", sms},
        {"launch__waves_per_multiprocessor", blocks / sms / number_in(timing, "blocks_per_sm")},
        {"sm__maximum_warps_per_active_cycle_pct", number_in(timing, "theoretical_occupancy_pct")},
    };
    LaunchPages launch = {0};
    Text *page = &launch.pages[PAGE_RAW];
    text_add(page, "ID,0\nFunction Name,\"%s\"\n", string_in(timing, "kernel"));
    for (size_t i = 0; i < COUNT_OF(known); i++)
        text_add(page, "%s%s,%.2f\n", known[i].name, i ? "" : " [ns]", known[i].value);
    bool ok = study_of_pages(study, ruleset, &launch, 1, error);
    text_free(page);
    return ok;
}

static void describe_mismatch(json_t *buffer, Text *text) {
    json_t *first = json_object_get(buffer, "first");
    text_add(text, " In argument %.0f, %.0f of %.0f values differ", number_in(buffer, "argument"),
             number_in(buffer, "differing"), number_in(buffer, "count"));
    if (number_in(buffer, "rtol") > 0 || number_in(buffer, "atol") > 0)
        text_add(text, " by more than %.3g + %.3g of their size", number_in(buffer, "atol"),
                 number_in(buffer, "rtol"));
    text_add(text, "; the first is [%.0f], which was %s and is now %s.", number_in(first, "index"),
             string_in(first, "old"), string_in(first, "new"));
    if (number_in(buffer, "nans") > 0)
        text_add(text, " %.0f are NaN on one side or both, and NaN never passes.",
                 number_in(buffer, "nans"));
}

/* True if the outputs match. */
static bool describe_outputs(json_t *buffers, Text *text) {
    double written = 0, differing = 0, largest = 0, typical = 0, atol = 0, rtol = 0;
    for (size_t i = 0; i < json_array_size(buffers); i++) {
        written += number_in(json_array_get(buffers, i), "written");
        differing += number_in(json_array_get(buffers, i), "differing");
        typical = fmax(typical, number_in(json_array_get(buffers, i), "typical"));
        atol = fmax(atol, number_in(json_array_get(buffers, i), "atol"));
        rtol = fmax(rtol, number_in(json_array_get(buffers, i), "rtol"));
        largest = fmax(largest, number_in(json_array_get(buffers, i), "largest_gap"));
    }
    if (differing > 0)
        text_add(text, "The new kernel's answer is WRONG.");
    else if (typical > 0)
        text_add(text,
                 "The answers match: the old kernel wrote %.0f values, and the largest gap is "
                 "%.3g, where %.3g + %.3g of a value is allowed.",
                 written, largest, atol, rtol);
    else
        text_add(text, "Nothing is proved: the old kernel %s.",
                 written > 0 ? "writes only zeros and infinities"
                             : "changes no buffer that is compared");
    for (size_t i = 0; i < json_array_size(buffers); i++)
        if (number_in(json_array_get(buffers, i), "differing") > 0)
            describe_mismatch(json_array_get(buffers, i), text);
    return typical > 0 && differing == 0;
}

json_t *weigh_change(const KernelTrial *trial, json_t *buffers, json_t *old_timing,
                     json_t *new_timing) {
    json_t *compared = json_array();
    for (size_t i = 0; i < json_array_size(buffers); i++) {
        json_t *buffer = json_array_get(buffers, i);
        put_number(buffer, "argument", (double)argument_holding(&trial->contenders[1], i));
        if (json_is_object(buffer))
            json_array_append(compared, buffer);
    }
    Text summary = {0};
    bool is_right = describe_outputs(compared, &summary);
    double before = number_in(old_timing, "median_ns"), after = number_in(new_timing, "median_ns");
    bool is_clear =
        number_in(new_timing, "upper_quartile_ns") < number_in(old_timing, "lower_quartile_ns") ||
        number_in(old_timing, "upper_quartile_ns") < number_in(new_timing, "lower_quartile_ns");
    text_add(&summary, " The time goes from %s (spread %g%%) to %s (spread %g%%)",
             time_of(before).text, round_significant(number_in(old_timing, "spread_pct"), 2),
             time_of(after).text, round_significant(number_in(new_timing, "spread_pct"), 2));
    if (is_clear)
        text_add(&summary, ": %.3g times as %s.", fmax(before / after, after / before),
                 after < before ? "fast" : "slow");
    else
        text_add(&summary, ", which is within the spread.");
    json_t *change =
        json_pack("{sb so sb ss so sO sn}", "correct", is_right, "speedup",
                  make_number(round_significant(before / after, 4)), "beyond_spread", is_clear,
                  "summary", summary.data, "buffers", compared, "timing", old_timing, "diff");
    text_free(&summary);
    return change;
}
