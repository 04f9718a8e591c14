#include "agent/diagnose/ruleset.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

size_t knowledge_slot(const Knowledge *knowledge, const char *name) {
    json_t *slot = json_object_get(knowledge->slots, name);
    return slot ? (size_t)json_integer_value(slot) : SIZE_MAX;
}

static size_t add_slot(Knowledge *knowledge, Fact fact) {
    json_object_set_new(knowledge->slots, fact.name,
                        json_integer((json_int_t)knowledge->fact_count));
    *PUSH(knowledge->facts, knowledge->fact_count) = fact;
    return knowledge->fact_count - 1;
}

/* A name that is no earlier fact is a metric. */
static size_t slot_for(Knowledge *knowledge, const char *name) {
    if (knowledge_slot(knowledge, name) == SIZE_MAX)
        json_object_set_new(knowledge->wanted.ids, name,
                            json_integer((json_int_t)add_slot(knowledge, (Fact){.name = name})));
    return knowledge_slot(knowledge, name);
}

static Way read_formula(const Knowledge *knowledge, json_t *json, Error *error) {
    Way way = {.kind = WAY_FORMULA};
    way.formula = formula_read(json, &way.scope, error);
    way.inputs = allocate(way.scope.count, sizeof *way.inputs);
    for (size_t i = 0; i < way.scope.count; i++) {
        way.inputs[i] = knowledge_slot(knowledge, way.scope.items[i].name);
        if (way.inputs[i] == SIZE_MAX)
            error_set(error, "%s is no fact", way.scope.items[i].name);
    }
    return way;
}

static Way read_way(Knowledge *knowledge, json_t *json, Error *error) {
    if (json_object_get(json, "is"))
        return read_formula(knowledge, json_object_get(json, "is"), error);
    Way way = {.kind = json_is_string(json)           ? WAY_FIRST
                       : json_object_get(json, "sum") ? WAY_SUM
                                                      : WAY_MAX};
    json_t *names = json_object_iter_value(json_object_iter(json));
    size_t count = names ? json_array_size(names) : 1;
    way.inputs = allocate(count, sizeof *way.inputs);
    for (size_t i = 0; i < count; i++) {
        way.inputs[i] = slot_for(knowledge, names ? string_at(names, i) : json_string_value(json));
        PUSH(way.scope.items, way.scope.count);
    }
    return way;
}

double way_value(const Way *way, const double values[]) {
    double result = NAN;
    for (size_t i = 0; i < way->scope.count; i++) {
        double value = way->scope.items[i].value = values[way->inputs[i]];
        if (way->kind == WAY_FORMULA && isnan(value))
            return NAN;
        result =
            way->kind == WAY_SUM && !isnan(result + value) ? result + value : fmax(result, value);
    }
    if (way->kind == WAY_FORMULA) {
        Error error;
        error.message[0] = '\0';
        result = formula_value(way->formula, &way->scope, NAN, &error);
    }
    return isfinite(result) ? result : (double)NAN;
}

static void read_facts(Knowledge *knowledge, Error *error) {
    const char *name;
    json_t *entry;
    json_object_foreach(json_object_get(knowledge->facts_json, "facts"), name, entry) {
        Fact fact = {.name = name};
        for (size_t i = 0; i < json_array_size(entry); i++)
            *PUSH(fact.ways, fact.way_count) = read_way(knowledge, json_array_get(entry, i), error);
        add_slot(knowledge, fact);
    }
    json_object_foreach(json_object_get(knowledge->facts_json, "labels"), name, entry) {
        json_object_set_new(
            knowledge->wanted.ids, name,
            json_integer((json_int_t)slot_for(knowledge, json_string_value(entry))));
    }
    json_object_foreach(json_object_get(knowledge->facts_json, "quotes"), name, entry) {
        *PUSH(knowledge->quotes, knowledge->quote_count) =
            (Quote){pattern_compile(json_string_value(entry), error), slot_for(knowledge, name)};
    }
    json_t *tracks = json_object_get(knowledge->facts_json, "timeline");
    for (size_t i = 0; (entry = json_array_get(tracks, i)); i++)
        *PUSH(knowledge->tracks, knowledge->track_count) =
            (Track){entry, pattern_compile(string_in(entry, "metric"), error)};
    knowledge->wanted.id_count = knowledge->fact_count;
}

/* A case takes from its rule whatever it does not give itself. */
static void read_case(const Knowledge *knowledge, json_t *rule, json_t *json, Case *into,
                      Error *error) {
    into->json = json_copy(rule);
    json_object_update(into->json, json);
    into->when = read_formula(knowledge, json_object_get(into->json, "when"), error);
    into->saves = read_formula(knowledge, json_object_get(into->json, "saves"), error);
    if (json_object_get(into->json, "blame"))
        into->blame = read_formula(knowledge, json_object_get(into->json, "blame"), error);
    if (json_object_get(into->json, "holds_up"))
        into->holds_up = read_formula(knowledge, json_object_get(into->json, "holds_up"), error);
    if (string_in(into->json, "opcodes"))
        into->opcodes = pattern_compile(string_in(into->json, "opcodes"), error);
    json_t *unless = json_object_get(into->json, "unless"),
           *evidence = json_object_get(into->json, "evidence");
    for (size_t i = 0; i < json_array_size(unless); i++)
        *PUSH(into->unless, into->unless_count) =
            read_formula(knowledge, json_array_get(unless, i), error);
    for (size_t i = 0; i < json_array_size(evidence); i++)
        if (knowledge_slot(knowledge, string_at(evidence, i)) == SIZE_MAX)
            error_set(error, "%s is no fact", string_at(evidence, i));
}

static void read_rules(Knowledge *knowledge, Error *error) {
    json_t *rules = json_object_get(knowledge->rules_json, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        json_t *json = json_array_get(rules, i), *cases = json_object_get(json, "cases");
        DiagnosisRule *rule = PUSH(knowledge->rules, knowledge->rule_count);
        *rule = (DiagnosisRule){.json = json,
                                .id = string_in(json, "id"),
                                .is_limit = json_is_true(json_object_get(json, "limit"))};
        for (size_t j = 0; j < json_array_size(cases); j++)
            read_case(knowledge, json, json_array_get(cases, j),
                      PUSH(rule->cases, rule->case_count), error);
    }
}

bool knowledge_load(Knowledge *knowledge, Error *error) {
    *knowledge = (Knowledge){.facts_json = embedded_json("diagnosis/facts.json", error),
                             .rules_json = embedded_json("diagnosis/rules.json", error),
                             .cards = embedded_json("diagnosis/cards.json", error),
                             .slots = json_object(),
                             .wanted.ids = json_object()};
    read_facts(knowledge, error);
    read_rules(knowledge, error);
    return !error_is_set(error);
}

static void way_free(Way *way) {
    values_free(&way->scope);
    free(way->inputs);
}

static void ways_free(Way *ways, size_t count) {
    for (size_t i = 0; i < count; i++)
        way_free(&ways[i]);
    free(ways);
}

void knowledge_free(Knowledge *knowledge) {
    for (size_t i = 0; i < knowledge->fact_count; i++)
        ways_free(knowledge->facts[i].ways, knowledge->facts[i].way_count);
    for (DiagnosisRule *rule = knowledge->rules; rule < knowledge->rules + knowledge->rule_count;
         rule++) {
        for (Case *each = rule->cases; each < rule->cases + rule->case_count; each++) {
            way_free(&each->when);
            way_free(&each->saves);
            way_free(&each->blame);
            way_free(&each->holds_up);
            pattern_free(each->opcodes);
            ways_free(each->unless, each->unless_count);
            json_decref(each->json);
        }
        free(rule->cases);
    }
    for (size_t i = 0; i < knowledge->quote_count; i++)
        pattern_free(knowledge->quotes[i].pattern);
    for (size_t i = 0; i < knowledge->track_count; i++)
        pattern_free(knowledge->tracks[i].metric);
    free(knowledge->tracks);
    free(knowledge->facts);
    free(knowledge->rules);
    free(knowledge->quotes);
    json_t *const held[] = {knowledge->facts_json, knowledge->rules_json, knowledge->cards,
                            knowledge->slots, knowledge->wanted.ids};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        json_decref(held[i]);
}
