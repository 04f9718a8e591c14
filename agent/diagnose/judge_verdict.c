/* Writes a model's verdict as the "judge" of a diagnosis's JSON, and frees it. */
#include "agent/diagnose/judge_verdict.h"

#include "runtime/base/memory.h"

static json_t *cause_to_json(const JudgedCause *cause) {
    json_t *fixes = json_array();
    for (size_t i = 0; i < cause->fix_count; i++)
        json_array_append_new(fixes,
                              json_pack("{so so}", "fix", make_string(cause->fixes[i].text),
                                        "rationale", make_string(cause->fixes[i].rationale)));
    return json_pack("{so so so}", "cause", make_string(cause->text), "evidence",
                     evidence_list_to_json(cause->evidence), "fixes", fixes);
}

static json_t *bottleneck_to_json(const JudgedBottleneck *bottleneck) {
    json_t *json = json_object(), *causes = json_array();
    put_string(json, "category", CATEGORY_NAMES[bottleneck->category]);
    put_string(json, "summary", bottleneck->summary);
    put_string(json, "reasoning", bottleneck->reasoning);
    for (size_t i = 0; i < bottleneck->cause_count; i++)
        json_array_append_new(causes, cause_to_json(&bottleneck->causes[i]));
    json_object_set_new(json, "causes", causes);
    return json;
}

json_t *judge_verdict_to_json(const JudgeVerdict *verdict) {
    json_t *bottlenecks = json_array(), *dropped = json_array();
    for (size_t i = 0; i < verdict->bottleneck_count; i++)
        json_array_append_new(bottlenecks, bottleneck_to_json(&verdict->bottlenecks[i]));
    for (size_t i = 0; i < verdict->dropped_count; i++)
        json_array_append_new(dropped, json_pack("{so so}", "claim",
                                                 make_string(verdict->dropped[i].statement), "why",
                                                 make_string(verdict->dropped[i].reason)));
    return json_pack("{so so so}", "model", make_string(verdict->model), "bottlenecks", bottlenecks,
                     "dropped", dropped);
}

void judged_cause_free(JudgedCause *cause) {
    for (size_t i = 0; i < cause->fix_count; i++) {
        free(cause->fixes[i].text);
        free(cause->fixes[i].rationale);
    }
    free(cause->fixes);
    free(cause->evidence.items);
    free(cause->text);
}

void judged_bottleneck_free(JudgedBottleneck *bottleneck) {
    for (size_t i = 0; i < bottleneck->cause_count; i++)
        judged_cause_free(&bottleneck->causes[i]);
    free(bottleneck->causes);
    free(bottleneck->summary);
    free(bottleneck->reasoning);
}

void judge_verdict_free(JudgeVerdict *verdict) {
    if (!verdict)
        return;
    for (size_t i = 0; i < verdict->bottleneck_count; i++)
        judged_bottleneck_free(&verdict->bottlenecks[i]);
    for (size_t i = 0; i < verdict->dropped_count; i++) {
        free(verdict->dropped[i].statement);
        free(verdict->dropped[i].reason);
    }
    free(verdict->bottlenecks);
    free(verdict->dropped);
    free(verdict->model);
    free(verdict);
}
