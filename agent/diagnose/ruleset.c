#include "agent/diagnose/ruleset.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

size_t knowledge_slot(const Ruleset *ruleset, const char *name) {
    json_t *slot = json_object_get(ruleset->slots, name);
    return slot ? (size_t)json_integer_value(slot) : SIZE_MAX;
}

static size_t add_slot(Ruleset *ruleset, Fact fact) {
    json_object_set_new(ruleset->slots, fact.name, json_integer((json_int_t)ruleset->fact_count));
    *PUSH(ruleset->facts, ruleset->fact_count) = fact;
    return ruleset->fact_count - 1;
}

/* A name that is no earlier fact is a metric. */
static size_t slot_for(Ruleset *ruleset, const char *name) {
    if (knowledge_slot(ruleset, name) == SIZE_MAX)
        json_object_set_new(ruleset->wanted.ids, name,
                            json_integer((json_int_t)add_slot(ruleset, (Fact){.name = name})));
    return knowledge_slot(ruleset, name);
}

static Derivation read_formula(const Ruleset *ruleset, json_t *json, Error *error) {
    Derivation way = {.kind = WAY_FORMULA};
    way.formula = formula_read(json, &way.scope, error);
    way.inputs = allocate(way.scope.count, sizeof *way.inputs);
    for (size_t i = 0; i < way.scope.count; i++) {
        way.inputs[i] = knowledge_slot(ruleset, way.scope.items[i].name);
        if (way.inputs[i] == SIZE_MAX)
            error_set(error, "%s is no fact", way.scope.items[i].name);
    }
    return way;
}

static Derivation read_way(Ruleset *ruleset, json_t *json, Error *error) {
    if (json_object_get(json, "is"))
        return read_formula(ruleset, json_object_get(json, "is"), error);
    Derivation way = {.kind = json_is_string(json)           ? WAY_FIRST
                              : json_object_get(json, "sum") ? WAY_SUM
                                                             : WAY_MAX};
    json_t *names = json_object_iter_value(json_object_iter(json));
    size_t count = names ? json_array_size(names) : 1;
    way.inputs = allocate(count, sizeof *way.inputs);
    for (size_t i = 0; i < count; i++) {
        way.inputs[i] = slot_for(ruleset, names ? string_at(names, i) : json_string_value(json));
        PUSH(way.scope.items, way.scope.count);
    }
    return way;
}

double way_value(const Derivation *way, const double values[]) {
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

static void read_facts(Ruleset *ruleset, Error *error) {
    const char *name;
    json_t *entry;
    json_object_foreach(json_object_get(ruleset->facts_json, "facts"), name, entry) {
        Fact fact = {.name = name};
        for (size_t i = 0; i < json_array_size(entry); i++)
            *PUSH(fact.ways, fact.way_count) = read_way(ruleset, json_array_get(entry, i), error);
        add_slot(ruleset, fact);
    }
    json_object_foreach(json_object_get(ruleset->facts_json, "labels"), name, entry) {
        json_object_set_new(ruleset->wanted.ids, name,
                            json_integer((json_int_t)slot_for(ruleset, json_string_value(entry))));
    }
    json_object_foreach(json_object_get(ruleset->facts_json, "quotes"), name, entry) {
        *PUSH(ruleset->quotes, ruleset->quote_count) =
            (Quote){pattern_compile(json_string_value(entry), error), slot_for(ruleset, name)};
    }
    json_t *tracks = json_object_get(ruleset->facts_json, "timeline");
    for (size_t i = 0; (entry = json_array_get(tracks, i)); i++)
        *PUSH(ruleset->tracks, ruleset->track_count) =
            (Track){entry, pattern_compile(string_in(entry, "metric"), error)};
    ruleset->wanted.id_count = ruleset->fact_count;
}

/* A case takes from its rule whatever it does not give itself. */
static void read_case(const Ruleset *ruleset, json_t *rule, json_t *json, Case *into,
                      Error *error) {
    into->json = json_copy(rule);
    json_object_update(into->json, json);
    into->when = read_formula(ruleset, json_object_get(into->json, "when"), error);
    into->saves = read_formula(ruleset, json_object_get(into->json, "saves"), error);
    if (json_object_get(into->json, "blame"))
        into->blame = read_formula(ruleset, json_object_get(into->json, "blame"), error);
    if (json_object_get(into->json, "holds_up"))
        into->holds_up = read_formula(ruleset, json_object_get(into->json, "holds_up"), error);
    if (string_in(into->json, "opcodes"))
        into->opcodes = pattern_compile(string_in(into->json, "opcodes"), error);
    json_t *unless = json_object_get(into->json, "unless"),
           *evidence = json_object_get(into->json, "evidence");
    for (size_t i = 0; i < json_array_size(unless); i++)
        *PUSH(into->unless, into->unless_count) =
            read_formula(ruleset, json_array_get(unless, i), error);
    for (size_t i = 0; i < json_array_size(evidence); i++)
        if (knowledge_slot(ruleset, string_at(evidence, i)) == SIZE_MAX)
            error_set(error, "%s is no fact", string_at(evidence, i));
}

static void read_rules(Ruleset *ruleset, Error *error) {
    json_t *rules = json_object_get(ruleset->rules_json, "rules");
    for (size_t i = 0; i < json_array_size(rules); i++) {
        json_t *json = json_array_get(rules, i), *cases = json_object_get(json, "cases");
        DiagnosisRule *rule = PUSH(ruleset->rules, ruleset->rule_count);
        *rule = (DiagnosisRule){.json = json,
                                .id = string_in(json, "id"),
                                .is_limit = json_is_true(json_object_get(json, "limit"))};
        for (size_t j = 0; j < json_array_size(cases); j++)
            read_case(ruleset, json, json_array_get(cases, j), PUSH(rule->cases, rule->case_count),
                      error);
    }
}

bool ruleset_load(Ruleset *ruleset, Error *error) {
    *ruleset = (Ruleset){.facts_json = embedded_json("diagnosis/facts.json", error),
                         .rules_json = embedded_json("diagnosis/rules.json", error),
                         .cards = embedded_json("chips.json", error),
                         .slots = json_object(),
                         .wanted.ids = json_object()};
    read_facts(ruleset, error);
    read_rules(ruleset, error);
    return !error_is_set(error);
}

static void way_free(Derivation *way) {
    values_free(&way->scope);
    free(way->inputs);
}

static void ways_free(Derivation *ways, size_t count) {
    for (size_t i = 0; i < count; i++)
        way_free(&ways[i]);
    free(ways);
}

void ruleset_free(Ruleset *ruleset) {
    for (size_t i = 0; i < ruleset->fact_count; i++)
        ways_free(ruleset->facts[i].ways, ruleset->facts[i].way_count);
    for (DiagnosisRule *rule = ruleset->rules; rule < ruleset->rules + ruleset->rule_count;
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
    for (size_t i = 0; i < ruleset->quote_count; i++)
        pattern_free(ruleset->quotes[i].pattern);
    for (size_t i = 0; i < ruleset->track_count; i++)
        pattern_free(ruleset->tracks[i].metric);
    free(ruleset->tracks);
    free(ruleset->facts);
    free(ruleset->rules);
    free(ruleset->quotes);
    json_t *const held[] = {ruleset->facts_json, ruleset->rules_json, ruleset->cards,
                            ruleset->slots, ruleset->wanted.ids};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        json_decref(held[i]);
}
