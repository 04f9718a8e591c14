/* Each test lists the ways in which a reported value can be refuted, and passes if none applies. A
 * missing measurement or limit is NaN. Every comparison with NaN is false, so missing data refutes
 * nothing. */
#include "agent/ledger/claim_checks.h"

#include <math.h>

#include "agent/common/embedded.h"

const double CLAIM_TOLERANCE = 0.02, MOST_BOOST = 1.6, USUAL_EFFICIENCY = 0.65;
/* NVML's maximum clock is at most this multiple of the rated clock. */
static const double MOST_HEADROOM_WITH_BOOST = 2.5, MOST_HEADROOM_WITHOUT_BOOST = 1.05;
static const double HIGHEST_RATED_MHZ = 3500;
/* A process that has the whole GPU is told of at least this fraction of NVML's total memory. */
static const double LEAST_MEMORY_FRACTION = 0.8;

bool may_boost(const Ledger *ledger) {
    const Chip *chip = ledger_chip(ledger);
    return !chip || chip->boosts;
}

/* This is false if either number is unknown. */
static bool clearly_exceeds(double value, double limit) {
    return value > limit * (1 + CLAIM_TOLERANCE);
}

double nvml_max_mhz(const Ledger *ledger) {
    double max_mhz = claimed_number(ledger, SOURCE_NVML, "max_clock_khz") / 1e3;
    if (clearly_exceeds(values_get(&ledger->known, CLOCK_QUANTITY), max_mhz))
        return NAN;
    return max_mhz;
}

static bool measured_clock_refutes(const Ledger *ledger, double rated_mhz) {
    double measured_mhz = values_get(&ledger->known, CLOCK_QUANTITY);
    if (!may_boost(ledger))
        return clearly_exceeds(measured_mhz, rated_mhz);
    /* Some laptops boost beyond MOST_BOOST, so that limit is used only if NVML gives no maximum. */
    return isnan(nvml_max_mhz(ledger)) && measured_mhz > rated_mhz * MOST_BOOST;
}

static bool nvml_clock_refutes(const Ledger *ledger, double rated_mhz) {
    double max_mhz = nvml_max_mhz(ledger);
    double headroom = may_boost(ledger) ? MOST_HEADROOM_WITH_BOOST : MOST_HEADROOM_WITHOUT_BOOST;
    return clearly_exceeds(rated_mhz, max_mhz) || max_mhz > rated_mhz * headroom;
}

bool rated_clock_is_credible(const Ledger *ledger, double mhz) {
    return mhz > 0 && mhz <= HIGHEST_RATED_MHZ && !measured_clock_refutes(ledger, mhz) &&
           !nvml_clock_refutes(ledger, mhz);
}

const Conclusion *best_dram_bandwidth(const Ledger *ledger) {
    const json_t *ids = member(embedded_table("baseline.json"), "dram_bandwidths");
    const Conclusion *best = NULL;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const Conclusion *bandwidth = ledger_conclusion_on(ledger, string_at(ids, i));
        if (bandwidth && status_is_measured_or_verified(bandwidth->verdict.status) &&
            (!best || bandwidth->verdict.value > best->verdict.value))
            best = bandwidth;
    }
    return best;
}

bool dram_peak_is_credible(const Ledger *ledger, ClaimSource source) {
    const Conclusion *bandwidth = best_dram_bandwidth(ledger);
    if (source == SOURCE_NVML && is_mig_slice(ledger))
        return false;
    return !bandwidth || !clearly_exceeds(bandwidth->verdict.value, dram_peak_gbps(ledger, source));
}

bool dram_peak_fits_closely(const Ledger *ledger, ClaimSource source) {
    const Conclusion *bandwidth = best_dram_bandwidth(ledger);
    return dram_peak_is_credible(ledger, source) && bandwidth &&
           bandwidth->verdict.value >= USUAL_EFFICIENCY * dram_peak_gbps(ledger, source);
}

double most_bytes_used(const Ledger *ledger) {
    double most = 0;
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        for (size_t j = 0; observation->card == ledger->card && j < observation->point_count; j++)
            if (point_is_sound(&observation->points[j]))
                most = fmax(most, point_fact(&observation->points[j], "buffer_bytes"));
    }
    return most;
}

/* Some drivers, such as WSL's, place in host memory what does not fit on the card. Launches then
 * use more than the size on which the driver and NVML agree, and say nothing against that size. */
static bool spills_to_host(const Ledger *ledger, double total) {
    double by_driver = claimed_number(ledger, SOURCE_DRIVER, "memory_bytes");
    bool sources_agree =
        by_driver >= LEAST_MEMORY_FRACTION * total && !clearly_exceeds(by_driver, total);
    return sources_agree && most_bytes_used(ledger) > total;
}

bool memory_size_is_credible(const Ledger *ledger, double bytes) {
    double total = claimed_number(ledger, SOURCE_NVML, "memory_bytes");
    bool is_below_use = bytes < most_bytes_used(ledger) && !spills_to_host(ledger, total);
    bool is_far_below_total = bytes < LEAST_MEMORY_FRACTION * total && !has_part_of_gpu(ledger);
    return bytes >= 0 && !is_below_use && !clearly_exceeds(bytes, total) && !is_far_below_total;
}
