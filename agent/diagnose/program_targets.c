#include "agent/diagnose/program_targets.h"

#include <math.h>

#include "agent/diagnose/phrases.h"
#include "runtime/base/memory.h"

static void add_finding(json_t *finding, Text *text) {
    json_t *line = json_array_get(json_object_get(finding, "lines"), 0);
    const char *fix = string_in(json_array_get(json_object_get(finding, "fixes"), 0), "fix");
    text_join(text, " ", "%s", string_in(finding, "id"));
    describe_saving(finding, text);
    text_add(text, ". %s", string_in(finding, "cause"));
    if (line) {
        char *place = place_of(line);
        text_add(text, " It lies at %s.", place);
        free(place);
    }
    if (fix)
        text_add(text, " Fix: %s", fix);
}

static json_t *text_on(const Facts *facts, json_t *diagnosis, json_t *topic) {
    json_t *findings = json_object_get(diagnosis, "findings"),
           *only = json_object_get(topic, "findings");
    const char *category = string_in(diagnosis, "category");
    Text text = {0};
    facts_tell(facts, json_object_get(topic, "sentences"), &text);
    if (!only && category)
        text_add(&text,
                 strings_equal(category, "underutilized") ? "The GPU is %s."
                                                          : "The kernel is %s-bound.",
                 category);
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!only || strings_contain(only, string_in(json_array_get(findings, i), "id")))
            add_finding(json_array_get(findings, i), &text);
    if (!only && !json_array_size(findings))
        text_join(&text, " ", "%s", string_in(diagnosis, "summary"));
    if (!only)
        text_join(&text, " ", "%s", string_in(diagnosis, "reasoning"));
    json_t *json = make_string(text.data);
    text_free(&text);
    return json;
}

json_t *topic_answer(const KernelGroups *study, json_t *diagnosis, json_t *topic) {
    Facts facts = facts_of(study->ruleset, &study->report, study->groups->typical);
    const char *name = string_in(topic, "fact");
    double value = name ? fact(&facts, name) : (double)NAN;
    json_t *evidence = json_array();
    if (!isnan(value))
        facts_cite(&facts, knowledge_slot(study->ruleset, name), evidence);
    json_t *answer = json_pack("{so so}", "value",
                               name ? make_number(round_significant(value, SIGNIFICANT_DIGITS))
                                    : text_on(&facts, diagnosis, topic),
                               "evidence", evidence);
    facts_free(&facts);
    return answer;
}
