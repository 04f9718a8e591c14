/* Builds evidence.json from the ledger: for each target its value, every estimate behind it, the
 * reported values and the checks; then what was found about the environment. */
#include "agent/results/evidence.h"

#include "agent/environment/gpu_identity.h"
#include "agent/ledger/claims.h"
#include "agent/results/evidence_parts.h"
#include "agent/results/target_answer.h"
#include "agent/results/timed_loop.h"
#include "agent/results/unreadable_code.h"

static json_t *curve_to_json(const Curve *curve) {
    json_t *points = json_array(), *plateaus = json_array();
    for (size_t i = 0; i < curve->point_count; i++)
        json_array_append_new(
            points, json_pack("[oo]", make_number(curve->points[i].bytes),
                              make_number(round_significant(curve->points[i].latency, 4))));
    for (const Plateau *plateau = curve->plateaus; plateau < curve->plateaus + curve->plateau_count;
         plateau++)
        json_array_append_new(
            plateaus,
            json_pack("{so so so}", "from_bytes", make_number(curve->points[plateau->first].bytes),
                      "to_bytes", make_number(curve->points[plateau->last].bytes), "latency",
                      make_number(round_significant(plateau->latency, 4))));
    return json_pack("{so so}", "plateaus", plateaus, "points", points);
}

/* The readings of a sustained load over time. A long series is thinned evenly, and always keeps its
 * last reading. */
static json_t *sustained_load_to_json(const Estimate *estimate) {
    enum { MOST_POINTS = 256 };
    size_t count = estimate->held_times.count, stride = 1 + (count - 1) / MOST_POINTS;
    json_t *points = json_array();
    for (size_t i = (count - 1) % stride; i < count; i += stride)
        json_array_append_new(
            points,
            json_pack("[oo]", make_number(round_significant(estimate->held_times.items[i], 4)),
                      make_number(round_significant(estimate->held_values.items[i], 5))));
    return points;
}

/* Many estimates share a listing, so each is stored once, and referred to by its index. */
typedef struct {
    json_t *texts;   /* the array "listings" */
    json_t *indices; /* maps each text to its index in that array */
} Listings;

static json_t *index_of_listing(Listings *listings, const char *listing) {
    if (!json_object_get(listings->indices, listing)) {
        json_int_t index = (json_int_t)json_array_size(listings->texts);
        json_object_set_new_nocheck(listings->indices, listing, json_integer(index));
        json_array_append_new(listings->texts, make_string(listing));
    }
    return json_object_get(listings->indices, listing);
}

/* `factor` converts from the quantity's unit to the target's. */
static json_t *estimate_to_json(const Estimate *estimate, double factor, Listings *listings) {
    const Probe *probe = estimate->probe;
    bool has_value = estimate_has_value(estimate);
    json_t *json = json_pack("{ss sn sn so}", "method", probe->name, "value", "spread",
                             "observations", observations_to_json(&estimate->observations));
    if (has_value) {
        put_if_known(json, "value", estimate->value * factor, ESTIMATE_DIGITS);
        put_if_known(json, "spread", estimate->spread * estimate->value * factor, SPREAD_DIGITS);
        put_number(json, "repeats", (double)estimate->repeats);
        put_if_known(json, "lowest_sm", estimate->lowest_record * factor, ESTIMATE_DIGITS);
        put_if_known(json, "highest_sm", estimate->highest_record * factor, ESTIMATE_DIGITS);
        put_if_known(json, "held_s", estimate->held_s, SPREAD_DIGITS);
        put_if_known(json, "drift_pct", 100 * estimate->drift, SPREAD_DIGITS);
    }
    put_string(json, "state", ESTIMATE_STATE_NAMES[estimate->state]);
    if (estimate->flaw)
        put_string(json, "flaw", flaw_id(estimate->flaw));
    if (estimate->disturbed)
        json_object_set_new(json, "disturbed", json_true());
    put_string(json, "author", probe_author_id(probe));
    put_string(json, "summary", probe->summary);
    put_string(json, "account", text_string(&estimate->account));
    put_assurance(json, estimate);
    if (estimate_has_listing_to_show(estimate))
        json_object_set(json, "listing", index_of_listing(listings, estimate->listing));
    if (estimate->curve.point_count)
        json_object_set_new(json, "curve", curve_to_json(&estimate->curve));
    if (estimate->held_times.count)
        json_object_set_new(json, "held_curve", sustained_load_to_json(estimate));
    return json;
}

static void put_witness(json_t *json, const Verdict *verdict, double factor) {
    const Witness *witness = &verdict->witness;
    if (!witness->probe)
        return;
    json_t *found = json_pack("{ss sn sb}", "method", witness->probe->name, "value", "steady",
                              witness->is_stable);
    put_if_known(found, "value", witness->value * factor, ESTIMATE_DIGITS);
    json_object_set_new(json, "witness", found);
    put_if_known(json, "at_least", verdict->bounds.low * factor, ESTIMATE_DIGITS);
    put_if_known(json, "at_most", verdict->bounds.high * factor, ESTIMATE_DIGITS);
}

static json_t *target_to_json(const Ledger *ledger, const Target *target, Listings *listings) {
    const Quantity *quantity = target->quantity;
    Text reasoning = {0};
    Answer answer = answer_to(ledger, target, &reasoning);
    const Verdict *verdict = answer.conclusion ? &answer.conclusion->verdict : &(Verdict){0};
    json_t *json = json_object(), *estimates = json_array();
    json_object_set_new(json, "value", answer_to_json(answer));
    put_string(json, "unit", answer.unit);
    put_string(json, "status", STATUS_NAMES[answer.status]);
    put_string(json, "reason", answer.conclusion ? reason_id(verdict->reason) : NULL);
    if (answer_is_lower_bound(answer))
        json_object_set_new(json, "lower_bound", json_true());
    put_string(json, "source", answer_source_id(answer.from));
    put_string(json, "quantity", quantity ? quantity->id : NULL);
    if (quantity && quantity->origin == ORIGIN_MEASURED)
        put_if_known(json, "tolerance_pct", 100 * quantity->tolerance, ESTIMATE_DIGITS);
    put_string(json, "definition", target_definition(target));
    for (size_t i = 0; i < verdict->estimate_count; i++)
        json_array_append_new(estimates,
                              estimate_to_json(&verdict->estimates[i], answer.factor, listings));
    put_string(json, "concluded_by", answer.conclusion ? ACTOR_NAMES[answer.conclusion->by] : NULL);
    put_rests_on_model(json, ledger, target, answer);
    json_object_set_new(json, "estimates", estimates);
    put_witness(json, verdict, answer.factor);
    json_object_set_new(json, "claims", reported_values_to_json(ledger, quantity, answer.factor));
    json_object_set_new(json, "cross_checks", cross_checks_to_json(verdict));
    put_related_values(json, ledger, target, answer);
    put_counters(json, ledger, target);
    put_string(json, "reasoning", text_string(&reasoning));
    text_free(&reasoning);
    return json;
}

static json_t *targets_to_json(const Ledger *ledger, Listings *listings) {
    json_t *targets = json_object();
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++)
        json_object_set_new(targets, target->name, target_to_json(ledger, target, listings));
    return targets;
}

/* The quantities that no target asks for, but that the run needed. */
static json_t *supporting_to_json(const Ledger *ledger, Listings *listings) {
    json_t *supporting = json_object();
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        if (!ledger_is_targeted(ledger, quantity))
            json_object_set_new(supporting, quantity->id,
                                target_to_json(ledger, &(Target){.quantity = quantity}, listings));
    }
    return supporting;
}

/* Shares a value that the ledger owns. */
static void put_or_null(json_t *object, const char *key, json_t *value) {
    json_object_set(object, key, value ? value : json_null());
}

json_t *evidence_to_json(const Ledger *ledger) {
    Environment environment = environment_of(ledger);
    Listings listings = {json_array(), json_object()};
    json_t *json = json_object();
    put_number(json, "format", EVIDENCE_FORMAT);
    json_object_set_new(json, "targets", targets_to_json(ledger, &listings));
    json_object_set_new(json, "environment", environment_findings_to_json(&environment));
    json_object_set_new(json, "environment_skipped", environment_skipped_to_json(&environment));
    json_object_set_new(json, "supporting", supporting_to_json(ledger, &listings));
    if (json_array_size(listings.texts))
        json_object_set(json, "listings", listings.texts);
    put_unreadable_code(json, ledger);
    put_or_null(json, "driver_claims", claims_of(ledger, SOURCE_DRIVER));
    put_or_null(json, "nvml_claims", claims_of(ledger, SOURCE_NVML));
    put_or_null(json, "nvml_under_load", ledger_sensors(ledger));
    json_object_set_new(json, "counters", ncu_runs_to_json(ledger));
    json_object_set_new(json, "notes", string_list_to_json(&ledger->notes));
    json_object_set_new(json, "model", model_to_json(ledger));
    put_or_null(json, "timing", ledger->end.timing);
    if (ledger->program.is_named)
        json_object_set_new(json, "program", program_to_json(ledger));
    if (json_object_size(ledger->left_out))
        json_object_set(json, "left_out", ledger->left_out);
    json_object_set_new(json, "card", gpu_identity_to_json(ledger, &environment));
    put_string(json, "ended", ledger->end.event ? STOP_NAMES[ledger->stop] : NULL);
    json_decref(listings.texts);
    json_decref(listings.indices);
    environment_free(&environment);
    return json;
}
