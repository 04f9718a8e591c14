#include "agent/report/results.h"

#include <math.h>

enum { EVIDENCE_FORMAT = 1, ESTIMATE_DIGITS = 6, SPREAD_DIGITS = 3 };

Answer answer_for(const Ledger *ledger, const Quantity *quantity) {
    const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
    if (!conclusion)
        return (Answer){STATUS_FAILED, NAN, NULL};
    return (Answer){conclusion->verdict.status, conclusion->verdict.value, conclusion};
}

static void explain_changes(const Ledger *ledger, const Quantity *quantity, Text *text) {
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        if (observation->action.quantity == quantity && observation->action.changes.length)
            text_join(text, " ", "In observation %d the user %s.", observation->id,
                      observation->action.changes.data);
    }
}

void answer_explain(const Ledger *ledger, const Target *target, Text *text) {
    const Conclusion *conclusion = ledger_conclusion(ledger, target->quantity);
    if (target->reason && *target->reason)
        text_join(text, " ", "%s", target->reason);
    if (!conclusion) {
        if (target->quantity || !target->reason)
            text_join(text, " ", "The run ended before this was measured.");
        return;
    }
    verdict_explain(&conclusion->verdict, conclusion->quantity->unit, text);
    explain_changes(ledger, conclusion->quantity, text);
    if (conclusion->by == BY_PLANNER && ledger->briefing && !conclusion->provisional)
        text_join(text, " ", "The built-in planner measured this.");
    if (*conclusion->remark)
        text_join(text, " ", "%s%s", conclusion->by == BY_MODEL ? "The model says: " : "",
                  conclusion->remark);
}

double claimed_value(const Ledger *ledger, const Quantity *quantity) {
    const json_t *claim = ledger_claim(ledger, quantity->claim);
    return json_is_number(claim) ? json_number_value(claim) * quantity->claim_scale : (double)NAN;
}

bool all_answered(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (answer_for(ledger, ledger->targets[i].quantity).status <= STATUS_DISPUTED)
            return false;
    return true;
}

json_t *results_to_json(const Ledger *ledger) {
    json_t *results = json_object();
    for (size_t i = 0; i < ledger->target_count; i++)
        put_number(results, ledger->targets[i].name,
                   answer_for(ledger, ledger->targets[i].quantity).value);
    return results;
}

static void put_if_known(json_t *object, const char *key, double value, int digits) {
    if (isfinite(value))
        put_number(object, key, round_significant(value, digits));
}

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

static json_t *estimate_to_json(const Estimate *estimate) {
    const Probe *probe = estimate->probe;
    bool has_value = estimate->state >= ESTIMATE_UNSTEADY;
    json_t *json = json_pack("{ss sn sn so}", "method", probe->name, "value", "spread",
                             "observations", observations_to_json(&estimate->observations));
    if (has_value) {
        put_if_known(json, "value", estimate->value, ESTIMATE_DIGITS);
        put_if_known(json, "spread", estimate->spread * estimate->value, SPREAD_DIGITS);
        put_number(json, "repeats", (double)estimate->repeats);
        put_if_known(json, "lowest_sm", estimate->lowest_record, ESTIMATE_DIGITS);
        put_if_known(json, "highest_sm", estimate->highest_record, ESTIMATE_DIGITS);
        put_if_known(json, "held_s", estimate->held_s, SPREAD_DIGITS);
        put_if_known(json, "drift_pct", 100 * estimate->drift, SPREAD_DIGITS);
    }
    put_string(json, "state", ESTIMATE_STATE_NAMES[estimate->state]);
    put_string(json, "author", probe->by_model ? "model" : probe->by_user ? "user" : "template");
    put_string(json, "summary", probe->summary);
    put_string(json, "account", text_string(&estimate->account));
    if (estimate->curve.point_count)
        json_object_set_new(json, "curve", curve_to_json(&estimate->curve));
    return json;
}

static json_t *claims_to_json(const Ledger *ledger, const Quantity *quantity) {
    if (!quantity || isnan(claimed_value(ledger, quantity)))
        return json_array();
    return json_pack("[{ss ss so}]", "source", "driver", "name", quantity->claim, "value",
                     make_number(claimed_value(ledger, quantity)));
}

static void put_beside(json_t *json, const Ledger *ledger, const char *id) {
    Answer answer = answer_for(ledger, ledger_quantity(ledger, id));
    json_object_set_new(json, "beside",
                        json_pack("{ss so ss}", "quantity", id, "value", make_number(answer.value),
                                  "status", STATUS_NAMES[answer.status]));
}

static json_t *target_to_json(const Ledger *ledger, const Target *target) {
    const Quantity *quantity = target->quantity;
    Answer answer = answer_for(ledger, quantity);
    json_t *json = json_object(), *estimates = json_array();
    put_number(json, "value", answer.value);
    put_string(json, "unit", quantity ? quantity->unit->name : NULL);
    put_string(json, "status", STATUS_NAMES[answer.status]);
    put_string(json, "quantity", quantity ? quantity->id : NULL);
    put_string(json, "definition", quantity ? quantity->definition : NULL);
    for (size_t i = 0; answer.conclusion && i < answer.conclusion->verdict.estimate_count; i++)
        json_array_append_new(estimates,
                              estimate_to_json(&answer.conclusion->verdict.estimates[i]));
    put_string(json, "concluded_by", answer.conclusion ? ACTOR_NAMES[answer.conclusion->by] : NULL);
    json_object_set_new(json, "estimates", estimates);
    json_object_set_new(json, "claims", claims_to_json(ledger, quantity));
    if (quantity && quantity->beside)
        put_beside(json, ledger, quantity->beside);
    Text reasoning = {0};
    answer_explain(ledger, target, &reasoning);
    put_string(json, "reasoning", text_string(&reasoning));
    text_free(&reasoning);
    return json;
}

static json_t *model_to_json(const Ledger *ledger) {
    if (!ledger->briefing)
        return json_null();
    TokenUse tokens = ledger_tokens(ledger);
    return json_pack("{sO sO sI sI sI sb sb}", "name", json_object_get(ledger->briefing, "model"),
                     "provider", json_object_get(ledger->briefing, "provider"), "turns",
                     (json_int_t)ledger->turn_count, "input_tokens", (json_int_t)tokens.input,
                     "output_tokens", (json_int_t)tokens.output, "tokens_estimated",
                     tokens.estimated, "templates_hidden", ledger->templates_hidden);
}

static json_t *environment_to_json(const Ledger *ledger) {
    const Observation *sighting = ledger_sharing(ledger);
    if (!sighting)
        return json_array();
    return json_pack("[{ss ss so s[i]}]", "id", "shared_gpu", "summary",
                     "Another process was taking time slices on the GPU.", "time_share_pct",
                     make_number(round_significant(observed_share_pct(sighting), SPREAD_DIGITS)),
                     "observations", sighting->id);
}

json_t *evidence_to_json(const Ledger *ledger) {
    json_t *targets = json_object(), *supporting = json_object();
    for (size_t i = 0; i < ledger->target_count; i++)
        json_object_set_new(targets, ledger->targets[i].name,
                            target_to_json(ledger, &ledger->targets[i]));
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        if (!ledger_is_targeted(ledger, quantity))
            json_object_set_new(supporting, quantity->id,
                                target_to_json(ledger, &(Target){.quantity = quantity}));
    }
    return json_pack("{si so so so sO? sO so sO?}", "format", EVIDENCE_FORMAT, "targets", targets,
                     "environment", environment_to_json(ledger), "supporting", supporting,
                     "driver_claims", json_object_get(ledger->device, "claims"), "notes",
                     ledger->notes, "model", model_to_json(ledger), "timing",
                     json_object_get(ledger->end, "timing"));
}
