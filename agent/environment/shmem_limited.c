/* Finds shmem_limited, which means that a block gets less shared memory than its architecture
 * provides. Both measured limits are checked: the default one, and the one after opting in. */
#include <math.h>

#include "agent/environment/checks.h"

/* The default limit for a block, on every architecture that NVRTC supports. */
enum { DEFAULT_LIMIT_KB = 48 };

/* The limits that were found to be too low. */
typedef struct {
    Text summary;
    Observations basis;
    json_t *limits;
} Shortfalls;

/* If `architecture_kb` is NaN, the limit is compared with the driver's value instead. */
static void check_limit(CheckContext *context, const char *id, const char *when,
                        double architecture_kb, Shortfalls *shortfalls) {
    const Conclusion *limit = require_conclusion(context, ENV_SHMEM_LIMITED, id, STATUS_MEASURED);
    if (!limit)
        return;
    double measured_kb = limit->verdict.value;
    double reported_kb = claimed_value(context->ledger, SOURCE_DRIVER, limit->quantity);
    if (reported_kb == measured_kb)
        record_right_quantity(context, SOURCE_DRIVER, limit);
    else if (!isnan(reported_kb))
        record_wrong_quantity(context, SOURCE_DRIVER, limit);
    bool knows_architecture = !isnan(architecture_kb);
    double usual_kb = knows_architecture ? architecture_kb : reported_kb;
    const char *whose_limit =
        knows_architecture ? "this architecture provides" : "the driver reports";
    if (measured_kb == usual_kb) {
        json_t *figures = record_normal(context, ENV_SHMEM_LIMITED, id,
                                        "A block gets the %.6g KiB of shared memory that %s %s.",
                                        measured_kb, whose_limit, when);
        put_number(figures, "measured", measured_kb);
        put_number(figures, "usual", usual_kb);
    }
    bool is_too_low = measured_kb < usual_kb;
    if (!is_too_low)
        return;
    text_join(&shortfalls->summary, " ",
              "A block gets %.6g KiB of shared memory %s, but %s %.6g KiB.", measured_kb, when,
              whose_limit, usual_kb);
    json_array_append_new(shortfalls->limits,
                          json_pack("{ss so so so}", "quantity", id, "measured",
                                    make_number(measured_kb), "usual", make_number(usual_kb),
                                    "claimed", make_number(reported_kb)));
    for (size_t i = 0; i < limit->cited.count; i++)
        observations_add(&shortfalls->basis, limit->cited.items[i]);
}

void check_shmem_limits(CheckContext *context) {
    const Chip *chip = ledger_chip(context->ledger);
    double optin_kb = chip ? chip->shared_optin_kb : (double)NAN;
    Shortfalls shortfalls = {.limits = json_array()};
    check_limit(context, SHMEM_QUANTITY, "without opting in", DEFAULT_LIMIT_KB, &shortfalls);
    check_limit(context, SHMEM_OPTIN_QUANTITY, "after opting in", optin_kb, &shortfalls);
    if (json_array_size(shortfalls.limits)) {
        json_t *details =
            record_finding(context, ENV_SHMEM_LIMITED, &shortfalls.summary, &shortfalls.basis);
        json_object_set(details, "limits", shortfalls.limits);
    }
    json_decref(shortfalls.limits);
    observations_free(&shortfalls.basis);
}
