#include "agent/ledger/claims.h"

#include <math.h>
#include <string.h>

#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

static const struct {
    const char *name, *metric;
} NCU_CLAIMS[] = {
    {"clock_rate_khz", "device__attribute_max_gpu_frequency_khz"},
    {"memory_clock_rate_khz", "device__attribute_max_mem_frequency_khz"},
    {"memory_bus_width_bits", "device__attribute_fb_bus_width"},
    {"memory_bytes", "device__attribute_total_memory"},
};

const Chip *ledger_chip(const Ledger *ledger) {
    return ledger->device.runs_cubin ? chip_for(ledger->device.architecture) : NULL;
}

const char *source_title(ClaimSource source) {
    static const char *const titles[] = {"The driver", "NVML", "ncu", "NVML's sensor"};
    return titles[source];
}

json_t *ncu_claim_metrics(void) {
    json_t *metrics = json_array();
    for (size_t i = 0; i < COUNT_OF(NCU_CLAIMS); i++)
        json_array_append_new(metrics, json_string(NCU_CLAIMS[i].metric));
    return metrics;
}

json_t *claims_of(const Ledger *ledger, ClaimSource source) {
    return source == SOURCE_SENSORS ? ledger_sensors(ledger)
           : source == SOURCE_NCU
               ? NULL
               : json_object_get(ledger->device.event, source == SOURCE_NVML ? "nvml" : "claims");
}

const char *claimed_text(const Ledger *ledger, ClaimSource source, const char *name) {
    return string_in(claims_of(ledger, source), name);
}

bool is_mig_slice(const Ledger *ledger) {
    const char *name = claimed_text(ledger, SOURCE_DRIVER, "name");
    return name && strstr(name, " MIG ");
}

bool has_part_of_gpu(const Ledger *ledger) {
    return is_mig_slice(ledger) || ledger->device.under_mps;
}

/* NVML counts lanes, not SMs. */
static double sms_by_nvml(const Ledger *ledger) {
    const Chip *chip = ledger_chip(ledger);
    double sms = chip ? number_in(claims_of(ledger, SOURCE_NVML), "cores") / chip->fp32_lanes : 0;
    return sms > 0 && sms == floor(sms) ? sms : (double)NAN;
}

double claimed_number(const Ledger *ledger, ClaimSource source, const char *name) {
    for (size_t i = 0; source == SOURCE_NCU && i < COUNT_OF(NCU_CLAIMS); i++)
        if (strings_equal(name, NCU_CLAIMS[i].name))
            return counted_attribute(ledger, NCU_CLAIMS[i].metric);
    return source == SOURCE_NVML && strings_equal(name, "multiprocessor_count")
               ? sms_by_nvml(ledger)
               : number_in(claims_of(ledger, source), name);
}

double claimed_value(const Ledger *ledger, ClaimSource source, const Quantity *quantity) {
    return quantity->claim ? claimed_number(ledger, source, quantity->claim) * quantity->claim_scale
                           : (double)NAN;
}

/* Data moves on both edges of the clock. */
double dram_peak_gbps(const Ledger *ledger, ClaimSource source) {
    return 2 * claimed_number(ledger, source, "memory_clock_rate_khz") / 1e6 *
           claimed_number(ledger, source, "memory_bus_width_bits") / 8;
}

ClaimSource dram_peak_source(const Ledger *ledger) {
    return dram_peak_gbps(ledger, SOURCE_NVML) > 0 && !is_mig_slice(ledger) ? SOURCE_NVML
                                                                            : SOURCE_DRIVER;
}

json_t *ledger_sensors(const Ledger *ledger) {
    for (size_t i = ledger->observation_count;
         i-- > 0 && ledger->observations[i]->card == ledger->card;) {
        const Observation *observation = ledger->observations[i];
        /* A step that the host times has ended by the time that the sensors are read. */
        for (size_t j = observation->point_count; j-- > 0;)
            if (observation->points[j].result.sensors &&
                observation->action.probe->timer != TIMER_HOST)
                return observation->points[j].result.sensors;
    }
    return NULL;
}
