/* A value is kept as one text, whichever way it was written, so that 64 and "64" are the same. */
#include "agent/tune/parameter.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "agent/tune/value_list.h"
#include "runtime/base/memory.h"

enum { MAX_VALUE_BYTES = 400 };

/* Returns the JSON number or boolean that the text spells, or NULL. */
static json_t *literal_in(const char *text) {
    json_t *json = json_loads(text, JSON_DECODE_ANY, NULL);
    if (json_is_number(json) || json_is_boolean(json))
        return json;
    json_decref(json);
    return NULL;
}

/* The text keeps a point or an exponent, so that the compiler takes it for a float too. */
static char *real_as_text(double real) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", real);
    if (strtod(digits, NULL) != real)
        snprintf(digits, sizeof digits, "%.17g", real);
    return format_string("%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
}

static char *value_as_text(json_t *value) {
    json_t *literal = json_is_string(value) ? literal_in(json_string_value(value)) : NULL;
    const json_t *plain = literal ? literal : value;
    Text text = {0};
    char *real = json_is_real(plain) ? real_as_text(json_real_value(plain)) : NULL;
    if (json_is_integer(plain))
        text_add(&text, "%lld", (long long)json_integer_value(plain));
    else if (json_is_string(plain))
        text_add(&text, "%s", json_string_value(plain));
    else if (!real)
        text_add_json(&text, plain);
    json_decref(literal);
    return real ? real : text_take(&text);
}

static double number_in_text(const char *text) {
    if (strings_equal(text, "true") || strings_equal(text, "false"))
        return *text == 't';
    return formula_value((Formula){.present = true, .text = text}, &(Values){0}, NAN, &(Error){0});
}

/* A value ends up on one line of a header, which it must not be able to leave. */
static bool check_text(const char *text, Error *error) {
    if (strlen(text) > MAX_VALUE_BYTES)
        return FAIL(error, "a value may have at most %d bytes", MAX_VALUE_BYTES);
    for (const char *at = text; *at; at++)
        if (!isprint((unsigned char)*at) || *at == '\\' || starts_with(at, "/*"))
            return FAIL(error, "a value must be printable ASCII, with no backslash or comment");
    return true;
}

bool parameter_place(TunedParameter *parameter, json_t *value, uint16_t *choice, Error *error) {
    char *text = value_as_text(value);
    size_t position;
    bool is_new = !name_index_find(&parameter->positions, text, &position);
    if (is_new)
        position = parameter->value_count;
    bool ok = !is_new || check_text(text, error);
    if (ok && position > MAX_TUNED_VALUES)
        ok = FAIL(error, "it may have at most %d values", MAX_TUNED_VALUES);
    if (ok && is_new) {
        name_index_set(&parameter->positions, text, position);
        *PUSH(parameter->values, parameter->value_count) =
            (TunedValue){copy_string(text), number_in_text(text)};
    }
    *choice = (uint16_t)position;
    free(text);
    return ok;
}

static bool read_values(json_t *given, TunedParameter *parameter, Error *error) {
    json_t *list = NULL;
    if (json_is_string(given))
        list = value_list_read(json_string_value(given), error);
    else
        list = json_is_array(given) ? json_incref(given) : json_pack("[O]", given);
    if (!json_array_size(list))
        error_set(error, "it has no values");
    if (json_array_size(list) > MAX_TUNED_VALUES)
        error_set(error, "it may have at most %d values", MAX_TUNED_VALUES);
    for (size_t i = 0; i < json_array_size(list) && !error_is_set(error); i++) {
        json_t *value = json_array_get(list, i);
        if (json_is_object(value) || json_is_null(value))
            error_set(error, "its values must be numbers or words, in a list such as [64, 128]");
        else
            parameter_place(parameter, value, &(uint16_t){0}, error);
    }
    json_decref(list);
    parameter->searched_count = parameter->value_count;
    return !error_is_set(error);
}

bool parameters_read(json_t *json, TunedParameters *parameters, Error *error) {
    *parameters = (TunedParameters){0};
    if (!json_object_size(json))
        return FAIL(error, "it must give the values of each macro, as in {\"BM\": [64, 128]}");
    if (json_object_size(json) > MAX_TUNED_PARAMETERS)
        return FAIL(error, "at most %d macros may be tuned", MAX_TUNED_PARAMETERS);
    const char *name;
    json_t *values;
    json_object_foreach(json, name, values) {
        if (!is_identifier(name))
            return FAIL(error, "\"%.80s\" cannot be the name of a macro", name);
        TunedParameter *parameter = PUSH(parameters->items, parameters->count);
        snprintf(parameter->name, sizeof parameter->name, "%s", name);
        if (!read_values(values, parameter, error))
            return FAIL_WITHIN(error, "%s", name);
    }
    return true;
}

json_t *tuned_value_to_json(const TunedValue *value) {
    json_t *literal = literal_in(value->text);
    return literal ? literal : make_string(value->text);
}

json_t *parameters_to_json(const TunedParameters *parameters) {
    json_t *json = json_object();
    for (size_t i = 0; i < parameters->count; i++) {
        const TunedParameter *parameter = &parameters->items[i];
        json_t *values = json_array();
        for (size_t choice = 0; choice < parameter->searched_count; choice++)
            json_array_append_new(values, tuned_value_to_json(&parameter->values[choice]));
        json_object_set_new(json, parameter->name, values);
    }
    return json;
}

void parameters_free(TunedParameters *parameters) {
    for (size_t i = 0; i < parameters->count; i++) {
        TunedParameter *parameter = &parameters->items[i];
        for (size_t choice = 0; choice < parameter->value_count; choice++)
            free(parameter->values[choice].text);
        free(parameter->values);
        name_index_free(&parameter->positions);
    }
    free(parameters->items);
    *parameters = (TunedParameters){0};
}

bool configuration_from_json(const TunedParameters *parameters, json_t *json,
                             Configuration *configuration, Error *error) {
    *configuration = (Configuration){0};
    for (size_t i = 0; i < parameters->count; i++) {
        const TunedParameter *parameter = &parameters->items[i];
        json_t *value = member(json, parameter->name);
        if (!value)
            return FAIL(error, "it gives no value for %s", parameter->name);
        char *text = value_as_text(value);
        size_t position = 0;
        bool is_known = name_index_find(&parameter->positions, text, &position) ||
                        FAIL(error, "%.80s is not among the values of %s", text, parameter->name);
        free(text);
        if (!is_known)
            return false;
        configuration->choices[i] = (uint16_t)position;
    }
    return true;
}

json_t *configuration_to_json(const TunedParameters *parameters,
                              const Configuration *configuration) {
    json_t *json = json_object();
    for (size_t i = 0; i < parameters->count; i++) {
        const TunedParameter *parameter = &parameters->items[i];
        json_object_set_new(json, parameter->name,
                            tuned_value_to_json(&parameter->values[configuration->choices[i]]));
    }
    return json;
}

StringList configuration_defines(const TunedParameters *parameters,
                                 const Configuration *configuration) {
    StringList defines = {0};
    for (size_t i = 0; i < parameters->count; i++) {
        const TunedParameter *parameter = &parameters->items[i];
        string_list_add_format(&defines, "%s=%s", parameter->name,
                               parameter->values[configuration->choices[i]].text);
    }
    return defines;
}

char *configuration_name(const TunedParameters *parameters, const Configuration *configuration) {
    Text name = {0};
    for (size_t i = 0; i < parameters->count; i++) {
        const TunedParameter *parameter = &parameters->items[i];
        if (parameter->value_count > 1 || parameters->count == 1)
            text_join(&name, " ", "%s=%s", parameter->name,
                      parameter->values[configuration->choices[i]].text);
    }
    return text_take(&name);
}

bool configuration_is_searched(const TunedParameters *parameters,
                               const Configuration *configuration) {
    for (size_t i = 0; i < parameters->count; i++)
        if (configuration->choices[i] >= parameters->items[i].searched_count)
            return false;
    return true;
}

/* Each choice is written as three digits to the base 32. */
ConfigurationKey configuration_key(const TunedParameters *parameters,
                                   const Configuration *configuration) {
    ConfigurationKey key = {0};
    for (size_t i = 0; i < parameters->count; i++)
        for (size_t digit = 0; digit < 3; digit++)
            key.text[3 * i + digit] = (char)('0' + (configuration->choices[i] >> 5 * digit) % 32);
    return key;
}
