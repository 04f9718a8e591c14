/* Builds evidence.json, copies its most useful keys, and adds a summary in words and a list of the
 * kernels that ran. */
#include "agent/results/explanation.h"

#include "agent/results/evidence.h"
#include "agent/results/target_answer.h"

/* A new object with those of the keys whose values are neither null nor an empty array. */
static json_t *excerpt(json_t *object, const char *const keys[]) {
    json_t *part = json_object();
    for (const char *const *key = keys; *key; key++) {
        json_t *value = json_object_get(object, *key);
        bool is_empty_array = json_is_array(value) && !json_array_size(value);
        if (value && !json_is_null(value) && !is_empty_array)
            json_object_set(part, *key, value);
    }
    return part;
}

static json_t *abridge_targets(json_t *targets) {
    static const char *const of_target[] = {
        "value",  "unit",       "status",       "source",  "definition",     "reasoning", "claims",
        "beside", "card_total", "cross_checks", "counter", "counter_checks", NULL};
    static const char *const of_method[] = {"method",  "summary", "author", "value", "spread",
                                            "repeats", "state",   "held_s", NULL};
    json_t *abridged = json_object(), *target;
    const char *name;
    json_object_foreach(targets, name, target) {
        json_t *entry = excerpt(target, of_target), *methods = json_array(),
               *estimates = json_object_get(target, "estimates");
        for (size_t i = 0; i < json_array_size(estimates); i++)
            json_array_append_new(methods, excerpt(json_array_get(estimates, i), of_method));
        json_object_set_new(entry, "methods", methods);
        json_object_set_new(abridged, name, entry);
    }
    return abridged;
}

/* Each probe that ran, with its first purpose and hypothesis, and its total of timed launches. */
static json_t *kernels_to_json(const Ledger *ledger) {
    json_t *kernels = json_object();
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        const Action *action = &observation->action;
        if (!json_object_get(kernels, action->probe->name))
            json_object_set_new(kernels, action->probe->name,
                                json_pack("{ss ss so si}", "does", action->probe->summary, "for",
                                          action->quantity->id, "hypothesis",
                                          make_string(text_string(&action->hypothesis)),
                                          "timed_launches", 0));
        json_t *kernel = json_object_get(kernels, action->probe->name);
        double launches = number_in(kernel, "timed_launches");
        for (size_t j = 0; j < observation->point_count; j++)
            launches += (double)observation->points[j].result.run_count;
        put_number(kernel, "timed_launches", launches);
    }
    return kernels;
}

static json_t *summary_of(const Ledger *ledger, size_t kernel_count, json_t *findings) {
    Text text = {0};
    text_add(&text,
             "sonde generated %zu CUDA microbenchmark%s, compiled with NVRTC, and ran %zu "
             "experiment%s. Each timed value is computed from kernel output. A value is verified "
             "if two independent methods agree; a limit is verified if it launches and one more is "
             "refused. Values that the driver reports are not used in any measurement. "
             "Of %zu target%s: ",
             kernel_count, plural(kernel_count), ledger->observation_count,
             plural(ledger->observation_count), ledger->target_count, plural(ledger->target_count));
    describe_status_counts(ledger, &text);
    text_add(&text, ".");
    for (size_t i = 0; i < json_array_size(findings); i++)
        text_add(&text, " %s", string_in(json_array_get(findings, i), "summary"));
    if (!ledger_ended_with(ledger, STOP_NONE))
        text_add(&text, " The run had not finished when this was written.");
    json_t *summary = make_string(text.data);
    text_free(&text);
    return summary;
}

json_t *explanation_to_json(const Ledger *ledger) {
    static const char *const copied_keys[] = {"environment_skipped",
                                              "counters",
                                              "program",
                                              "driver_claims",
                                              "nvml_claims",
                                              "notes",
                                              "model",
                                              "timing",
                                              NULL};
    json_t *evidence = evidence_to_json(ledger), *kernels = kernels_to_json(ledger);
    json_t *findings = json_object_get(evidence, "environment");
    json_t *explanation = json_pack(
        "{so sO so so so}", "summary", summary_of(ledger, json_object_size(kernels), findings),
        "environment", findings, "targets", abridge_targets(json_object_get(evidence, "targets")),
        "supporting", abridge_targets(json_object_get(evidence, "supporting")), "kernels", kernels);
    json_object_update_new(explanation, excerpt(evidence, copied_keys));
    json_decref(evidence);
    return explanation;
}
