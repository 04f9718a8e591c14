/* Raises an alert for each sign of failing hardware that NVML reports. Corrected memory errors,
 * rows that are already remapped and a power cap are normal, and raise none. */
#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

/* Takes the summary. */
static void record_alert(CheckContext *context, EnvironmentIssue issue, char *summary) {
    Environment *environment = &context->environment;
    *PUSH(environment->findings, environment->finding_count) =
        (EnvironmentFinding){.issue = issue, .summary = summary};
}

static void check_memory_errors(CheckContext *context, const GpuHealth *health) {
    double errors = health->uncorrected_errors;
    if (errors > 0)
        record_alert(
            context, ENV_ECC_ERRORS,
            format_string("NVML counts %.0f uncorrected memory errors since the driver was loaded.",
                          errors));
    else if (health->json && errors == 0)
        put_number(record_normal(context, ENV_ECC_ERRORS, "nvml",
                                 "NVML counts no uncorrected memory errors."),
                   "errors", errors);
    if (health->remap_failed)
        record_alert(
            context, ENV_ROW_REMAP,
            copy_string("NVML reports that a faulty row of memory could not be remapped."));
    else if (health->remap_pending)
        record_alert(context, ENV_ROW_REMAP,
                     copy_string("NVML reports that a faulty row of memory will be remapped at the "
                                 "next GPU reset."));
}

static void check_link(CheckContext *context, const GpuHealth *health) {
    double lanes = health->link_width, most = health->max_link_width;
    if (lanes < most)
        record_alert(context, ENV_NARROW_LINK,
                     format_string("The PCIe link uses %.0f of its %.0f lanes.", lanes, most));
    else if (health->json && lanes == most && lanes > 0)
        put_number(record_normal(context, ENV_NARROW_LINK, "nvml",
                                 "NVML reports that the PCIe link uses all its %.0f lanes.", lanes),
                   "lanes", lanes);
}

static void check_throttling(CheckContext *context) {
    static const char *const abnormal[] = {"hardware", "temperature", "power_brake"};
    const json_t *throttle_reasons = member(ledger_sensors(context->ledger), "restraints");
    for (size_t i = 0; i < COUNT_OF(abnormal); i++)
        if (strings_contain(throttle_reasons, abnormal[i]))
            record_alert(
                context, ENV_THROTTLED,
                format_string("Under load, NVML reports the throttle reason \"%s\".", abnormal[i]));
}

void check_health(CheckContext *context) {
    const GpuHealth *health = &context->ledger->device.health;
    check_memory_errors(context, health);
    check_link(context, health);
    check_throttling(context);
}
