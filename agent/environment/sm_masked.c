#include "agent/environment/sm_masked.h"

#include <math.h>

#include "agent/environment/checks.h"

/* The chip's own %nsmid, and the highest id that a block ran on. */
typedef struct {
    double ids, highest;
} IdRange;

static void widen(IdRange *range, const JobResult *result) {
    for (const Run *run = result->runs; run < result->runs + result->run_count; run++) {
        for (const Record *record = run->records; record < run->records + run->record_count;
             record++) {
            range->highest = fmax(range->highest, (double)record->sm);
            if (record->value > record->sm)
                range->ids = fmax(range->ids, (double)record->value);
        }
    }
}

static IdRange id_range(const Conclusion *usable) {
    IdRange range = {NAN, NAN};
    for (size_t i = 0; i < usable->cited.count; i++) {
        const Observation *observation = usable->cited.items[i];
        const Probe *probe = observation->action.probe;
        for (size_t j = 0; j < observation->point_count; j++)
            if (probe->reducer.kind == REDUCER_DISTINCT && !probe->by_model &&
                point_is_sound(&observation->points[j]))
                widen(&range, &observation->points[j].result);
    }
    return range;
}

/* MPS shrinks %nsmid along with the mask, so there only NVML can tell. Ids may have gaps, so
 * elsewhere %nsmid shows a mask only if its last ids went unused, or the driver gives the same. */
SmTotal sm_total(const Ledger *ledger, const Conclusion *usable) {
    double count = usable->verdict.value;
    double by_nvml = claimed_value(ledger, SOURCE_NVML, usable->quantity);
    double by_driver = claimed_value(ledger, SOURCE_DRIVER, usable->quantity);
    IdRange range = id_range(usable);
    bool chip_is_whole = range.ids == count && by_driver == count && !has_part_of_gpu(ledger);
    if (by_nvml >= count && !chip_is_whole)
        return (SmTotal){by_nvml, "nvml"};
    if (range.ids > count && (range.highest + 1 < range.ids || by_driver == range.ids))
        return (SmTotal){range.ids, "chip"};
    bool whole = (range.ids == count || (range.ids > count && by_driver == count)) &&
                 !ledger->device.under_mps;
    return (SmTotal){whole ? count : (double)NAN, "chip"};
}

static void find_mask(CheckContext *context, const Conclusion *usable, SmTotal total) {
    double claim = claimed_value(context->ledger, SOURCE_DRIVER, usable->quantity);
    Text summary = {0};
    text_add(&summary, "Kernels can use %.0f of the card's %.0f SMs, a total that %s gives.",
             usable->verdict.value, total.count,
             strings_equal(total.source, "nvml") ? "NVML" : "the chip itself");
    if (context->ledger->device.under_mps)
        text_add(&summary, " This process runs under MPS.");
    if (!isnan(claim))
        text_add(&summary, " The driver says %.0f.", claim);
    text_add(&summary, " Rates are those of the usable SMs.");
    json_t *finding = inquiry_find(context, "sm_masked", summary.data, &usable->cited);
    put_number(finding, "usable", usable->verdict.value);
    put_number(finding, "total", total.count);
    put_string(finding, "total_source", total.source);
    json_object_set_new(finding, "mps", json_boolean(context->ledger->device.under_mps));
    text_free(&summary);
}

void check_sms(CheckContext *context) {
    const Conclusion *usable = inquiry_need(context, "sm_masked", SM_QUANTITY, STATUS_MEASURED);
    if (!usable)
        return;
    SmTotal total = sm_total(context->ledger, usable);
    if (total.count > usable->verdict.value)
        find_mask(context, usable, total);
    if (isnan(total.count))
        inquiry_skip(context, "sm_masked", "total",
                     "Neither the chip nor NVML shows the card's total.");
    /* A source may mean the card or this process's part of it. */
    for (ClaimSource source = 0; source < SOURCE_COUNT; source++) {
        double claim = claimed_value(context->ledger, source, usable->quantity);
        if (!isnan(claim) && claim != usable->verdict.value && claim != total.count)
            inquiry_refute(context, source, usable);
    }
}
