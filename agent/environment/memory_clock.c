/* Finds clock_limited for the memory, and wrong reported values for its clock and bus width. Timing
 * cannot tell those two apart. It can only test their product, the theoretical DRAM bandwidth,
 * against the highest bandwidth that was measured. */
#include <math.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

/* A memory clock down to this fraction of its maximum is normal, because GeForce GPUs run CUDA
 * kernels a few percent below their highest memory clock. */
static const double LOWEST_NORMAL_CLOCK = 0.9;
/* Each SM can move at least this many bytes from DRAM in a cycle. With few usable SMs, this limits
 * the bandwidth before the memory does. */
static const double BYTES_PER_SM_CYCLE = 20;

static bool exceeds_theoretical(const Ledger *ledger, const Conclusion *bandwidth,
                                ClaimSource source) {
    return bandwidth &&
           bandwidth->verdict.value > dram_peak_gbps(ledger, source) * (1 + CLAIM_TOLERANCE);
}

static void compare_sources_with_bandwidth(CheckContext *context, const Conclusion *bandwidth) {
    for (ClaimSource source = 0; source < SOURCE_COUNT; source++) {
        if (!exceeds_theoretical(context->ledger, bandwidth, source))
            continue;
        double theoretical = round_significant(dram_peak_gbps(context->ledger, source), 5);
        record_mismatch(context,
                        (Mismatch){source, "bus width times memory clock", "GB/s",
                                   .reported = theoretical, .actual = bandwidth->verdict.value,
                                   .basis = &bandwidth->cited});
    }
}

static void compare_driver_with_nvml(CheckContext *context) {
    static const struct {
        const char *name, *unit;
    } factors[] = {{"memory_clock_rate_khz", "kHz"}, {"memory_bus_width_bits", "bits"}};
    for (size_t i = 0; i < COUNT_OF(factors); i++) {
        double by_driver = claimed_number(context->ledger, SOURCE_DRIVER, factors[i].name);
        double by_nvml = claimed_number(context->ledger, SOURCE_NVML, factors[i].name);
        if (relative_gap(by_driver, by_nvml) > 1 - LOWEST_NORMAL_CLOCK)
            record_mismatch(context, (Mismatch){SOURCE_DRIVER, factors[i].name, factors[i].unit,
                                                .reported = by_driver, .actual = by_nvml,
                                                .actual_is_from_nvml = true});
    }
}

/* Whether the bandwidth is lower than both the memory and the usable SMs should allow. */
static bool is_abnormally_low(const Ledger *ledger, const Conclusion *bandwidth) {
    double sm_limit_gbps = BYTES_PER_SM_CYCLE * values_get(&ledger->known, SM_QUANTITY) *
                           values_get(&ledger->known, CLOCK_QUANTITY) / 1e3;
    double theoretical = dram_peak_gbps(ledger, dram_peak_source(ledger));
    return bandwidth && theoretical > 0 &&
           bandwidth->verdict.value < USUAL_EFFICIENCY * fmin(theoretical, sm_limit_gbps);
}

/* A bandwidth that few SMs keep low, or that exceeds the theoretical one, shows nothing about the
 * memory's clock. */
static void record_normal_memory(CheckContext *context, const Conclusion *bandwidth,
                                 double theoretical_gbps) {
    const Ledger *ledger = context->ledger;
    if (!bandwidth || !dram_peak_fits_closely(ledger, dram_peak_source(ledger)))
        return;
    json_t *figures =
        record_normal(context, ENV_CLOCK_LIMITED, "dram_bandwidth_gbps",
                      "The memory runs at a normal speed: the highest measured DRAM bandwidth "
                      "is %.5g GB/s, of a theoretical %.5g GB/s.",
                      bandwidth->verdict.value, theoretical_gbps);
    put_number(figures, "measured_gbps", bandwidth->verdict.value);
    put_number(figures, "rated_gbps", theoretical_gbps);
}

static void check_memory_speed(CheckContext *context, const Conclusion *bandwidth,
                               double theoretical_gbps) {
    const Ledger *ledger = context->ledger;
    double sensed_mhz = claimed_number(ledger, SOURCE_SENSORS, "memory_clock_mhz");
    double rated_mhz = claimed_number(ledger, SOURCE_NVML, "memory_clock_rate_khz") / 1e3;
    bool is_locked = sensed_mhz < LOWEST_NORMAL_CLOCK * rated_mhz;
    if (!is_locked && !is_abnormally_low(ledger, bandwidth)) {
        record_normal_memory(context, bandwidth, theoretical_gbps);
        return;
    }
    Text summary = {0};
    if (is_locked)
        text_add(&summary, "NVML reports that the memory runs at %.5g MHz, of a rated %.5g MHz.",
                 sensed_mhz, rated_mhz);
    if (bandwidth && !isnan(theoretical_gbps))
        text_join(&summary, " ",
                  "The highest measured DRAM bandwidth is %.5g GB/s, of a theoretical %.5g GB/s.",
                  bandwidth->verdict.value, theoretical_gbps);
    if (!is_locked)
        text_add(&summary,
                 " Either the memory is slowed, or %s reports a wrong bus width or memory clock.",
                 dram_peak_source(ledger) == SOURCE_NVML ? "NVML" : "the driver");
    json_t *details = record_finding(context, ENV_CLOCK_LIMITED, &summary,
                                     bandwidth ? &bandwidth->cited : &(Observations){0});
    put_string(details, "clock", "memory");
    put_string(details, "cause", is_locked ? "lock" : "unknown");
    put_number(details, "measured_gbps", bandwidth ? bandwidth->verdict.value : (double)NAN);
    put_number(details, "rated_gbps", theoretical_gbps);
    put_number(details, "reported_mhz", sensed_mhz);
    put_number(details, "rated_mhz", rated_mhz);
}

void check_memory_clock(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    const Conclusion *bandwidth = best_dram_bandwidth(ledger);
    double theoretical = round_significant(dram_peak_gbps(ledger, dram_peak_source(ledger)), 5);
    compare_sources_with_bandwidth(context, bandwidth);
    /* NVML is no standard to judge the driver by if it is wrong itself, or if it describes the
     * whole GPU while the driver describes a MIG slice. */
    if (!exceeds_theoretical(ledger, bandwidth, SOURCE_NVML) && !is_mig_slice(ledger))
        compare_driver_with_nvml(context);
    if (!bandwidth)
        record_skipped_check(context, ENV_CLOCK_LIMITED, "dram_bandwidth_gbps",
                             "This check needs a measured or verified DRAM bandwidth.");
    else if (isnan(theoretical))
        record_skipped_check(context, ENV_CLOCK_LIMITED, "dram_bandwidth_gbps",
                             "No source reports both the bus width and the memory clock.");
    check_memory_speed(context, bandwidth, theoretical);
}
