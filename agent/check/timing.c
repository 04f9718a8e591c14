/* Reduces the worker's timed launches to a median and quartiles, and works out the theoretical
 * occupancy from the number of blocks that the driver says an SM can hold. */
#include "agent/check/timing.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "runtime/base/memory.h"

enum { WARP_THREADS = 32 };
/* ncu's duration differs from the timed one if it is off by more than this fraction, plus the few
 * microseconds that CUDA events add and that ncu does not count. */
static const double DIFFERENT_FRACTION = 0.1, EVENT_OVERHEAD_NS = 5000;
/* A measured ceiling has some error, so a kernel is called too fast only above this. */
static const double ABOVE_CEILING_PCT = 102;

static double product(const uint32_t extent[3]) {
    return (double)extent[0] * extent[1] * extent[2];
}

static void take_times(Timing *timing, const KernelMeasurement *measurement) {
    Series times = {0};
    for (size_t i = 0; i < measurement->time_count; i++) {
        timing->times_ns[i] = measurement->times_ns[i];
        series_add(&times, measurement->times_ns[i]);
    }
    timing->min_ns = round(series_quantile(times, 0));
    timing->lower_quartile_ns = round(series_quantile(times, 0.25));
    timing->median_ns = round(series_quantile(times, 0.5));
    timing->upper_quartile_ns = round(series_quantile(times, 0.75));
    timing->max_ns = round(series_quantile(times, 1));
    timing->spread_pct = round_significant(100 * series_spread(times), 2);
    timing->repeats = times.count;
    series_free(&times);
}

Timing timing_of(const Candidate *candidate, const KernelMeasurement *measurement,
                 GpuCapacity gpu) {
    const LaunchConfig *config = &candidate->config;
    const StepConfig *step = &config->steps[0];
    Timing timing = {.steps = config->step_count,
                     .kernel = copy_string(candidate->build.name),
                     .file = copy_string(candidate->build.sources.unit->path),
                     .blocks = product(step->grid),
                     .threads_per_block = product(step->block),
                     .dynamic_shared_bytes = step->shared_bytes,
                     .registers = measurement->registers,
                     .local_bytes = measurement->local_bytes,
                     .spill_bytes = candidate->build.kernels[0].spill_bytes,
                     .static_shared_bytes = measurement->static_shared_bytes,
                     .blocks_per_sm = measurement->blocks_per_sm,
                     .sms = gpu.sms,
                     .declared_bytes = config->bytes,
                     .declared_flops = config->flops,
                     .profiled_ns = NAN};
    take_times(&timing, measurement);
    /* A partly filled warp takes as much room on the SM as a full one. */
    double warps_per_block = ceil(timing.threads_per_block / WARP_THREADS);
    double threads_per_sm = timing.blocks_per_sm * WARP_THREADS * warps_per_block;
    timing.theoretical_occupancy_pct =
        round_significant(100 * threads_per_sm / gpu.max_threads_per_sm, 4);
    Ceilings none = no_ceilings();
    timing_set_ceilings(&timing, &none);
    return timing;
}

Timing timing_of_baseline(const char *name, const char *file,
                          const KernelMeasurement *measurement) {
    Timing timing = {.kernel = copy_string(name), .file = copy_string(file), .steps = 1};
    double *unknown[] = {&timing.blocks,
                         &timing.threads_per_block,
                         &timing.dynamic_shared_bytes,
                         &timing.registers,
                         &timing.local_bytes,
                         &timing.spill_bytes,
                         &timing.static_shared_bytes,
                         &timing.blocks_per_sm,
                         &timing.theoretical_occupancy_pct,
                         &timing.sms,
                         &timing.declared_bytes,
                         &timing.declared_flops,
                         &timing.profiled_ns};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        *unknown[i] = NAN;
    take_times(&timing, measurement);
    Ceilings none = no_ceilings();
    timing_set_ceilings(&timing, &none);
    return timing;
}

double median_ns_of(const KernelMeasurement *measurement) {
    Timing timing = {.median_ns = NAN};
    if (measurement->time_count)
        take_times(&timing, measurement);
    return timing.median_ns;
}

void timing_set_ceilings(Timing *timing, const Ceilings *ceilings) {
    timing->roofline = roofline_declared(timing->declared_bytes, timing->declared_flops,
                                         timing->median_ns, ceilings);
}

static void describe_resources(const Timing *timing, Text *text) {
    if (isnan(timing->registers))
        return;
    text_add(text, " A thread uses %.0f registers", timing->registers);
    if (timing->spill_bytes > 0)
        text_add(text, ", and its code spills and reloads %.0f bytes", timing->spill_bytes);
    else if (timing->spill_bytes == 0)
        text_add(text, ", with no spills");
    if (timing->local_bytes > 0)
        text_add(text, "; it keeps %.0f bytes in local memory", timing->local_bytes);
    text_add(text, ".");
    if (!isnan(timing->theoretical_occupancy_pct))
        text_add(text, " An SM can hold %.0f blocks, for a theoretical occupancy of %.3g%%.",
                 timing->blocks_per_sm, timing->theoretical_occupancy_pct);
}

static void describe_rate(const char *work, double rate, Ceiling ceiling, const char *unit,
                          Text *text) {
    if (isnan(rate))
        return;
    text_join(text, " ", "The declared %s give %.9g %s", work, round_significant(rate / 1e9, 4),
              unit);
    if (ceiling.source != CEILING_UNKNOWN)
        text_add(text, ", which is %.3g%% of the measured ceiling of %.5g %s",
                 100 * rate / ceiling.value, ceiling.value / 1e9, unit);
    text_add(text, ".");
}

static void describe_declared_work(const Roofline *roofline, Text *text) {
    describe_rate("bytes", roofline->dram_bytes, roofline->memory, "GB/s", text);
    describe_rate("operations", roofline->flops, roofline->compute, "GFLOP/s", text);
    if (roofline->bound != BOUND_UNKNOWN)
        text_join(text, " ",
                  "The kernel does %.9g FLOP/byte and the ceilings meet at %.3g, so the %s ceiling "
                  "applies.",
                  round_significant(roofline->intensity, 3), roofline->ridge,
                  roofline->bound == BOUND_BY_MEMORY ? "DRAM" : "arithmetic");
    if (roofline->reached_pct > ABOVE_CEILING_PCT)
        text_join(text, " ",
                  "That is above the ceiling: the kernel does less work than was declared, "
                  "or does it in the caches or on tensor cores.");
}

char *timing_summary_of_declared_work(const Timing *timing) {
    Text text = {0};
    describe_declared_work(&timing->roofline, &text);
    return text_take(&text);
}

char *timing_summary(const Timing *timing) {
    Text text = {0};
    text_add(&text,
             "The %s %s, the median of %zu launches from %s to %s (interquartile range "
             "%g%%).",
             timing->steps > 1 ? "steps together take" : "kernel takes",
             time_of(timing->median_ns).text, timing->repeats, time_of(timing->min_ns).text,
             time_of(timing->max_ns).text, timing->spread_pct);
    if (timing->steps == 1)
        describe_resources(timing, &text);
    if (timing->roofline.precision)
        describe_declared_work(&timing->roofline, &text);
    double allowed_ns = DIFFERENT_FRACTION * timing->median_ns + EVENT_OVERHEAD_NS;
    if (fabs(timing->profiled_ns - timing->median_ns) > allowed_ns)
        text_add(&text,
                 " With the counters on, it took %s, and the findings describe that launch. Its "
                 "blocks may "
                 "have run on other SMs there, or the clock may have differed.",
                 time_of(timing->profiled_ns).text);
    return text_take(&text);
}

bool kernel_groups_of_timing(KernelGroups *kernels, const Timing *timing, Error *error) {
    double waves = timing->blocks / timing->sms / timing->blocks_per_sm;
    const KnownMetric values[] = {
        {DURATION_METRIC, "ns", timing->median_ns},
        {"launch__grid_size", "", timing->blocks},
        {"launch__block_size", "", timing->threads_per_block},
        {"launch__registers_per_thread", "", timing->registers},
        {"launch__sm_count", "", timing->sms},
        {"launch__waves_per_multiprocessor", "", waves},
        {"sm__maximum_warps_per_active_cycle_pct", "", timing->theoretical_occupancy_pct},
    };
    return kernel_groups_of_values(kernels, timing->kernel, values, COUNT_OF(values), error);
}

json_t *timing_times_to_json(const Timing *timing) {
    json_t *times = json_array();
    for (size_t i = 0; i < timing->repeats; i++)
        json_array_append_new(times, make_number(timing->times_ns[i]));
    return times;
}

json_t *timing_to_json(const Timing *timing) {
    json_t *json = json_object();
    put_string(json, "kernel", timing->kernel);
    put_string(json, "file", timing->file);
    put_number(json, "steps", (double)timing->steps);
    put_number(json, "blocks", timing->blocks);
    put_number(json, "threads_per_block", timing->threads_per_block);
    put_number(json, "dynamic_shared_bytes", timing->dynamic_shared_bytes);
    put_number(json, "median_ns", timing->median_ns);
    put_number(json, "min_ns", timing->min_ns);
    put_number(json, "max_ns", timing->max_ns);
    put_number(json, "lower_quartile_ns", timing->lower_quartile_ns);
    put_number(json, "upper_quartile_ns", timing->upper_quartile_ns);
    put_number(json, "spread_pct", timing->spread_pct);
    put_number(json, "repeats", (double)timing->repeats);
    put_number(json, "registers", timing->registers);
    put_number(json, "local_bytes", timing->local_bytes);
    put_number(json, "static_shared_bytes", timing->static_shared_bytes);
    put_number(json, "blocks_per_sm", timing->blocks_per_sm);
    put_number(json, "spill_bytes", timing->spill_bytes);
    put_number(json, "theoretical_occupancy_pct", timing->theoretical_occupancy_pct);
    json_object_set_new(json, "roofline", roofline_to_json(&timing->roofline));
    char *summary = timing_summary(timing);
    put_string(json, "summary", summary);
    free(summary);
    return json;
}

void timing_free(Timing *timing) {
    free(timing->kernel);
    free(timing->file);
}

GpuCapacity gpu_capacity(const Worker *worker) {
    const json_t *reported = member(worker_description(worker), "claims");
    return (GpuCapacity){.sms = number_in(reported, "multiprocessor_count"),
                         .max_threads_per_sm = number_in(reported, "max_threads_per_sm")};
}
