#include "agent/environment/findings.h"

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

void inquiry_skip(CheckContext *context, const char *finding, const char *check,
                  const char *reason) {
    json_array_append_new(context->findings.skipped,
                          json_pack("{ss ss ss}", "id", finding, "check", check, "reason", reason));
}

const Conclusion *inquiry_need(CheckContext *context, const char *finding, const char *id,
                               Status at_least) {
    const Conclusion *conclusion = ledger_conclusion_on(context->ledger, id);
    if (conclusion && conclusion->verdict.status >= at_least)
        return conclusion;
    inquiry_skip(context, finding, id,
                 conclusion ? "It gave no value that is sure enough." : "It was not measured.");
    return NULL;
}

json_t *inquiry_find(CheckContext *context, const char *id, const char *summary,
                     const Observations *basis) {
    json_t *finding = json_pack("{ss so so}", "id", id, "summary", make_string(summary),
                                "observations", observations_to_json(basis));
    json_array_append_new(context->findings.found, finding);
    return finding;
}

void inquiry_mismatch(CheckContext *context, Mismatch mismatch) {
    json_t *json =
        json_pack("{ss ss so ss}", "source", SOURCE_NAMES[mismatch.source], "claim", mismatch.claim,
                  "claimed", make_number(mismatch.claimed), "unit", mismatch.unit);
    put_number(json, mismatch.measured ? "measured" : "nvml", mismatch.instead);
    json_array_append_new(context->mismatches, json);
    bool plain = strings_equal(mismatch.unit, "count");
    text_join(&context->mismatch_summary, " ", "%s gives %s as %.6g%s%s, but %s %.6g.",
              mismatch.source == SOURCE_NVML ? "NVML" : "The driver", mismatch.claim,
              mismatch.claimed, plain ? "" : " ", plain ? "" : mismatch.unit,
              mismatch.measured ? "sonde measured" : "NVML gives", mismatch.instead);
    for (size_t i = 0; mismatch.measured && i < mismatch.measured->cited.count; i++)
        if (!observations_hold(&context->mismatch_basis, mismatch.measured->cited.items[i]))
            observations_add(&context->mismatch_basis, mismatch.measured->cited.items[i]);
}

void inquiry_refute(CheckContext *context, ClaimSource source, const Conclusion *measured) {
    const Quantity *quantity = measured->quantity;
    inquiry_mismatch(context, (Mismatch){source, quantity->id, quantity->unit->name,
                                         claimed_value(context->ledger, source, quantity),
                                         measured->verdict.value, measured});
}

Findings findings_of(const Ledger *ledger) {
    static void (*const checks[])(CheckContext *) = {check_core_clock,   check_memory,
                                                     check_sms,          check_shared_limits,
                                                     check_other_claims, check_neighbours};
    CheckContext context = {
        .ledger = ledger, .findings = {json_array(), json_array()}, .mismatches = json_array()};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](&context);
    if (json_array_size(context.mismatches))
        json_object_set(inquiry_find(&context, "api_mismatch", context.mismatch_summary.data,
                                     &context.mismatch_basis),
                        "mismatches", context.mismatches);
    json_decref(context.mismatches);
    text_free(&context.mismatch_summary);
    observations_free(&context.mismatch_basis);
    return context.findings;
}

void findings_free(Findings *findings) {
    json_decref(findings->found);
    json_decref(findings->skipped);
}
