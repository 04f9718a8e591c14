/* The ledger keeps its items in the order of the transcript. The index adds hash tables by name and
 * a history for each quantity, so that no query has to go through the whole run. */
#include "agent/ledger/index.h"

#include <math.h>

#include "runtime/base/memory.h"

static QuantityHistory *history_of(Ledger *ledger, const Quantity *quantity) {
    size_t position;
    name_index_find(&ledger->index.quantities, quantity->id, &position);
    return &ledger->index.histories[position];
}

void index_add_quantity(Ledger *ledger) {
    LedgerIndex *index = &ledger->index;
    size_t position = ledger->quantity_count - 1;
    const Quantity *quantity = ledger->quantities[position];
    name_index_set(&index->quantities, quantity->id, position);
    index->histories = grow_array(index->histories, position, sizeof *index->histories);
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const char *need = quantity->needs.items[i];
        double so_far = values_get(&index->dependants, need);
        values_set(&index->dependants, need, isnan(so_far) ? 1 : so_far + 1);
    }
}

void index_add_probe(Ledger *ledger) {
    size_t position = ledger->probe_count - 1;
    name_index_set(&ledger->index.probes, ledger->probes[position]->name, position);
}

void index_add_observation(Ledger *ledger) {
    const Observation *observation = ledger->observations[ledger->observation_count - 1];
    observations_add(&history_of(ledger, observation->action.quantity)->observations, observation);
}

void index_add_conclusion(Ledger *ledger) {
    const Conclusion *conclusion = ledger->conclusions[ledger->conclusion_count - 1];
    QuantityHistory *history = history_of(ledger, conclusion->quantity);
    *PUSH(history->conclusions, history->conclusion_count) = conclusion;
}

/* Keeps the stricter of two tolerances. An id that has none yet gives NaN, which fmin ignores. */
static void tighten(Values *tolerances, const char *id, double tolerance) {
    values_set(tolerances, id, fmin(values_get(tolerances, id), tolerance));
}

/* A tolerance on a derived quantity applies to its parts. */
void index_add_meaning(Ledger *ledger, const Target *target) {
    const Quantity *quantity = target->quantity;
    if (!quantity)
        return;
    values_set(&ledger->index.targeted, quantity->id, 1);
    if (isnan(target->tolerance) || target->tolerance <= 0)
        return;
    tighten(&ledger->index.tolerances, quantity->id, target->tolerance);
    for (size_t i = 0; quantity_is_derived(quantity) && i < quantity->needs.count; i++)
        tighten(&ledger->index.tolerances, quantity->needs.items[i], target->tolerance);
}

static void forget_targets(LedgerIndex *index) {
    name_index_free(&index->targets);
    values_free(&index->targeted);
    values_free(&index->tolerances);
}

/* The targets are indexed from last to first, so that of two with one name the first is found. */
void index_rebuild_targets(Ledger *ledger) {
    forget_targets(&ledger->index);
    for (size_t i = ledger->target_count; i-- > 0;) {
        name_index_set(&ledger->index.targets, ledger->targets[i].name, i);
        index_add_meaning(ledger, &ledger->targets[i]);
    }
}

void index_free(Ledger *ledger) {
    LedgerIndex *index = &ledger->index;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        observations_free(&index->histories[i].observations);
        free(index->histories[i].conclusions);
    }
    free(index->histories);
    forget_targets(index);
    name_index_free(&index->quantities);
    name_index_free(&index->probes);
    values_free(&index->dependants);
}
