#include "agent/planner/all_targets.h"

#include "agent/ledger/verdicts.h"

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

/* A new string, or NULL if nothing stands in its way. */
static json_t *obstacle(const Catalogue *catalogue, const Quantity *quantity, json_t *device,
                        int depth) {
    int architecture = (int)json_integer_value(json_object_get(device, "architecture"));
    if (quantity->origin == ORIGIN_REPORTED && !has_a_source(quantity, device))
        return json_string("Only NVML gives it, and that was not found.");
    if (quantity->origin == ORIGIN_MEASURED && !has_a_method(catalogue, quantity, architecture))
        return json_sprintf("None of its probes runs on sm_%d.", architecture);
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

bool spec_add_all_targets(Spec *spec, const Catalogue *catalogue, json_t *device, Error *error) {
    spec->optional = json_array();
    for (Origin origin = ORIGIN_MEASURED; origin <= ORIGIN_REPORTED; origin++) {
        for (size_t i = 0; i < catalogue->quantity_count; i++) {
            const Quantity *quantity = catalogue->quantities[i];
            if (quantity->origin != origin || quantity_detects_contention(quantity) ||
                strings_contain(spec->targets, quantity->id))
                continue;
            json_t *why = device ? obstacle(catalogue, quantity, device, 0) : NULL;
            if (why)
                json_object_set_new(spec->left_out, quantity->id, why);
            else if (spec_add_target(spec, quantity->id, error))
                json_array_append_new(spec->optional, json_string(quantity->id));
        }
    }
    return !error_is_set(error);
}

/* A kernel that failed says nothing about the chip. */
static bool every_method_ran(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (!verdict->estimates[i].from)
            return false;
    return verdict->estimate_count > 0;
}

/* A new string, or NULL unless the run showed that the chip lacks it. */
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
    bool is_unclear =
        conclusion->verdict.status < STATUS_MEASURED && every_method_ran(&conclusion->verdict);
    return is_unclear && quantity->elusive
               ? json_sprintf("%s %s", quantity->elusive, text_string(&conclusion->verdict.finding))
               : NULL;
}

void leave_out_absent_targets(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    json_t *optional = member(ledger->start, "optional");
    for (size_t i = 0; string_at(optional, i) && !loop_stopped(loop); i++) {
        const Target *target = ledger_target(ledger, string_at(optional, i));
        json_t *why = target ? absence(ledger, target->quantity, 0) : NULL;
        if (why)
            loop_record(loop, json_pack("{ss ss so}", "event", "left_out", "target", target->name,
                                        "reason", why));
    }
}
