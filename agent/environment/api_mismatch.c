/* api_mismatch, for the claims that no other check looks at. */
#include <math.h>
#include <string.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

static const double MIB = 1 << 20;

static bool has_its_own_check(const Quantity *quantity) {
    static const char *const ids[] = {SM_QUANTITY, CLOCK_QUANTITY, SHMEM_QUANTITY,
                                      SHMEM_OPTIN_QUANTITY};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        if (strings_equal(quantity->id, ids[i]))
            return true;
    return false;
}

/* Two methods agree more closely than either need lie to the truth, hence three tolerances. */
static void check_quantities(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    inquiry_need(context, "api_mismatch", L2_QUANTITY, STATUS_MEASURED);
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
        if (!conclusion || conclusion->verdict.status < STATUS_MEASURED ||
            has_its_own_check(quantity))
            continue;
        for (ClaimSource source = 0; source < SOURCE_COUNT; source++)
            if (relative_gap(claimed_value(ledger, source, quantity), conclusion->verdict.value) >
                3 * quantity->tolerance)
                inquiry_refute(context, source, conclusion);
    }
}

static void check_architecture(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    int proved = ledger->device.architecture;
    for (ClaimSource source = 0; ledger_chip(ledger) && source < SOURCE_COUNT; source++) {
        double major = claimed_number(ledger, source, "compute_capability_major");
        double claim = 10 * major + claimed_number(ledger, source, "compute_capability_minor");
        /* Past sm_90, NVRTC may not know a later chip of the generation that it compiled for. */
        if (claim < proved || claim > (proved <= 90 ? proved : proved - proved % 10 + 9))
            inquiry_mismatch(context, (Mismatch){source, "the compute capability", "count",
                                                 claim / 10, proved / 10.0, &(Conclusion){0}});
    }
}

static void check_memory_size(CheckContext *context) {
    const Ledger *ledger = context->ledger;
    double claim = claimed_number(ledger, SOURCE_DRIVER, "memory_bytes");
    double other = claimed_number(ledger, SOURCE_NVML, "memory_bytes");
    if (!isnan(claim) && !memory_size_is_credible(ledger, claim))
        inquiry_mismatch(context,
                         (Mismatch){SOURCE_DRIVER, "the memory", "MiB", floor(claim / MIB),
                                    floor((isnan(other) ? most_bytes_used(ledger) : other) / MIB),
                                    isnan(other) ? &(Conclusion){0} : NULL});
}

static void check_name(CheckContext *context) {
    const char *claim = claimed_text(context->ledger, SOURCE_DRIVER, "name");
    const char *other = claimed_text(context->ledger, SOURCE_NVML, "name");
    if (!claim || !other || strstr(claim, other) || strstr(other, claim))
        return;
    json_array_append_new(context->mismatches,
                          json_pack("{ss ss ss ss}", "source", "driver", "claim", "the name",
                                    "claimed", claim, "nvml", other));
    text_join(&context->mismatch_summary, " ",
              "The driver gives the name as \"%.80s\", but NVML gives \"%.80s\".", claim, other);
}

void check_other_claims(CheckContext *context) {
    check_quantities(context);
    check_architecture(context);
    check_memory_size(context);
    check_name(context);
    if (!claims_of(context->ledger, SOURCE_NVML))
        inquiry_skip(context, "api_mismatch", "nvml", "NVML was not there to ask.");
}
