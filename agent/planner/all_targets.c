/* A quantity is left out of --all at one of two times. Before the run, the GPU's architecture or a
 * missing NVML may rule it out. After the run, the measurements may show that the GPU lacks it. */
#include "agent/planner/all_targets.h"

#include "agent/ledger/verdicts.h"

/* This ends the recursion through needs, which may form a circle in a damaged transcript. */
enum { MAX_DEPTH = 32 };

static bool has_a_source(const Quantity *quantity, json_t *device) {
    for (size_t i = 0; i < quantity->reported_by_count; i++)
        if (json_object_get(device, "nvml") || quantity->reported_by[i].source == SOURCE_DRIVER)
            return true;
    return false;
}

static bool has_a_method(const Catalogue *catalogue, const Quantity *quantity, int architecture) {
    for (size_t i = 0; i < quantity->method_count; i++)
        if (probe_suits(catalogue_probe(catalogue, quantity->methods[i].probe), architecture))
            return true;
    return false;
}

bool quantity_needs_peer(const Catalogue *catalogue, const Quantity *quantity) {
    for (size_t i = 0; i < quantity->method_count; i++)
        if (probe_needs_peer(catalogue_probe(catalogue, quantity->methods[i].probe)))
            return true;
    return false;
}

/* Such a quantity is not one that the GPU lacks, so it is not listed as left out. */
static bool is_not_asked_for(const Catalogue *catalogue, const Quantity *quantity, json_t *device) {
    bool has_peer = member(member(device, "claims"), "peer_index") != NULL;
    return quantity_detects_contention(quantity) || quantity->is_only_when_named ||
           (quantity_needs_peer(catalogue, quantity) && !has_peer);
}

/* Returns a new string that says why the GPU cannot give the quantity, or NULL if it can. */
static json_t *obstacle(const Catalogue *catalogue, const Quantity *quantity, json_t *device,
                        int depth) {
    int architecture = (int)json_integer_value(json_object_get(device, "architecture"));
    if (quantity->origin == ORIGIN_REPORTED && !has_a_source(quantity, device))
        return json_string("Only NVML reports it, and NVML was not found.");
    if (quantity->origin == ORIGIN_MEASURED && !has_a_method(catalogue, quantity, architecture))
        return json_sprintf("None of its probes runs on sm_%d.", architecture);
    if (quantity_needs_peer(catalogue, quantity) &&
        number_in(member(device, "claims"), "peer_access") == 0)
        return json_string("The driver gives this GPU no direct access to that of --peer.");
    for (size_t i = 0; i < quantity->needs.count && depth < MAX_DEPTH; i++) {
        const Quantity *need = catalogue_quantity(catalogue, quantity->needs.items[i]);
        json_t *why = need ? obstacle(catalogue, need, device, depth + 1) : NULL;
        bool is_blocked = why != NULL;
        json_decref(why);
        if (is_blocked)
            return json_sprintf("It builds on %s, which is left out.", need->id);
    }
    return NULL;
}

/* Measured quantities are added first, then derived ones, then reported ones. */
bool spec_add_all_targets(Spec *spec, const Catalogue *catalogue, json_t *device, Error *error) {
    for (Origin origin = ORIGIN_MEASURED; origin <= ORIGIN_REPORTED; origin++) {
        for (size_t i = 0; i < catalogue->quantity_count; i++) {
            const Quantity *quantity = catalogue->quantities[i];
            if (quantity->origin != origin || is_not_asked_for(catalogue, quantity, device) ||
                spec_has_target(spec, quantity->id))
                continue;
            json_t *why = device ? obstacle(catalogue, quantity, device, 0) : NULL;
            if (why)
                json_object_set_new(spec->left_out, quantity->id, why);
            else if (spec_add_target(spec, quantity->id, error))
                string_list_add(&spec->optional, quantity->id);
        }
    }
    return !error_is_set(error);
}

/* A kernel that failed to run is no evidence that the GPU lacks what it measures. */
static bool every_method_ran(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (!verdict->estimates[i].from)
            return false;
    return verdict->estimate_count > 0;
}

/* Returns a new string that says how the run showed the GPU to lack the quantity, or NULL if it did
 * not. A quantity is absent if one of its needs is, if it fails one of its "requires", or if its
 * file calls it "elusive" and its methods ran without finding a clear value. */
static json_t *absence(const Ledger *ledger, const Quantity *quantity, int depth) {
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    if (!conclusion || depth > MAX_DEPTH || verdict_is_disturbed(&conclusion->verdict) ||
        ledger_verify_context(ledger, quantity).disturbed_need)
        return NULL;
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const Quantity *need = ledger_quantity(ledger, quantity->needs.items[i]);
        json_t *why = absence(ledger, need, depth + 1);
        if (why)
            return why;
    }
    const char *lacking = quantity_lacking(quantity, &ledger->known);
    if (lacking)
        return json_string(lacking);
    const Verdict *verdict = &conclusion->verdict;
    if (verdict->status == STATUS_FAILED && verdict->lead && verdict->lead->flaw == FLAW_ABSENT)
        return json_sprintf("%s.", text_string(&verdict->lead->account));
    bool is_unclear = !status_is_measured_or_verified(conclusion->verdict.status) &&
                      every_method_ran(&conclusion->verdict);
    if (!is_unclear || !quantity->elusive)
        return NULL;
    return json_sprintf("%s %s", quantity->elusive, text_string(&conclusion->verdict.finding));
}

void leave_out_absent_targets(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    const StringList *optional = &ledger->start.optional;
    for (size_t i = 0; i < optional->count && !loop_stopped(loop); i++) {
        const Target *target = ledger_target(ledger, optional->items[i]);
        json_t *why = target ? absence(ledger, target->quantity, 0) : NULL;
        if (why)
            loop_record(loop, json_pack("{ss ss so}", "event", "left_out", "target", target->name,
                                        "reason", why));
    }
}
