/* A number is one of the launch's facts. A text is put together from the topic's own sentences, and
 * from the cause, the place and the first fix of each finding. */
#include "agent/diagnose/program_targets.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/diagnose/phrases.h"
#include "runtime/base/memory.h"

Topic topic_from_json(const json_t *json) {
    return (Topic){.fact = string_in(json, "fact"),
                   .sentences = string_list_from_json(member(json, "sentences")),
                   .is_narrow = member(json, "findings") != NULL,
                   .finding_ids = string_list_from_json(member(json, "findings"))};
}

void topic_free(Topic *topic) {
    string_list_free(&topic->sentences);
    string_list_free(&topic->finding_ids);
}

static void add_finding(const Finding *finding, Text *text) {
    char *title = finding_title(finding);
    text_join(text, " ", "%s. %s", title, finding->cause);
    free(title);
    if (finding->lines.count) {
        char *location = source_location(finding->lines.items[0].source);
        text_add(text, " It is at %s.", location);
        free(location);
    }
    if (finding->fix_count)
        text_add(text, " Fix: %s", finding->fixes[0].text);
}

static void describe_whole_diagnosis(const Diagnosis *diagnosis, Text *text) {
    if (diagnosis->category == CATEGORY_UNDERUTILIZED)
        text_join(text, " ", "The GPU is underutilized.");
    else if (diagnosis->category != CATEGORY_UNKNOWN)
        text_join(text, " ", "The kernel is %s-bound.", CATEGORY_NAMES[diagnosis->category]);
    for (size_t i = 0; i < diagnosis->finding_count; i++)
        add_finding(&diagnosis->findings[i], text);
    if (!diagnosis->finding_count)
        text_join(text, " ", "%s", diagnosis->summary);
    text_join(text, " ", "%s", diagnosis->reasoning);
}

static char *text_answer(const Topic *topic, const Diagnosis *diagnosis) {
    Text text = {0};
    facts_add_sentences(&diagnosis->facts, &topic->sentences, &text);
    if (!topic->is_narrow)
        describe_whole_diagnosis(diagnosis, &text);
    for (size_t i = 0; topic->is_narrow && i < diagnosis->finding_count; i++)
        if (string_list_has(&topic->finding_ids, diagnosis->findings[i].rule->id))
            add_finding(&diagnosis->findings[i], &text);
    return text.data;
}

TopicAnswer topic_answer(const Topic *topic, const Diagnosis *diagnosis) {
    if (!topic->fact)
        return (TopicAnswer){.value = NAN, .text = text_answer(topic, diagnosis)};
    const Facts *facts = &diagnosis->facts;
    TopicAnswer answer = {.value = round_significant(fact(facts, topic->fact), SIGNIFICANT_DIGITS)};
    if (!isnan(answer.value))
        facts_cite(facts, ruleset_slot(facts->ruleset, topic->fact), &answer.evidence);
    return answer;
}

json_t *topic_answer_to_json(const TopicAnswer *answer) {
    json_t *value = answer->text ? make_string(answer->text) : make_number(answer->value);
    return json_pack("{so so}", "value", value, "evidence",
                     evidence_list_to_json(answer->evidence));
}

void topic_answer_free(TopicAnswer *answer) {
    free(answer->text);
    free(answer->evidence.items);
}
