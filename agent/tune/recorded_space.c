/* A Kernel Tuner cache has an object "cache", in which each entry holds the parameters beside its
 * "time". A T4 file has a list "results", in which each holds a "configuration" and "measurements".
 * In both, a time is in milliseconds unless the file says otherwise, and a failure has a word
 * there.
 */
#include "agent/tune/recorded_space.h"

#include <math.h>
#include <string.h>

#include "agent/common/stats.h"
#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"

enum { MAX_RECORDED_BYTES = 1 << 30 };
/* Older versions of Kernel Tuner give a failure a time of 1e20. */
static const double FAILURE_TIME = 1e19;

/* Python writes NaN and Infinity, which JSON lacks. Each becomes a 0, which is no time either. */
static void replace_non_finite(Text *text) {
    bool is_in_string = false;
    for (char *at = text->data; at && *at; at++) {
        if (is_in_string && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_in_string = !is_in_string;
        else if (!is_in_string && (starts_with(at, "NaN") || starts_with(at, "Infinity")))
            *(char *)memset(at, ' ', identifier_length(at)) = '0';
    }
}

/* Kernel Tuner closes its cache only when it finishes. Until then the file ends after an entry. */
static json_t *parse_perhaps_unclosed(const char *path, Text *text, Error *error) {
    json_t *json = json_loadb(text_string(text), text->length, 0, NULL);
    if (json)
        return json;
    replace_non_finite(text);
    json = parse_lenient(path, text, error);
    if (json || !strstr(text_string(text), "\"cache\""))
        return json;
    text_add(text, "}}");
    json = parse_lenient(path, text, &(Error){0});
    if (json)
        *error = (Error){0};
    return json;
}

static TryOutcome outcome_named(const char *word) {
    if (strcasestr(word, "compil"))
        return TRY_COMPILE_ERROR;
    if (strcasestr(word, "timeout"))
        return TRY_TIMEOUT;
    return strcasestr(word, "correctness") ? TRY_WRONG : TRY_FAULT;
}

static bool breaks_restriction(const char *word) {
    return word && (strcasestr(word, "constraint") || strcasestr(word, "InvalidConfig"));
}

/* `verdict` is T4's "invalidity", or NULL. */
static bool add_point(RecordedSpace *recorded, json_t *parameters, const json_t *time,
                      const char *verdict, double unit_ns, Error *error) {
    const char *failure =
        verdict && strcasecmp(verdict, "correct") != 0 ? verdict : json_string_value(time);
    if (breaks_restriction(failure))
        return true;
    Configuration configuration = {0};
    for (size_t i = 0; i < recorded->parameters.count; i++) {
        TunedParameter *parameter = &recorded->parameters.items[i];
        json_t *value = json_object_get(parameters, parameter->name);
        if (!value)
            return FAIL(error, "it gives no value for %s", parameter->name);
        if (!parameter_place(parameter, value, &configuration.choices[i], error))
            return FAIL_WITHIN(error, "%s", parameter->name);
        parameter->searched_count = parameter->value_count;
    }
    double number = json_number_value(time);
    RecordedPoint point = {TRY_OK, round_significant(number * unit_ns, 12)};
    if (failure || number <= 0 || number >= FAILURE_TIME)
        point = (RecordedPoint){outcome_named(failure ? failure : ""), NAN};
    if (space_add(&recorded->space, &configuration) == recorded->point_count) {
        *PUSH(recorded->points, recorded->point_count) = point;
        recorded->best_ns = fmin(recorded->best_ns, point.time_ns);
    }
    return true;
}

static bool add_parameter(RecordedSpace *recorded, const char *name, Error *error) {
    TunedParameters *parameters = &recorded->parameters;
    if (!name || !is_identifier(name))
        return FAIL(error, "\"%.80s\" cannot be the name of a parameter", name ? name : "");
    if (parameters->count == MAX_TUNED_PARAMETERS)
        return FAIL(error, "it may have at most %d parameters", MAX_TUNED_PARAMETERS);
    for (size_t i = 0; i < parameters->count; i++)
        if (strings_equal(parameters->items[i].name, name))
            return FAIL(error, "it has two parameters named %s", name);
    snprintf(PUSH(parameters->items, parameters->count)->name, NAME_SIZE, "%s", name);
    return true;
}

static bool add_parameters_named_in(RecordedSpace *recorded, json_t *object, Error *error) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (!add_parameter(recorded, name, error))
            return false;
    }
    return true;
}

static bool read_cache(json_t *json, RecordedSpace *recorded, Error *error) {
    json_t *names = member(json, "tune_params_keys"), *entry;
    bool ok = names || add_parameters_named_in(recorded, member(json, "tune_params"), error);
    for (size_t i = 0; ok && i < json_array_size(names); i++)
        ok = add_parameter(recorded, string_at(names, i), error);
    if (!ok || !recorded->parameters.count)
        return FAIL(error, "it names no parameters in \"tune_params_keys\" or \"tune_params\"");
    const char *key;
    json_object_foreach(member(json, "cache"), key, entry) {
        /* A newer Kernel Tuner names a failure under "__error__", and may then give no time. */
        if (!add_point(recorded, entry, member(entry, "time"), string_in(entry, "__error__"), 1e6,
                       error))
            return FAIL_WITHIN(error, "the entry \"%.200s\"", key);
    }
    return true;
}

/* The published files spell the unit "miliseconds". Returns NaN for an unknown unit. */
static double nanoseconds_in(const char *unit) {
    if (!unit || !*unit || strings_equal(unit, "ms") || strncasecmp(unit, "mil", 3) == 0)
        return 1e6;
    if (strings_equal(unit, "us") || strncasecmp(unit, "micro", 5) == 0)
        return 1e3;
    if (strings_equal(unit, "ns") || strncasecmp(unit, "nano", 4) == 0)
        return 1;
    return strings_equal(unit, "s") || strncasecmp(unit, "sec", 3) == 0 ? 1e9 : (double)NAN;
}

static json_t *median_runtime(const json_t *result) {
    const json_t *runtimes = member(member(result, "times"), "runtimes");
    Series times = {0};
    for (size_t i = 0; i < json_array_size(runtimes); i++)
        series_add(&times, json_number_value(json_array_get(runtimes, i)));
    json_t *median = make_number(series_median(times));
    series_free(&times);
    return median;
}

static bool add_result(RecordedSpace *recorded, json_t *result, const char *file_unit,
                       Error *error) {
    const json_t *measurements = member(result, "measurements"), *measured = NULL;
    for (size_t i = 0; i < json_array_size(measurements); i++)
        if (strcasecmp(string_or_empty(json_array_get(measurements, i), "name"), "time") == 0)
            measured = json_array_get(measurements, i);
    const char *unit = *string_or_empty(measured, "unit") ? string_in(measured, "unit") : file_unit;
    if (isnan(nanoseconds_in(unit)))
        return FAIL(error, "\"%.40s\" is not a unit of time", unit);
    json_t *time = measured ? json_incref(member(measured, "value")) : median_runtime(result);
    bool ok = add_point(recorded, member(result, "configuration"), time,
                        string_in(result, "invalidity"), nanoseconds_in(unit), error);
    json_decref(time);
    return ok;
}

static bool read_t4(json_t *json, RecordedSpace *recorded, Error *error) {
    json_t *results = member(json, "results");
    if (!add_parameters_named_in(recorded, member(json_array_get(results, 0), "configuration"),
                                 error) ||
        !recorded->parameters.count)
        return FAIL(error, "it has no result with a \"configuration\"");
    for (size_t i = 0; i < json_array_size(results); i++)
        if (!add_result(recorded, json_array_get(results, i),
                        string_in(member(json, "metadata"), "timeunit"), error))
            return FAIL_WITHIN(error, "result %zu", i + 1);
    return true;
}

static char *name_in(const json_t *json, const char *key) {
    const char *name = string_in(member(json, "cache") ? json : member(json, "metadata"), key);
    return name ? copy_string(name) : NULL;
}

bool recorded_space_read(const char *path, RecordedSpace *recorded, Error *error) {
    *recorded = (RecordedSpace){.space = {.parameters = &recorded->parameters, .is_complete = true},
                                .best_ns = INFINITY};
    Text text = {0};
    json_t *json = NULL;
    if (file_read_gzip(path, MAX_RECORDED_BYTES, &text, error))
        json = parse_perhaps_unclosed(path, &text, error);
    text_free(&text);
    if (!json)
        return false;
    if (json_is_object(member(json, "cache")))
        read_cache(json, recorded, error);
    else if (json_is_array(member(json, "results")))
        read_t4(json, recorded, error);
    else
        error_set(error, "it is neither a Kernel Tuner cache, which has \"cache\", nor a T4 file, "
                         "which has \"results\"");
    if (isinf(recorded->best_ns))
        error_set(error, "no configuration in it has a time");
    recorded->kernel = name_in(json, "kernel_name");
    recorded->gpu = name_in(json, "device_name");
    json_decref(json);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
}

RecordedPoint recorded_space_point(RecordedSpace *recorded, const Configuration *configuration) {
    return recorded->points[space_add(&recorded->space, configuration)];
}

void recorded_space_free(RecordedSpace *recorded) {
    space_free(&recorded->space);
    parameters_free(&recorded->parameters);
    free(recorded->points);
    free(recorded->kernel);
    free(recorded->gpu);
}
