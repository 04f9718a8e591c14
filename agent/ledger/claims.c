/* Finds reported values in the ledger. The driver's and NVML's are in the "device" event, ncu's are
 * among its counters, and sensor readings are attached to the launches during which they were read.
 */
#include "agent/ledger/claims.h"

#include <math.h>
#include <string.h>

#include "agent/ledger/ncu_queries.h"
#include "runtime/base/memory.h"

/* The driver's attributes that ncu reports too, with the name that ncu has for each. */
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
    static const char *const titles[] = {[SOURCE_DRIVER] = "The driver",
                                         [SOURCE_NVML] = "NVML",
                                         [SOURCE_NCU] = "ncu",
                                         [SOURCE_SENSORS] = "NVML's sensor"};
    return titles[source];
}

json_t *ncu_claim_metrics(void) {
    json_t *metrics = json_array();
    for (size_t i = 0; i < COUNT_OF(NCU_CLAIMS); i++)
        json_array_append_new(metrics, json_string(NCU_CLAIMS[i].metric));
    return metrics;
}

json_t *claims_of(const Ledger *ledger, ClaimSource source) {
    switch (source) {
    case SOURCE_DRIVER:
        return ledger->device.driver_claims;
    case SOURCE_NVML:
        return ledger->device.nvml_claims;
    case SOURCE_SENSORS:
        return ledger_sensors(ledger);
    case SOURCE_NCU:
        break;
    }
    return NULL;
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

/* NVML reports the number of FP32 cores, so that is divided by the architecture's cores per SM. */
static double sms_by_nvml(const Ledger *ledger) {
    const Chip *chip = ledger_chip(ledger);
    if (!chip)
        return NAN;
    double sms = number_in(claims_of(ledger, SOURCE_NVML), "cores") / chip->fp32_lanes;
    bool is_whole_number = sms > 0 && sms == floor(sms);
    return is_whole_number ? sms : (double)NAN;
}

double claimed_number(const Ledger *ledger, ClaimSource source, const char *name) {
    for (size_t i = 0; source == SOURCE_NCU && i < COUNT_OF(NCU_CLAIMS); i++)
        if (strings_equal(name, NCU_CLAIMS[i].name))
            return counted_attribute(ledger, NCU_CLAIMS[i].metric);
    if (source == SOURCE_NVML && strings_equal(name, "multiprocessor_count"))
        return sms_by_nvml(ledger);
    return number_in(claims_of(ledger, source), name);
}

double claimed_value(const Ledger *ledger, ClaimSource source, const Quantity *quantity) {
    if (!quantity->claim)
        return NAN;
    return claimed_number(ledger, source, quantity->claim) * quantity->claim_scale;
}

/* The factor of 2 is there because DRAM moves data on both edges of its clock. */
double dram_peak_gbps(const Ledger *ledger, ClaimSource source) {
    return 2 * claimed_number(ledger, source, "memory_clock_rate_khz") / 1e6 *
           claimed_number(ledger, source, "memory_bus_width_bits") / 8;
}

ClaimSource dram_peak_source(const Ledger *ledger) {
    bool nvml_applies = dram_peak_gbps(ledger, SOURCE_NVML) > 0 && !is_mig_slice(ledger);
    return nvml_applies ? SOURCE_NVML : SOURCE_DRIVER;
}

json_t *ledger_sensors(const Ledger *ledger) {
    for (size_t i = ledger->observation_count;
         i-- > 0 && ledger->observations[i]->card == ledger->card;) {
        const Observation *observation = ledger->observations[i];
        /* The sensors describe the clock's load, and not the heavier one of a sustained rate. */
        if (observation->action.quantity->sustain_s > 0)
            continue;
        /* A step that the host times has ended before the sensors are read, so its readings do not
         * show the GPU under load. */
        for (size_t j = observation->point_count; j-- > 0;)
            if (observation->points[j].result.sensors &&
                observation->action.probe->timer != TIMER_HOST)
                return observation->points[j].result.sensors;
    }
    return NULL;
}
