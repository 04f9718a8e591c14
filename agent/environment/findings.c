#include "agent/environment/findings.h"

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

void inquiry_skip(Inquiry *inquiry, const char *finding, const char *check, const char *reason) {
    json_array_append_new(inquiry->findings.skipped,
                          json_pack("{ss ss ss}", "id", finding, "check", check, "reason", reason));
}

const Conclusion *inquiry_need(Inquiry *inquiry, const char *finding, const char *id,
                               Status at_least) {
    const Conclusion *conclusion = ledger_conclusion_on(inquiry->ledger, id);
    if (conclusion && conclusion->verdict.status >= at_least)
        return conclusion;
    inquiry_skip(inquiry, finding, id,
                 conclusion ? "It gave no value that is sure enough." : "It was not measured.");
    return NULL;
}

json_t *inquiry_find(Inquiry *inquiry, const char *id, const char *summary,
                     const Observations *basis) {
    json_t *finding = json_pack("{ss so so}", "id", id, "summary", make_string(summary),
                                "observations", observations_to_json(basis));
    json_array_append_new(inquiry->findings.found, finding);
    return finding;
}

void inquiry_mismatch(Inquiry *inquiry, Mismatch mismatch) {
    json_t *json =
        json_pack("{ss ss so ss}", "source", SOURCE_NAMES[mismatch.source], "claim", mismatch.claim,
                  "claimed", make_number(mismatch.claimed), "unit", mismatch.unit);
    put_number(json, mismatch.measured ? "measured" : "nvml", mismatch.instead);
    json_array_append_new(inquiry->mismatches, json);
    bool plain = strings_equal(mismatch.unit, "count");
    text_join(&inquiry->mismatch_summary, " ", "%s gives %s as %.6g%s%s, but %s %.6g.",
              mismatch.source == SOURCE_NVML ? "NVML" : "The driver", mismatch.claim,
              mismatch.claimed, plain ? "" : " ", plain ? "" : mismatch.unit,
              mismatch.measured ? "sonde measured" : "NVML gives", mismatch.instead);
    for (size_t i = 0; mismatch.measured && i < mismatch.measured->cited.count; i++)
        if (!observations_hold(&inquiry->mismatch_basis, mismatch.measured->cited.items[i]))
            observations_add(&inquiry->mismatch_basis, mismatch.measured->cited.items[i]);
}

void inquiry_refute(Inquiry *inquiry, Source source, const Conclusion *measured) {
    const Quantity *quantity = measured->quantity;
    inquiry_mismatch(inquiry, (Mismatch){source, quantity->id, quantity->unit->name,
                                         claimed_value(inquiry->ledger, source, quantity),
                                         measured->verdict.value, measured});
}

Findings findings_of(const Ledger *ledger) {
    static void (*const checks[])(Inquiry *) = {check_core_clock,   check_memory,
                                                check_sms,          check_shared_limits,
                                                check_other_claims, check_neighbours};
    Inquiry inquiry = {
        .ledger = ledger, .findings = {json_array(), json_array()}, .mismatches = json_array()};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        checks[i](&inquiry);
    if (json_array_size(inquiry.mismatches))
        json_object_set(inquiry_find(&inquiry, "api_mismatch", inquiry.mismatch_summary.data,
                                     &inquiry.mismatch_basis),
                        "mismatches", inquiry.mismatches);
    json_decref(inquiry.mismatches);
    text_free(&inquiry.mismatch_summary);
    observations_free(&inquiry.mismatch_basis);
    return inquiry.findings;
}

void findings_free(Findings *findings) {
    json_decref(findings->found);
    json_decref(findings->skipped);
}
