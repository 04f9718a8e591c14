#include "agent/ledger/claim_checks.h"

#include <math.h>

#include "agent/common/embedded.h"

const double CLAIM_TOLERANCE = 0.02, MOST_BOOST = 1.6, USUAL_EFFICIENCY = 0.65;
/* How far NVML's maximum may lie over the rating, with boost and without. */
static const double MOST_HEADROOM = 2.5, LEAST_HEADROOM = 1.05;
static const double FASTEST_RATING_MHZ = 3500;

bool may_boost(const Ledger *ledger) {
    const Chip *chip = ledger_chip(ledger);
    return !chip || chip->boosts;
}

double nvml_max_mhz(const Ledger *ledger) {
    double most = claimed_number(ledger, SOURCE_NVML, "max_clock_khz") / 1e3;
    return values_get(&ledger->known, CLOCK_QUANTITY) > most * (1 + CLAIM_TOLERANCE) ? (double)NAN
                                                                                     : most;
}

bool rated_clock_is_credible(const Ledger *ledger, double mhz) {
    double measured = values_get(&ledger->known, CLOCK_QUANTITY), most = nvml_max_mhz(ledger);
    bool boosts = may_boost(ledger);
    /* Some laptops boost further, so where NVML bounds the clock that is left to judge. */
    bool outrun =
        measured > mhz * (boosts ? MOST_BOOST : 1 + CLAIM_TOLERANCE) && !(boosts && !isnan(most));
    return mhz > 0 && mhz <= FASTEST_RATING_MHZ && !outrun &&
           !(mhz > most * (1 + CLAIM_TOLERANCE)) &&
           !(most > mhz * (boosts ? MOST_HEADROOM : LEAST_HEADROOM));
}

const Conclusion *best_dram_bandwidth(const Ledger *ledger) {
    const json_t *ids = member(embedded_table("baseline.json"), "dram_bandwidths");
    const Conclusion *best = NULL;
    for (size_t i = 0; i < json_array_size(ids); i++) {
        const Conclusion *stream = ledger_conclusion_on(ledger, string_at(ids, i));
        if (stream && stream->verdict.status >= STATUS_MEASURED &&
            (!best || stream->verdict.value > best->verdict.value))
            best = stream;
    }
    return best;
}

bool dram_peak_is_credible(const Ledger *ledger, ClaimSource source) {
    const Conclusion *stream = best_dram_bandwidth(ledger);
    return !(stream &&
             stream->verdict.value > dram_peak_gbps(ledger, source) * (1 + CLAIM_TOLERANCE)) &&
           !(source == SOURCE_NVML && is_mig_slice(ledger));
}

bool dram_peak_fits_closely(const Ledger *ledger, ClaimSource source) {
    const Conclusion *stream = best_dram_bandwidth(ledger);
    return dram_peak_is_credible(ledger, source) && stream &&
           stream->verdict.value >= USUAL_EFFICIENCY * dram_peak_gbps(ledger, source);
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

bool memory_size_is_credible(const Ledger *ledger, double bytes) {
    double whole = claimed_number(ledger, SOURCE_NVML, "memory_bytes");
    return bytes >= most_bytes_used(ledger) && !(bytes > whole * (1 + CLAIM_TOLERANCE)) &&
           (!(bytes < 0.8 * whole) || has_part_of_gpu(ledger));
}
