/* Appends what a check found, or why it could not run, to the environment that is being built. */
#include "agent/environment/checks.h"

#include <math.h>

#include "runtime/base/memory.h"

void record_skipped_check(CheckContext *context, EnvironmentIssue issue, const char *check,
                          const char *reason) {
    Environment *environment = &context->environment;
    *PUSH(environment->skipped, environment->skipped_count) = (SkippedCheck){issue, check, reason};
}

const Conclusion *require_conclusion(CheckContext *context, EnvironmentIssue issue, const char *id,
                                     Status at_least) {
    const Conclusion *conclusion = ledger_conclusion_on(context->ledger, id);
    if (conclusion && conclusion->verdict.status >= at_least)
        return conclusion;
    record_skipped_check(context, issue, id,
                         conclusion ? "The quantity that this check needs is disputed or failed."
                                    : "The quantity that this check needs was not measured.");
    return NULL;
}

json_t *record_finding(CheckContext *context, EnvironmentIssue issue, Text *summary,
                       const Observations *basis) {
    Environment *environment = &context->environment;
    json_t *details = json_pack("{so}", "observations", observations_to_json(basis));
    *PUSH(environment->findings, environment->finding_count) =
        (EnvironmentFinding){issue, text_take(summary), details};
    return details;
}

static void describe_mismatch(const Mismatch *mismatch, Text *summary) {
    text_join(summary, " ", "%s reports %s as %.6g", source_title(mismatch->source),
              mismatch->subject, mismatch->reported);
    if (!strings_equal(mismatch->unit, "count"))
        text_add(summary, " %s", mismatch->unit);
    text_add(summary, ", but %s %.6g.",
             mismatch->actual_is_from_nvml ? "NVML reports" : "sonde measured", mismatch->actual);
}

void record_mismatch(CheckContext *context, Mismatch mismatch) {
    json_t *json = json_pack("{ss ss so ss}", "source", SOURCE_NAMES[mismatch.source], "claim",
                             mismatch.subject, "claimed", make_number(mismatch.reported), "unit",
                             mismatch.unit);
    put_number(json, mismatch.actual_is_from_nvml ? "nvml" : "measured", mismatch.actual);
    json_array_append_new(context->mismatches, json);
    describe_mismatch(&mismatch, &context->mismatch_summary);
    for (size_t i = 0; mismatch.basis && i < mismatch.basis->count; i++)
        if (!observations_hold(&context->mismatch_observations, mismatch.basis->items[i]))
            observations_add(&context->mismatch_observations, mismatch.basis->items[i]);
}

void record_wrong_quantity(CheckContext *context, ClaimSource source, const Conclusion *measured) {
    const Quantity *quantity = measured->quantity;
    record_mismatch(context,
                    (Mismatch){source, quantity->id, quantity->unit->name,
                               .reported = claimed_value(context->ledger, source, quantity),
                               .actual = measured->verdict.value, .basis = &measured->cited});
}

json_t *record_normal(CheckContext *context, EnvironmentIssue issue, const char *check,
                      const char *format, ...) {
    Text summary = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&summary, format, arguments);
    va_end(arguments);
    Environment *environment = &context->environment;
    json_t *figures = json_object();
    *PUSH(environment->normal, environment->normal_count) =
        (NormalCheck){issue, check, text_take(&summary), figures};
    return figures;
}

void record_right_quantity(CheckContext *context, ClaimSource source, const Conclusion *measured) {
    const Quantity *quantity = measured->quantity;
    double reported = claimed_value(context->ledger, source, quantity);
    if (isnan(reported))
        return;
    json_array_append_new(context->agreements,
                          json_pack("{ss ss so so ss}", "source", SOURCE_NAMES[source], "claim",
                                    quantity->id, "claimed", make_number(reported), "measured",
                                    make_number(measured->verdict.value), "unit",
                                    quantity->unit->name));
    text_join(&context->agreement_summary, "; ", "%s (%s %.6g, measured %.6g)", quantity->id,
              SOURCE_NAMES[source], reported, measured->verdict.value);
}
