/* shmem_limited: a block gets less shared memory than its chip is built to give. */
#include <math.h>

#include "agent/environment/checks.h"
#include "runtime/base/memory.h"

/* Without opting in, on every chip that NVRTC knows. */
enum { USUAL_KB = 48 };

void check_shared_limits(CheckContext *context) {
    const Chip *chip = ledger_chip(context->ledger);
    const struct {
        const char *id, *when;
        double usual_kb;
    } limits[] = {
        {SHMEM_QUANTITY, "without opting in", USUAL_KB},
        {SHMEM_OPTIN_QUANTITY, "after opting in", chip ? chip->shared_optin_kb : (double)NAN},
    };
    Text summary = {0};
    Observations basis = {0};
    json_t *cuts = json_array();
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const Conclusion *limit =
            inquiry_need(context, "shmem_limited", limits[i].id, STATUS_MEASURED);
        if (!limit)
            continue;
        double kb = limit->verdict.value,
               claim = claimed_value(context->ledger, SOURCE_DRIVER, limit->quantity);
        double usual = isnan(limits[i].usual_kb) ? claim : limits[i].usual_kb;
        if (!isnan(claim) && claim != kb)
            inquiry_refute(context, SOURCE_DRIVER, limit);
        if (!(kb < usual))
            continue;
        text_join(&summary, " ", "A block gets %.6g KiB of shared memory %s, where %s %.6g.", kb,
                  limits[i].when,
                  isnan(limits[i].usual_kb) ? "the driver promises" : "this chip is built to give",
                  usual);
        json_array_append_new(cuts, json_pack("{ss so so so}", "quantity", limits[i].id, "measured",
                                              make_number(kb), "usual", make_number(usual),
                                              "claimed", make_number(claim)));
        for (size_t j = 0; j < limit->cited.count; j++)
            observations_add(&basis, limit->cited.items[j]);
    }
    if (summary.length)
        json_object_set(inquiry_find(context, "shmem_limited", summary.data, &basis), "limits",
                        cuts);
    json_decref(cuts);
    observations_free(&basis);
    text_free(&summary);
}
