/* clock_limited, for the memory, and false claims about it. Timing cannot tell the memory clock
 * from the bus width: only their product, the rate of the pins, bounds a stream. */
#include <math.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

/* GeForce cards compute a few percent under their highest memory clock. */
static const double USUAL_CLOCK = 0.9;
/* What each usable SM can be counted on to pull. */
static const double BYTES_PER_SM_CYCLE = 20;

static void check_memory_claims(CheckContext *context, const Conclusion *stream) {
    static const struct {
        const char *name, *unit;
    } parts[] = {{"memory_clock_rate_khz", "kHz"}, {"memory_bus_width_bits", "bits"}};
    const Ledger *ledger = context->ledger;
    double by_nvml = dram_peak_gbps(ledger, SOURCE_NVML);
    for (ClaimSource source = 0; stream && source < SOURCE_COUNT; source++) {
        double pins = dram_peak_gbps(ledger, source), measured = stream->verdict.value;
        if (measured > pins * (1 + CLAIM_TOLERANCE))
            inquiry_mismatch(context, (Mismatch){source, "bus width times memory clock", "GB/s",
                                                 round_significant(pins, 5), measured, stream});
    }
    bool nvml_is_refuted = stream && stream->verdict.value > by_nvml * (1 + CLAIM_TOLERANCE);
    for (size_t i = 0; i < COUNT_OF(parts) && !nvml_is_refuted && !is_mig_slice(ledger); i++) {
        double claim = claimed_number(ledger, SOURCE_DRIVER, parts[i].name);
        double other = claimed_number(ledger, SOURCE_NVML, parts[i].name);
        if (relative_gap(claim, other) > 1 - USUAL_CLOCK)
            inquiry_mismatch(context, (Mismatch){SOURCE_DRIVER, parts[i].name, parts[i].unit, claim,
                                                 other, NULL});
    }
}

static bool is_starved(const Ledger *ledger, const Conclusion *stream) {
    double pull = BYTES_PER_SM_CYCLE * values_get(&ledger->known, SM_QUANTITY) *
                  values_get(&ledger->known, CLOCK_QUANTITY) / 1e3;
    double pins = dram_peak_gbps(ledger, dram_peak_source(ledger));
    return stream && pins > 0 && stream->verdict.value < USUAL_EFFICIENCY * fmin(pins, pull);
}

void check_memory(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    const Conclusion *stream = best_dram_bandwidth(ledger);
    double pins = round_significant(dram_peak_gbps(ledger, dram_peak_source(ledger)), 5);
    double now_mhz = claimed_number(ledger, SOURCE_SENSORS, "memory_clock_mhz");
    double rated_mhz = claimed_number(ledger, SOURCE_NVML, "memory_clock_rate_khz") / 1e3;
    check_memory_claims(context, stream);
    if (!stream || isnan(pins))
        inquiry_skip(context, "clock_limited", "dram_bandwidth_gbps",
                     stream ? "No source gives the bus width and the memory clock."
                            : "It needs a sure value of DRAM bandwidth, and this run has none.");
    bool slowed = now_mhz < USUAL_CLOCK * rated_mhz;
    if (!slowed && !is_starved(ledger, stream))
        return;
    Text summary = {0};
    if (slowed)
        text_add(&summary, "NVML says that the memory runs at %.5g MHz of its %.5g.", now_mhz,
                 rated_mhz);
    if (stream && !isnan(pins))
        text_join(&summary, " ",
                  "The best stream moves %.5g GB/s, where the rated bus and clock allow %.5g.",
                  stream->verdict.value, pins);
    if (!slowed)
        text_add(&summary, " The memory is slowed, unless %s figures are false.",
                 dram_peak_source(ledger) == SOURCE_NVML ? "NVML's" : "the driver's");
    json_t *finding = inquiry_find(context, "clock_limited", summary.data,
                                   stream ? &stream->cited : &(Observations){0});
    put_string(finding, "clock", "memory");
    put_string(finding, "cause", slowed ? "lock" : "unknown");
    put_number(finding, "measured_gbps", stream ? stream->verdict.value : (double)NAN);
    put_number(finding, "rated_gbps", pins);
    put_number(finding, "reported_mhz", now_mhz);
    put_number(finding, "rated_mhz", rated_mhz);
    text_free(&summary);
}
