/* Runs each check of checks.h in turn. Any check may come upon a wrong reported value; all of those
 * are then joined into one api_mismatch finding. The reported values that proved true are joined
 * likewise. */
#include "agent/environment/findings.h"

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

const char *const ENVIRONMENT_ISSUE_IDS[ENV_ISSUE_COUNT + 1] = {
    [ENV_CLOCK_LIMITED] = "clock_limited", [ENV_SM_MASKED] = "sm_masked",
    [ENV_SHMEM_LIMITED] = "shmem_limited", [ENV_API_MISMATCH] = "api_mismatch",
    [ENV_SHARED_GPU] = "shared_gpu",       [ENV_ECC_ERRORS] = "ecc_errors",
    [ENV_ROW_REMAP] = "row_remap",         [ENV_NARROW_LINK] = "narrow_link",
    [ENV_THROTTLED] = "throttled",
};

static void join_mismatches(CheckContext *context) {
    if (!json_array_size(context->mismatches))
        return;
    json_t *details = record_finding(context, ENV_API_MISMATCH, &context->mismatch_summary,
                                     &context->mismatch_observations);
    json_object_set(details, "mismatches", context->mismatches);
}

static void join_agreements(CheckContext *context) {
    if (!json_array_size(context->agreements))
        return;
    json_t *figures = record_normal(context, ENV_API_MISMATCH, "reported_values",
                                    "These reported values agree with the measurements: %s.",
                                    context->agreement_summary.data);
    json_object_set(figures, "agreements", context->agreements);
}

Environment environment_of(const Ledger *ledger) {
    CheckContext context = {
        .ledger = ledger, .mismatches = json_array(), .agreements = json_array()};
    check_core_clock(&context);
    check_memory_clock(&context);
    check_sm_mask(&context);
    check_shmem_limits(&context);
    check_other_reported_values(&context);
    check_other_processes(&context);
    join_mismatches(&context);
    join_agreements(&context);
    check_health(&context);
    json_decref(context.agreements);
    text_free(&context.agreement_summary);
    json_decref(context.mismatches);
    observations_free(&context.mismatch_observations);
    return context.environment;
}

void environment_free(Environment *environment) {
    for (size_t i = 0; i < environment->finding_count; i++) {
        free(environment->findings[i].summary);
        json_decref(environment->findings[i].details);
    }
    for (size_t i = 0; i < environment->normal_count; i++) {
        free(environment->normal[i].summary);
        json_decref(environment->normal[i].figures);
    }
    free(environment->normal);
    free(environment->findings);
    free(environment->skipped);
}

bool is_health_alert(EnvironmentIssue issue) {
    return issue == ENV_ECC_ERRORS || issue == ENV_ROW_REMAP || issue == ENV_NARROW_LINK ||
           issue == ENV_THROTTLED;
}

static json_t *list_findings(const Environment *environment, bool health_alerts) {
    json_t *list = json_array();
    for (size_t i = 0; i < environment->finding_count; i++) {
        const EnvironmentFinding *finding = &environment->findings[i];
        if (is_health_alert(finding->issue) != health_alerts)
            continue;
        json_t *json = json_pack("{ss so}", "id", ENVIRONMENT_ISSUE_IDS[finding->issue], "summary",
                                 make_string(finding->summary));
        json_object_update(json, finding->details);
        json_array_append_new(list, json);
    }
    return list;
}

json_t *environment_findings_to_json(const Environment *environment) {
    return list_findings(environment, false);
}

json_t *environment_alerts_to_json(const Environment *environment) {
    return list_findings(environment, true);
}

json_t *environment_skipped_to_json(const Environment *environment) {
    json_t *list = json_array();
    for (size_t i = 0; i < environment->skipped_count; i++) {
        const SkippedCheck *skipped = &environment->skipped[i];
        json_array_append_new(list,
                              json_pack("{ss ss ss}", "id", ENVIRONMENT_ISSUE_IDS[skipped->issue],
                                        "check", skipped->check, "reason", skipped->reason));
    }
    return list;
}

json_t *environment_normal_to_json(const Environment *environment) {
    json_t *list = json_array();
    for (size_t i = 0; i < environment->normal_count; i++) {
        const NormalCheck *normal = &environment->normal[i];
        json_t *json = json_pack("{ss ss so}", "id", ENVIRONMENT_ISSUE_IDS[normal->issue], "check",
                                 normal->check, "summary", make_string(normal->summary));
        json_object_update(json, normal->figures);
        json_array_append_new(list, json);
    }
    return list;
}
