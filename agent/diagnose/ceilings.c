/* Reads the table of precisions on first use, and takes each ceiling from a run's conclusion on the
 * quantity that the table names. */
#include "agent/diagnose/ceilings.h"

#include <math.h>

#include "agent/common/embedded.h"
#include "agent/ledger/claim_checks.h"
#include "agent/ledger/transcript.h"
#include "runtime/base/memory.h"

static const json_t *ceilings_table(const char *key) {
    return member(embedded_table("diagnosis/ceilings.json"), key);
}

const Precision *precisions(size_t *count) {
    static Precision table[MAX_PRECISIONS];
    static size_t table_count;
    if (!table_count) {
        const json_t *rows = ceilings_table("precisions"), *row;
        while (table_count < MAX_PRECISIONS && (row = json_array_get(rows, table_count)))
            table[table_count++] = (Precision){.name = string_in(row, "name"),
                                               .count = string_in(row, "count"),
                                               .peak = string_in(row, "peak"),
                                               .quantity = string_in(row, "quantity")};
    }
    *count = table_count;
    return table;
}

/* FP32 is the table's first row. */
const Precision *default_precision(void) { return precisions(&(size_t){0}); }

StringList ceiling_quantities(void) {
    return string_list_from_json(ceilings_table("measured_by_profile"));
}

double ceilings_flops(const Ceilings *ceilings, const Precision *precision) {
    return ceilings->flops[precision - precisions(&(size_t){0})];
}

Ceilings no_ceilings(void) {
    Ceilings ceilings = {.dram_bytes = NAN, .fp32_flops = NAN};
    for (size_t i = 0; i < MAX_PRECISIONS; i++)
        ceilings.flops[i] = NAN;
    return ceilings;
}

/* A value that is only a lower bound cannot serve as a ceiling. */
static double measured_flops(const Ledger *ledger, const Precision *precision) {
    const Conclusion *peak =
        precision->quantity ? ledger_conclusion_on(ledger, precision->quantity) : NULL;
    if (!peak || !status_is_measured_or_verified(peak->verdict.status) ||
        peak->verdict.is_lower_bound)
        return NAN;
    return 1e12 * peak->verdict.value;
}

Ceilings ceilings_of(const Ledger *ledger) {
    Ceilings ceilings = no_ceilings();
    const Conclusion *bandwidth = best_dram_bandwidth(ledger);
    if (bandwidth)
        ceilings.dram_bytes = 1e9 * bandwidth->verdict.value;
    size_t count;
    const Precision *all = precisions(&count);
    for (size_t i = 0; i < count; i++)
        ceilings.flops[i] = measured_flops(ledger, &all[i]);
    ceilings.fp32_flops = ceilings_flops(&ceilings, default_precision());
    const char *gpu = claimed_text(ledger, SOURCE_DRIVER, "name");
    snprintf(ceilings.gpu, sizeof ceilings.gpu, "%s", gpu ? gpu : "");
    return ceilings;
}

bool ceilings_read(const char *run_dir, Ceilings *ceilings, Error *error) {
    Transcript transcript;
    Ledger ledger = {0};
    *ceilings = no_ceilings();
    if (transcript_read(run_dir, &transcript, &ledger, error))
        *ceilings = ceilings_of(&ledger);
    if (isnan(ceilings->dram_bytes) && isnan(ceilings->fp32_flops))
        error_set(error,
                  "%s: that run gives no ceiling, because it measured neither a DRAM bandwidth nor "
                  "%s",
                  run_dir, default_precision()->quantity);
    ledger_free(&ledger);
    text_free(&transcript.text);
    return !error_is_set(error);
}
