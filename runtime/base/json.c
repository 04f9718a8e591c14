/* Wraps Jansson. Each reader that finds a mistake calls error_set, which keeps only the first
 * error. Real numbers are written with 15 significant digits, so that 0.1 is not printed as
 * 0.10000000000000001. */
#include "runtime/base/json.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

Fields fields_of(json_t *object, const char *allowed, Error *error) {
    if (!json_is_object(object))
        error_set(error, "expected a JSON object");
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (allowed && !is_listed_word(allowed, key))
            error_set(error, "unknown key \"%.80s\" (known: %s)", key, allowed);
    }
    return (Fields){object, error};
}

json_t *field(Fields fields, const char *key) { return member(fields.object, key); }

static void require(Fields fields, const char *key) {
    if (!field(fields, key))
        error_set(fields.error, "\"%s\" is missing", key);
}

static json_t *typed_field(Fields fields, const char *key, json_type type, const char *noun) {
    json_t *value = field(fields, key);
    if (!value || json_typeof(value) == type)
        return value;
    error_set(fields.error, "\"%s\" must be %s", key, noun);
    return NULL;
}

const char *field_string_or(Fields fields, const char *key, const char *fallback) {
    json_t *value = typed_field(fields, key, JSON_STRING, "a string");
    return value ? json_string_value(value) : fallback;
}

const char *field_string(Fields fields, const char *key) {
    require(fields, key);
    return field_string_or(fields, key, "");
}

const char *field_identifier(Fields fields, const char *key) {
    const char *name = field_string(fields, key);
    if (is_identifier(name))
        return name;
    error_set(fields.error,
              "\"%s\" must be 1 to %d letters, digits or '_', and not start with a digit", key,
              NAME_SIZE - 1);
    return "";
}

double field_number_or(Fields fields, const char *key, double fallback) {
    json_t *value = field(fields, key);
    if (value && !json_is_number(value))
        error_set(fields.error, "\"%s\" must be a number", key);
    return json_is_number(value) ? json_number_value(value) : fallback;
}

double field_number(Fields fields, const char *key) {
    require(fields, key);
    return field_number_or(fields, key, 0);
}

int64_t field_integer_or(Fields fields, const char *key, int64_t low, int64_t high,
                         int64_t fallback) {
    double number = field_number_or(fields, key, NAN);
    if (isnan(number))
        return fallback;
    if (number == floor(number) && fabs(number) <= MAX_EXACT_INTEGER && number >= (double)low &&
        number <= (double)high)
        return (int64_t)number;
    error_set(fields.error, "\"%s\" must be a whole number from %lld to %lld", key, (long long)low,
              (long long)high);
    return fallback;
}

int64_t field_integer(Fields fields, const char *key, int64_t low, int64_t high) {
    require(fields, key);
    return field_integer_or(fields, key, low, high, low);
}

bool field_flag(Fields fields, const char *key) {
    json_t *value = field(fields, key);
    if (value && !json_is_boolean(value))
        error_set(fields.error, "\"%s\" must be true or false", key);
    return json_is_true(value);
}

int field_choice(Fields fields, const char *key, const char *const choices[], int fallback) {
    if (!field(fields, key) && fallback >= 0)
        return fallback;
    for (int i = 0; choices[i]; i++)
        if (strings_equal(json_string_value(field(fields, key)), choices[i]))
            return i;
    Text listed = {0};
    for (int i = 0; choices[i]; i++)
        text_join(&listed, ", ", "%s", choices[i]);
    error_set(fields.error, "\"%s\" must be one of: %s", key, text_string(&listed));
    text_free(&listed);
    return 0;
}

json_t *field_array(Fields fields, const char *key, size_t max_count) {
    json_t *array = typed_field(fields, key, JSON_ARRAY, "an array");
    if (json_array_size(array) <= max_count)
        return array;
    error_set(fields.error, "\"%s\" may have at most %zu entries", key, max_count);
    return NULL;
}

json_t *field_strings(Fields fields, const char *key, size_t max_count) {
    json_t *array = field_array(fields, key, max_count);
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (!string_at(array, i)) {
            error_set(fields.error, "\"%s\" must hold only strings", key);
            return NULL;
        }
    }
    return array;
}

json_t *field_object(Fields fields, const char *key) {
    return typed_field(fields, key, JSON_OBJECT, "an object");
}

const char *string_at(const json_t *array, size_t index) {
    return json_string_value(json_array_get(array, index));
}

const char *string_in(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

const char *string_or_empty(const json_t *object, const char *key) {
    return string_in(object, key) ? string_in(object, key) : "";
}

double number_in(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : (double)NAN;
}

bool strings_contain(const json_t *array, const char *string) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (strings_equal(string_at(array, i), string))
            return true;
    return false;
}

json_t *make_string(const char *string) {
    if (!string)
        return json_null();
    json_t *value = json_string(string);
    if (value)
        return value;
    Text clean = {0};
    text_add_utf8(&clean, string, strlen(string));
    value = json_string(text_string(&clean));
    text_free(&clean);
    return value;
}

json_t *make_number(double number) {
    if (!isfinite(number))
        return json_null();
    if (number == floor(number) && fabs(number) <= MAX_EXACT_INTEGER)
        return json_integer((json_int_t)number);
    return json_real(number);
}

void put_string(json_t *object, const char *key, const char *string) {
    json_object_set_new(object, key, make_string(string));
}

void put_number(json_t *object, const char *key, double number) {
    json_object_set_new(object, key, make_number(number));
}

void merge_object(json_t *object, json_t *changes, unsigned nested_levels) {
    const char *key;
    json_t *value;
    json_object_foreach(changes, key, value) {
        json_t *existing = json_object_get(object, key);
        if (json_is_null(value))
            json_object_del(object, key);
        else if (nested_levels && json_is_object(value) && json_is_object(existing))
            merge_object(existing, value, nested_levels - 1);
        else
            json_object_set(object, key, value);
    }
}

json_t *parse_json(const char *name, const char *bytes, size_t count, Error *error) {
    json_error_t problem;
    json_t *value = json_loadb(bytes, count, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        error_set(error, "%s:%d:%d: %s", name, problem.line, problem.column, problem.text);
    return value;
}

static int add_dumped(const char *bytes, size_t count, void *text) {
    text_add_bytes(text, bytes, count);
    return 0;
}

static void add_formatted(Text *text, const json_t *value, size_t layout) {
    json_dump_callback(value, add_dumped, text, layout | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

void text_add_json(Text *text, const json_t *value) { add_formatted(text, value, JSON_COMPACT); }

static char *dump(const json_t *value, size_t layout) {
    Text text = {0};
    add_formatted(&text, value, layout);
    text_add(&text, "\n");
    return text_take(&text);
}

char *dump_line(const json_t *value) { return dump(value, JSON_COMPACT); }

char *dump_pretty(const json_t *value) { return dump(value, JSON_INDENT(2)); }

static void *allocate_for_json(size_t size) { return reallocate(NULL, size); }

void json_use_checked_memory(void) { json_set_alloc_funcs(allocate_for_json, free); }
