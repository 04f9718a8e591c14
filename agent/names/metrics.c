/* Compiles every rule of metrics.json into one list of regular expressions, in the file's order.
 * That file's "about" says what each section does. */
#include "agent/names/metrics.h"

#include <ctype.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/names/words.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"
#include "runtime/ncu/ncu.h"

typedef enum {
    RULE_LOOSE,
    RULE_SHAPE,
    RULE_CORRECTION,
    RULE_SPELLING,
    RULE_SUFFIX,
    RULE_PLAN,
    RULE_TOPIC,
} RuleKind;

typedef struct {
    RuleKind kind;
    json_t *entry;
    Pattern *pattern;
} MetricRule;

struct MetricRules {
    json_t *json;
    MetricRule *items;
    size_t count;
};

MetricRules *metric_rules_load(Error *error) {
    static const char *const sections[] = {[RULE_LOOSE] = "loose",
                                           [RULE_SHAPE] = "shapes",
                                           [RULE_CORRECTION] = "corrections",
                                           [RULE_SPELLING] = "spellings",
                                           [RULE_SUFFIX] = "suffixes",
                                           [RULE_PLAN] = "plans",
                                           [RULE_TOPIC] = "topics"};
    MetricRules *rules = NEW(MetricRules);
    rules->json = embedded_json("names/metrics.json", error);
    for (RuleKind kind = 0; kind < COUNT_OF(sections); kind++) {
        json_t *list = json_object_get(rules->json, sections[kind]);
        for (size_t i = 0; i < json_array_size(list); i++) {
            json_t *entry = json_array_get(list, i);
            *PUSH(rules->items, rules->count) =
                (MetricRule){kind, entry, pattern_compile(string_in(entry, "match"), error)};
        }
    }
    if (!error_is_set(error))
        return rules;
    metric_rules_free(rules);
    return NULL;
}

void metric_rules_free(MetricRules *rules) {
    if (!rules)
        return;
    for (size_t i = 0; i < rules->count; i++)
        pattern_free(rules->items[i].pattern);
    free(rules->items);
    json_decref(rules->json);
    free(rules);
}

static const MetricRule *first_match(const MetricRules *rules, RuleKind kind, const char *subject) {
    for (const MetricRule *rule = rules->items; rule < rules->items + rules->count; rule++)
        if (rule->kind == kind && pattern_finds(rule->pattern, subject))
            return rule;
    return NULL;
}

/* The subject as the rule rewrites it. NULL if the rule is NULL, is of another kind, or does not
 * match. */
static char *rewrite(const MetricRule *rule, RuleKind kind, const char *subject) {
    if (!rule || rule->kind != kind)
        return NULL;
    return pattern_replace(rule->pattern, subject, string_in(rule->entry, "to"));
}

/* Applies every correction in turn. It frees `metric` if it gives another string. */
static char *corrected(const MetricRules *rules, char *metric) {
    for (size_t i = 0; i < rules->count; i++) {
        char *better = rewrite(&rules->items[i], RULE_CORRECTION, metric);
        if (better) {
            free(metric);
            metric = better;
        }
    }
    return metric;
}

static char *trimmed_lower(const char *name) {
    name += strspn(name, " \t");
    size_t length = strlen(name);
    while (length && isspace((unsigned char)name[length - 1]))
        length--;
    char *lower = format_string("%.*s", (int)length, name);
    to_lower_case(lower);
    return lower;
}

char *metric_named(const MetricRules *rules, const char *name, bool *is_sure) {
    char *letters = name_squash(name), *lower = trimmed_lower(name);
    char *metric = rewrite(first_match(rules, RULE_LOOSE, letters), RULE_LOOSE, letters);
    const MetricRule *shape =
        ncu_is_metric_name(lower) ? first_match(rules, RULE_SHAPE, lower) : NULL;
    *is_sure = metric || (shape && json_is_true(json_object_get(shape->entry, "sure")));
    if (!metric && shape)
        metric = copy_string(lower);
    free(letters);
    free(lower);
    return metric ? corrected(rules, metric) : NULL;
}

/* Replaces the array with one that also has every rewriting of each name by the rules of that kind.
 * A name that was rewritten stays only with `keep_originals`. */
static json_t *expanded(const MetricRules *rules, RuleKind kind, json_t *names,
                        bool keep_originals) {
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (keep_originals || !first_match(rules, kind, string_at(names, i)))
            json_array_append(all, json_array_get(names, i));
        for (size_t j = 0; j < rules->count; j++) {
            char *other = rewrite(&rules->items[j], kind, string_at(names, i));
            if (other && !strings_contain(all, other) && ncu_is_metric_name(other))
                json_array_append_new(all, json_string(other));
            free(other);
        }
    }
    json_decref(names);
    return all;
}

/* A name with no suffix is replaced by that name with each likely suffix. ncu passes over an
 * unknown name that has a suffix, but an unknown one without would make its whole run fail. */
json_t *metric_plan(const MetricRules *rules, const char *metric) {
    json_t *plan = json_pack("{ss}", "metric", metric);
    json_t *spellings = expanded(rules, RULE_SPELLING, json_pack("[s]", metric), true);
    json_object_set_new(plan, "spellings", expanded(rules, RULE_SUFFIX, spellings, false));
    json_object_update(plan, first_match(rules, RULE_PLAN, metric)->entry);
    json_object_del(plan, "match");
    return plan;
}

json_t *topic_named(const MetricRules *rules, const char *name) {
    char *letters = name_squash(name);
    const MetricRule *rule = first_match(rules, RULE_TOPIC, letters);
    free(letters);
    json_t *topic = rule ? json_deep_copy(rule->entry) : NULL;
    json_object_del(topic, "match");
    json_object_set_new(topic, "of_program", json_true());
    return topic;
}
