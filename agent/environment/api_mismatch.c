/* Looks for wrong values among those that the driver and NVML report. The clocks, the SM count and
 * the shared-memory limits have checks of their own; this file covers every other measured
 * quantity, the architecture, the memory size and the GPU's name. */
#include <math.h>
#include <string.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

static const double MIB = 1 << 20;
/* Two methods can agree with each other more closely than with the true value. So a reported value
 * counts as wrong only if it is this many tolerances away from the measurement. */
static const double TOLERANCES_TO_BE_WRONG = 3;

static bool has_its_own_check(const Quantity *quantity) {
    static const char *const ids[] = {SM_QUANTITY, CLOCK_QUANTITY, SHMEM_QUANTITY,
                                      SHMEM_OPTIN_QUANTITY};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strings_equal(quantity->id, ids[i]))
            return true;
    return false;
}

static void check_quantities(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    /* Not every run measures the size of L2, so say if its reported value went unchecked. */
    require_conclusion(context, ENV_API_MISMATCH, L2_QUANTITY, STATUS_MEASURED);
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
        if (!conclusion || !status_is_measured_or_verified(conclusion->verdict.status) ||
            has_its_own_check(quantity))
            continue;
        for (ClaimSource source = 0; source < SOURCE_COUNT; source++) {
            double reported = claimed_value(ledger, source, quantity);
            const Verdict *verdict = &conclusion->verdict;
            /* A size that is not verified refutes only what lies outside its bounds. */
            if (verdict->witness.probe && verdict->status != STATUS_VERIFIED &&
                reported >= 0.95 * verdict->bounds.low && reported <= verdict->bounds.high)
                continue;
            if (relative_gap(reported, conclusion->verdict.value) >
                TOLERANCES_TO_BE_WRONG * quantity->tolerance)
                record_wrong_quantity(context, source, conclusion);
            else
                record_right_quantity(context, source, conclusion);
        }
    }
}

/* The architecture of the machine code that the GPU loaded is known for certain. After sm_90 the
 * GPU may be a later member of that generation, which NVRTC does not know yet. */
static void check_architecture(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    if (!ledger_chip(ledger))
        return;
    int loaded = ledger->device.architecture;
    int highest_possible = loaded <= 90 ? loaded : loaded - loaded % 10 + 9;
    for (ClaimSource source = 0; source < SOURCE_COUNT; source++) {
        double reported = 10 * claimed_number(ledger, source, "compute_capability_major") +
                          claimed_number(ledger, source, "compute_capability_minor");
        if (reported < loaded || reported > highest_possible)
            record_mismatch(context,
                            (Mismatch){source, "the compute capability", "count",
                                       .reported = reported / 10, .actual = loaded / 10.0});
    }
}

static void check_memory_size(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    double by_driver = claimed_number(ledger, SOURCE_DRIVER, "memory_bytes");
    double by_nvml = claimed_number(ledger, SOURCE_NVML, "memory_bytes");
    if (isnan(by_driver) || memory_size_is_credible(ledger, by_driver))
        return;
    double actual = isnan(by_nvml) ? most_bytes_used(ledger) : by_nvml;
    record_mismatch(
        context, (Mismatch){SOURCE_DRIVER, "the memory", "MiB", .reported = floor(by_driver / MIB),
                            .actual = floor(actual / MIB), .actual_is_from_nvml = !isnan(by_nvml)});
}

/* One name may contain the other, as that of a MIG slice contains that of its GPU. */
static void check_name(CheckContext *context) {
    const char *by_driver = claimed_text(context->ledger, SOURCE_DRIVER, "name");
    const char *by_nvml = claimed_text(context->ledger, SOURCE_NVML, "name");
    if (!by_driver || !by_nvml || strstr(by_driver, by_nvml) || strstr(by_nvml, by_driver))
        return;
    json_array_append_new(context->mismatches,
                          json_pack("{ss ss ss ss}", "source", "driver", "claim", "the name",
                                    "claimed", by_driver, "nvml", by_nvml));
    text_join(&context->mismatch_summary, " ",
              "The driver reports the name as \"%.80s\", but NVML reports \"%.80s\".", by_driver,
              by_nvml);
}

void check_other_reported_values(CheckContext *context) {
    check_quantities(context);
    check_architecture(context);
    check_memory_size(context);
    check_name(context);
    if (!claims_of(context->ledger, SOURCE_NVML))
        record_skipped_check(context, ENV_API_MISMATCH, "nvml",
                             "NVML is not available, so the driver was not compared with it.");
}
