/* The simulated GPU's hardware counters, which the stand-ins for ncu and for CUPTI both read. They
 * are worked out from a launch's declared workload and its duration. An entry in the profile's
 * "counters" adds further metrics, or replaces these. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "test/sim/sim.h"

#define PEAK ".avg.pct_of_peak_sustained_elapsed"

/* The latest timed launch. Its workload is copied, since the original lives only for the launch. */
static struct {
    Workload work;
    Launch launch;
    double ns;
} latest;

static void put(json_t *counters, const char *metric, double value, const char *unit) {
    json_object_set_new(counters, metric, json_pack("[fs]", value, unit));
}

/* Gives the amount for a workload of this kind, and 0 for any other. */
static double only_for(const Workload *work, const char *kind, double amount) {
    return strcmp(work->kind, kind) == 0 ? amount : 0;
}

/* Blackwell renamed these metrics. */
static void put_dram(json_t *counters, const char *direction, double bytes, double seconds) {
    const char *prefix = profile()->architecture >= 100 ? "dram__bytes_op" : "dram__bytes";
    char metric[128];
    snprintf(metric, sizeof metric, "%s_%s.sum", prefix, direction);
    put(counters, metric, bytes, "byte");
    snprintf(metric, sizeof metric, "%s_%s.sum.per_second", prefix, direction);
    put(counters, metric, bytes / seconds, "byte/s");
}

static void put_memory(json_t *counters, const Workload *work, double seconds) {
    const Profile *gpu = profile();
    double operations = (double)work->operations, hops = operations * (double)work->record_count;
    double copied = only_for(work, "copy", operations / 2);
    double read = only_for(work, "read", operations) + copied;
    double written = only_for(work, "write", operations) + copied;
    if ((double)work->footprint > gpu->l2_bytes)
        read += only_for(work, "chase_global", 32 * hops);
    put_dram(counters, "read", read, seconds);
    put_dram(counters, "write", written, seconds);
    double of_peak = (read + written) / seconds / (gpu->memory_clock_mhz * 1e6 * gpu->bus_bits / 4);
    put(counters, "gpu__compute_memory_throughput" PEAK, 100 * of_peak, "%");
    put(counters, "lts__throughput" PEAK, 50 * of_peak, "%");
    put(counters, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit.sum",
        only_for(work, "chase_l1", hops), "sector");
    put(counters, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
        hops * ((double)work->ways - 1), "");
    put(counters, "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
        only_for(work, "shared_read", operations / 128), "");
}

static void put_arithmetic(json_t *counters, const Workload *work, double seconds) {
    const Profile *gpu = profile();
    double fmas = only_for(work, "fma", (double)work->operations / 2);
    double lane_hz = 1e6 * gpu->sms * gpu->fp32_lanes * gpu->clock_mhz;
    put(counters, "sm__throughput" PEAK, 100 * fmas / seconds / lane_hz, "%");
    put(counters,
        gpu->architecture >= 100 ? "sm__pipe_tensor_subpipe_hmma_cycles_active" PEAK
                                 : "sm__pipe_tensor_op_hmma_cycles_active" PEAK,
        only_for(work, "pipe", 60), "%");
    put(counters, "smsp__thread_inst_executed_per_inst_executed.ratio", 32, "");
    put(counters, "smsp__inst_executed_pipe_fma.sum", fmas / 32, "inst");
}

/* These are not counters. ncu adds them by itself, so CUPTI does not have them. */
static void put_attributes(json_t *counters) {
    const Profile *gpu = profile();
    put(counters, "device__attribute_max_gpu_frequency_khz", 1e3 * gpu->rated_clock_mhz, "");
    put(counters, "device__attribute_max_mem_frequency_khz", 1e3 * gpu->rated_memory_clock_mhz, "");
    put(counters, "device__attribute_fb_bus_width", gpu->bus_bits, "");
    put(counters, "device__attribute_total_memory", gpu->memory_bytes, "");
    put(counters, "device__attribute_l2_cache_size", gpu->l2_bytes, "");
}

static void put_scripted(json_t *counters, const Launch *launch) {
    json_t *entry = profile_entry("counters", launch), *each;
    const char *metric;
    json_object_foreach(json_object_get(entry, "per_operation"), metric, each) {
        double fixed = json_number_or(json_object_get(entry, "fixed"), metric, 0);
        put(counters, metric, fixed + json_number_value(each) * (double)launch->work->operations,
            "");
    }
}

static json_t *counters_of(const Launch *launch, double ns) {
    json_t *counters = json_object();
    put(counters, "gpu__time_duration.sum", ns, "ns");
    put_memory(counters, launch->work, ns / 1e9);
    put_arithmetic(counters, launch->work, ns / 1e9);
    put_scripted(counters, launch);
    return counters;
}

void counters_note(const Launch *launch, double ns) {
    latest.work = *launch->work;
    latest.launch = *launch;
    latest.launch.work = &latest.work;
    latest.ns = ns;
}

json_t *counters_take(void) {
    json_t *counters = latest.launch.work ? counters_of(&latest.launch, latest.ns) : NULL;
    latest.launch.work = NULL;
    return counters;
}

bool counters_have(const char *metric) {
    json_t *usual = counters_of(&(Launch){.work = &(Workload){0}}, 1), *entry;
    bool found = json_object_get(usual, metric) != NULL;
    json_decref(usual);
    size_t index;
    json_array_foreach(json_object_get(profile()->json, "counters"), index, entry) {
        found = found || json_object_get(json_object_get(entry, "per_operation"), metric);
    }
    return found;
}

void counters_report(void) {
    const char *path = getenv("SIM_COUNTERS");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file)
        return;
    json_t *counters = counters_take();
    put_attributes(counters);
    json_dumpf(counters, file, 0);
    fputs("\n", file);
    json_decref(counters);
    fclose(file);
}
