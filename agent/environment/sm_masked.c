/* Finds sm_masked, which means that kernels can use only some of the GPU's SMs. The usable SMs are
 * measured. The total comes from NVML, or from the %nsmid register, which gives the number of SM
 * ids and which the built-in probes for the SM count record. */
#include "agent/environment/sm_masked.h"

#include <math.h>

#include "agent/environment/checks.h"

/* Each is NaN if no probe recorded it. */
typedef struct {
    double count;        /* %nsmid */
    double highest_used; /* the highest id of an SM that ran a block */
} SmIds;

static void note_sm_ids(SmIds *ids, const JobResult *result) {
    for (const Run *run = result->runs; run < result->runs + result->run_count; run++) {
        for (size_t i = 0; i < run->record_count; i++) {
            const Record *record = &run->records[i];
            ids->highest_used = fmax(ids->highest_used, (double)record->sm);
            /* The value can be %nsmid only if it is above the id of the SM that wrote it. */
            if (record->value > record->sm)
                ids->count = fmax(ids->count, (double)record->value);
        }
    }
}

static SmIds sm_ids_behind(const Conclusion *usable) {
    SmIds ids = {NAN, NAN};
    for (size_t i = 0; i < usable->cited.count; i++) {
        const Observation *observation = usable->cited.items[i];
        const Probe *probe = observation->action.probe;
        if (probe->reducer.kind != REDUCER_DISTINCT || probe->by_model)
            continue;
        for (size_t j = 0; j < observation->point_count; j++)
            if (point_is_sound(&observation->points[j]))
                note_sm_ids(&ids, &observation->points[j].result);
    }
    return ids;
}

SmTotal sm_total(const Ledger *ledger, const Conclusion *usable) {
    double count = usable->verdict.value;
    double by_nvml = claimed_value(ledger, SOURCE_NVML, usable->quantity);
    double by_driver = claimed_value(ledger, SOURCE_DRIVER, usable->quantity);
    SmIds ids = sm_ids_behind(usable);

    /* NVML is believed, unless the register and the driver both say that every SM is in use. */
    bool all_in_use = ids.count == count && by_driver == count && !has_part_of_gpu(ledger);
    if (by_nvml >= count && !all_in_use)
        return (SmTotal){by_nvml, .is_from_nvml = true};

    /* SM ids may have gaps. So more ids than usable SMs show a mask only if the last ids went
     * unused, or if the driver reports as many SMs as there are ids. */
    bool has_spare_ids = ids.count > count;
    if (has_spare_ids && (ids.highest_used + 1 < ids.count || by_driver == ids.count))
        return (SmTotal){.count = ids.count};

    /* MPS shrinks %nsmid along with the usable SMs, so under MPS only NVML knows the total. */
    bool looks_unmasked = ids.count == count || (has_spare_ids && by_driver == count);
    if (looks_unmasked && !ledger->device.under_mps)
        return (SmTotal){.count = count};
    return (SmTotal){.count = NAN};
}

static void record_mask(CheckContext *context, const Conclusion *usable, SmTotal total) {
    double by_driver = claimed_value(context->ledger, SOURCE_DRIVER, usable->quantity);
    bool under_mps = context->ledger->device.under_mps;
    Text summary = {0};
    text_add(&summary, "Kernels can use %.0f of the GPU's %.0f SMs. That total comes from %s.",
             usable->verdict.value, total.count,
             total.is_from_nvml ? "NVML" : "the %nsmid register");
    if (under_mps)
        text_add(&summary, " This process runs under MPS.");
    if (!isnan(by_driver))
        text_add(&summary, " The driver reports %.0f SMs.", by_driver);
    text_add(&summary, " Bandwidths and throughputs are those of the usable SMs.");
    json_t *details = record_finding(context, ENV_SM_MASKED, &summary, &usable->cited);
    put_number(details, "usable", usable->verdict.value);
    put_number(details, "total", total.count);
    put_string(details, "total_source", total.is_from_nvml ? "nvml" : "chip");
    json_object_set_new(details, "mps", json_boolean(under_mps));
}

static void record_no_mask(CheckContext *context, SmTotal total) {
    json_t *figures =
        record_normal(context, ENV_SM_MASKED, SM_QUANTITY,
                      "No SM is masked: kernels can use all %.0f SMs. That total comes from %s.",
                      total.count, total.is_from_nvml ? "NVML" : "the %nsmid register");
    put_number(figures, "usable", total.count);
    put_number(figures, "total", total.count);
    put_string(figures, "total_source", total.is_from_nvml ? "nvml" : "chip");
}

void check_sm_mask(CheckContext *context) {
    const Conclusion *usable =
        require_conclusion(context, ENV_SM_MASKED, SM_QUANTITY, STATUS_MEASURED);
    if (!usable)
        return;
    SmTotal total = sm_total(context->ledger, usable);
    if (total.count > usable->verdict.value)
        record_mask(context, usable, total);
    else if (total.count == usable->verdict.value)
        record_no_mask(context, total);
    if (isnan(total.count))
        record_skipped_check(
            context, ENV_SM_MASKED, "total",
            "Neither NVML nor the %nsmid register shows how many SMs the GPU has.");
    /* A source may report either the GPU's total or the usable SMs, and neither is wrong. */
    for (ClaimSource source = 0; source < SOURCE_COUNT; source++) {
        double reported = claimed_value(context->ledger, source, usable->quantity);
        if (reported == usable->verdict.value)
            record_right_quantity(context, source, usable);
        else if (!isnan(reported) && reported != total.count)
            record_wrong_quantity(context, source, usable);
    }
}
