/* Evaluates one of a quantity's rules, and says in words why it does not hold. */
#include "agent/catalogue/rules.h"
#include "runtime/base/memory.h"

#include <math.h>
#include <string.h>

Values rule_values(const Rule *rule, const Values *scope) {
    Values named = {0};
    Error cannot_happen = {0}; /* the syntax was checked when the quantity was parsed */
    json_t *text = json_string(rule->holds.text);
    formula_read(text, &named, &cannot_happen);
    json_decref(text);
    for (size_t i = 0; i < named.count; i++)
        named.items[i].value = values_get(scope, named.items[i].name);
    return named;
}

static void describe_value(const Binding *named, Text *text) {
    static const struct {
        const char *name, *words;
    } WORDS[] = {{"value", "the result"},
                 {"mhz", "the clock in MHz"},
                 {"footprint", "the footprint"},

                 {CLAIMED_DRAM_PEAK, "the theoretical bandwidth in GB/s"}};
    const char *words = named->name;
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (strings_equal(WORDS[i].name, named->name))
            words = WORDS[i].words;
    int digits = named->value == floor(named->value) ? 12 : 6; /* a whole number is shown in full */
    text_add(text, "%s is %.*g", words, digits, named->value);
}

void cross_check_explain(const CrossCheck *check, Text *text) {
    text_add(text, "%s", check->rule->why);
    for (size_t i = 0; i < check->named.count; i++) {
        if (i == 0)
            text_add(text, ", but here ");
        else
            text_add(text, "%s", i + 1 < check->named.count ? ", " : " and ");
        describe_value(&check->named.items[i], text);
    }
}

bool cross_check_apply(const Rule *rule, const Values *scope, CrossCheck *check) {
    double holds;
    Error why_not = {0}; /* callers that need the cause ask rule_is_undefined */
    if (formula_evaluate(rule->holds, scope, &holds, &why_not) != FORMULA_OK)
        return false;
    *check = (CrossCheck){.rule = rule, .named = rule_values(rule, scope), .holds = holds != 0};
    return true;
}

bool rule_is_undefined(const Rule *rule, const Values *scope, Error *error) {
    double holds;
    return formula_evaluate(rule->holds, scope, &holds, error) == FORMULA_INVALID;
}

bool cross_check_rests_on_claims(const CrossCheck *check) {
    return values_have(&check->named, CLAIMED_DRAM_PEAK);
}

static bool rule_names(const Rule *rule, const char *name) {
    Values named = rule_values(rule, &(Values){0});
    bool has_it = values_have(&named, name);
    values_free(&named);
    return has_it;
}

bool quantity_preconditions_name(const Quantity *quantity, const char *id) {
    for (size_t i = 0; i < quantity->precondition_count; i++)
        if (rule_names(&quantity->preconditions[i], id))
            return true;
    return false;
}
