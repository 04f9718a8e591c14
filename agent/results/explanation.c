/* Writes the most useful keys of evidence.json, without those that are empty, and adds a summary in
 * words, what was checked and found normal, and a list of the kernels that ran. */
#include "agent/results/explanation.h"

#include "agent/environment/findings.h"
#include "agent/ledger/claims.h"
#include "agent/results/counter_summary.h"
#include "agent/results/evidence_parts.h"
#include "agent/results/target_answer.h"
#include "agent/results/timed_loop.h"
#include "agent/results/unreadable_code.h"

/* Removes each key whose value is null or an empty array, and returns the object. */
static json_t *without_empty_keys(json_t *object) {
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(object, next, key, value) {
        if (json_is_null(value) || (json_is_array(value) && !json_array_size(value)))
            json_object_del(object, key);
    }
    return object;
}

/* `factor` converts from the quantity's unit to the target's. */
static json_t *method_to_json(const Estimate *estimate, double factor) {
    json_t *json = json_object();
    put_string(json, "method", estimate->probe->name);
    put_string(json, "summary", estimate->probe->summary);
    put_string(json, "author", probe_author_id(estimate->probe));
    bool has_value = estimate_has_value(estimate);
    if (has_value) {
        put_if_known(json, "value", estimate->value * factor, ESTIMATE_DIGITS);
        put_if_known(json, "spread", estimate->spread * estimate->value * factor, SPREAD_DIGITS);
        put_number(json, "repeats", (double)estimate->repeats);
    }
    put_string(json, "state", ESTIMATE_STATE_NAMES[estimate->state]);
    if (has_value)
        put_if_known(json, "held_s", estimate->held_s, SPREAD_DIGITS);
    put_assurance(json, estimate);
    if (estimate_has_listing_to_show(estimate)) {
        Text quote = {0};
        quote_listing(estimate->listing, &quote);
        put_string(json, "timed_loop", text_string(&quote));
        text_free(&quote);
    }
    return json;
}

static json_t *target_to_json(const Ledger *ledger, const Target *target) {
    Text reasoning = {0};
    Answer answer = answer_to(ledger, target, &reasoning);
    const Verdict *verdict = answer.conclusion ? &answer.conclusion->verdict : &(Verdict){0};
    json_t *json = json_object(), *methods = json_array();
    json_object_set_new(json, "value", answer_to_json(answer));
    put_string(json, "unit", answer.unit);
    put_string(json, "status", STATUS_NAMES[answer.status]);
    if (answer_is_lower_bound(answer))
        json_object_set_new(json, "lower_bound", json_true());
    put_string(json, "source", answer_source_id(answer.from));
    put_rests_on_model(json, ledger, target, answer);
    put_string(json, "definition", target_definition(target));
    put_string(json, "reasoning", text_string(&reasoning));
    json_object_set_new(json, "claims",
                        reported_values_to_json(ledger, target->quantity, answer.factor));
    put_related_values(json, ledger, target, answer);
    json_object_set_new(json, "cross_checks", cross_checks_to_json(verdict));
    put_counters(json, ledger, target);
    for (size_t i = 0; i < verdict->estimate_count; i++)
        json_array_append_new(methods, method_to_json(&verdict->estimates[i], answer.factor));
    json_object_set_new(without_empty_keys(json), "methods", methods);
    text_free(&reasoning);
    return json;
}

static json_t *targets_to_json(const Ledger *ledger) {
    json_t *targets = json_object();
    for (size_t i = 0; i < ledger->target_count; i++)
        json_object_set_new(targets, ledger->targets[i].name,
                            target_to_json(ledger, &ledger->targets[i]));
    return targets;
}

/* The quantities that no target asks for, but that the run needed. */
static json_t *supporting_to_json(const Ledger *ledger) {
    json_t *supporting = json_object();
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        if (!ledger_is_targeted(ledger, quantity))
            json_object_set_new(supporting, quantity->id,
                                target_to_json(ledger, &(Target){.quantity = quantity}));
    }
    return supporting;
}

/* Returns the timed launches of every revision of each probe, by the probe's name. */
static Values count_timed_launches(const Ledger *ledger) {
    Values launches = {0};
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        const char *name = observation->action.probe->name;
        double count = values_have(&launches, name) ? values_get(&launches, name) : 0;
        for (size_t j = 0; j < observation->point_count; j++)
            count += (double)observation->points[j].result.run_count;
        values_set(&launches, name, count);
    }
    return launches;
}

/* Each probe that ran, with its first purpose and hypothesis, and its total of timed launches. */
static json_t *kernels_to_json(const Ledger *ledger) {
    Values launches = count_timed_launches(ledger);
    json_t *kernels = json_object();
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Action *action = &ledger->observations[i]->action;
        const char *name = action->probe->name;
        if (!json_object_get(kernels, name))
            json_object_set_new(kernels, name,
                                json_pack("{ss ss so so}", "does", action->probe->summary, "for",
                                          action->quantity->id, "hypothesis",
                                          make_string(text_string(&action->hypothesis)),
                                          "timed_launches",
                                          make_number(values_get(&launches, name))));
    }
    values_free(&launches);
    return kernels;
}

static void describe_lower_bounds(const Ledger *ledger, Text *text) {
    Text names = {0};
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        const Conclusion *conclusion = ledger_conclusion(ledger, target->quantity);
        if (conclusion && conclusion->verdict.is_lower_bound)
            text_join(&names, ", ", "%s", target->name);
    }
    if (names.length)
        text_add(text, " Only a lower bound is known for %s.", names.data);
    text_free(&names);
}

static json_t *summary_of(const Ledger *ledger, size_t kernel_count, const Environment *environment,
                          const CounterSummary *counters) {
    Text text = {0};
    text_add(&text,
             "sonde generated %zu CUDA microbenchmark%s, compiled with NVRTC, and ran %zu "
             "experiment%s. Each timed value is computed from kernel output. %s "
             "Values that the driver reports are not used in any measurement. Of %zu target%s: ",
             kernel_count, plural(kernel_count), ledger->observation_count,
             plural(ledger->observation_count), meaning_of_verified(ledger), ledger->target_count,
             plural(ledger->target_count));
    describe_status_counts(ledger, &text);
    text_add(&text, ".");
    describe_lower_bounds(ledger, &text);
    for (size_t i = 0; i < environment->finding_count; i++)
        if (!is_health_alert(environment->findings[i].issue))
            text_add(&text, " %s", environment->findings[i].summary);
    for (size_t i = 0; i < environment->normal_count; i++)
        text_add(&text, " %s", environment->normal[i].summary);
    text_add(&text, " %s", text_string(&counters->sentences));
    UnreadableCode unreadable = unreadable_code_of(ledger);
    if (unreadable.summary.length)
        text_add(&text, " %s", unreadable.summary.data);
    unreadable_code_free(&unreadable);
    if (!ledger_ended_with(ledger, STOP_NONE))
        text_add(&text, " The run had not finished when this was written.");
    json_t *summary = make_string(text.data);
    text_free(&text);
    return summary;
}

static json_t *whole_run_to_json(const Ledger *ledger, const Environment *environment) {
    return without_empty_keys(
        json_pack("{so so so so? sO? sO? so so sO?}", "environment_normal",
                  environment_normal_to_json(environment), "environment_skipped",
                  environment_skipped_to_json(environment), "counters", ncu_runs_to_json(ledger),
                  "program", ledger->program.is_named ? program_to_json(ledger) : NULL,
                  "driver_claims", claims_of(ledger, SOURCE_DRIVER), "nvml_claims",
                  claims_of(ledger, SOURCE_NVML), "notes", string_list_to_json(&ledger->notes),
                  "model", model_to_json(ledger), "timing", ledger->end.timing));
}

json_t *explanation_to_json(const Ledger *ledger) {
    Environment environment = environment_of(ledger);
    json_t *kernels = kernels_to_json(ledger);
    CounterSummary counters = counter_summary_of(ledger);
    json_t *explanation = json_pack(
        "{so so so so so}", "summary",
        summary_of(ledger, json_object_size(kernels), &environment, &counters), "environment",
        environment_findings_to_json(&environment), "targets", targets_to_json(ledger),
        "supporting", supporting_to_json(ledger), "kernels", kernels);
    put_unreadable_code(explanation, ledger);
    json_object_set_new(explanation, "counter_summary", counter_summary_to_json(&counters));
    text_free(&counters.sentences);
    json_object_update_new(explanation, whole_run_to_json(ledger, &environment));
    environment_free(&environment);
    return explanation;
}
