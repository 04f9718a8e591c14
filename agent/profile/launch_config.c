#include "agent/profile/launch_config.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"

enum { MAX_LAUNCH_BYTES = 1 << 20, MAX_THREADS = 1024 };

#define KERNEL_KEYS                                                                                \
    "kernel instantiate grid block shared args let define include options bytes flops"
static const char *const ADDED_UP[] = {"let", "define", "include", "options"};

size_t array_path_length(const char *argument) {
    static const char tensors[] = ".safetensors";
    if (ends_with(argument, ".npy") || ends_with(argument, tensors))
        return strlen(argument);
    const char *name = strstr(argument, ".safetensors:");
    return name ? (size_t)(name - argument) + strlen(tensors) : 0;
}

/* Numbers, and lists of them, are spelled as on the command line. */
static char *as_text(json_t *json) {
    Text text = {0};
    for (size_t i = 0; i < json_array_size(json); i++) {
        char *part = as_text(json_array_get(json, i));
        text_join(&text, ",", "%s", part);
        free(part);
    }
    if (json_is_string(json))
        text_add(&text, "%s", json_string_value(json));
    else if (json_is_real(json))
        text_add(&text, "%.17g", json_real_value(json));
    else if (json && !json_is_array(json))
        text_add_json(&text, json);
    return text_take(&text);
}

static void anchor(json_t *list, const char *folder, bool only_arrays) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = string_at(list, i);
        if (path && *path != '/' && (!only_arrays || array_path_length(path)))
            json_array_set_new(list, i, json_sprintf("%s%s", folder, path));
    }
}

/* {"N": 4} becomes ["N=4"]. */
static void list_pairs(json_t *object, const char *key) {
    json_t *defines = json_object_get(object, key), *value;
    if (!json_is_object(defines))
        return;
    json_t *list = json_array();
    const char *name;
    json_object_foreach(defines, name, value) {
        char *text = as_text(value);
        json_array_append_new(list, json_sprintf("%s=%s", name, text));
        free(text);
    }
    json_object_set_new(object, key, list);
}

static void settle_keys(Fields fields, const char *folder) {
    list_pairs(fields.object, "let");
    list_pairs(fields.object, "define");
    for (size_t i = 0; i < COUNT_OF(ADDED_UP); i++)
        field_strings(fields, ADDED_UP[i], SIZE_MAX);
    anchor(field(fields, "include"), folder, false);
    anchor(field_array(fields, "args", SIZE_MAX), folder, true);
}

json_t *setup_read_file(const char *path, Error *error) {
    json_t *json = read_lenient(path, MAX_LAUNCH_BYTES, error);
    if (!json)
        return NULL;
    const char *slash = strrchr(path, '/');
    char *folder = format_string("%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    Fields fields = fields_of(json, KERNEL_KEYS " rtol atol old", error);
    settle_keys(fields, folder);
    if (field(fields, "old"))
        settle_keys(fields_of(field(fields, "old"), KERNEL_KEYS, error), folder);
    free(folder);
    if (!error_is_set(error))
        return json;
    error_prefix(error, "%s", path);
    json_decref(json);
    return NULL;
}

void setup_merge(json_t *base, json_t *over) {
    if (json_object_get(over, "kernel") || json_object_get(over, "instantiate")) {
        json_object_del(base, "kernel");
        json_object_del(base, "instantiate");
    }
    const char *key;
    json_t *value;
    json_object_foreach(over, key, value) {
        json_t *had = json_object_get(base, key);
        bool adds = false;
        for (size_t i = 0; i < COUNT_OF(ADDED_UP); i++)
            adds = adds || (json_is_array(had) && strings_equal(key, ADDED_UP[i]));
        if (adds)
            json_array_extend(had, value);
        else if (json_is_object(had))
            setup_merge(had, value);
        else
            json_object_set_new(base, key, json_deep_copy(value));
    }
}

double setup_number(const Setup *setup, const char *text, Error *error) {
    char *end;
    double plain = strtod(text, &end);
    if (end > text && (!*end || strings_equal(end, "f")) && isfinite(plain))
        return plain;
    json_t *json = make_string(text);
    Formula formula = formula_read(json, NULL, error);
    double value =
        error_is_set(error) ? (double)NAN : formula_value(formula, &setup->names, NAN, error);
    json_decref(json);
    return value;
}

/* A comma inside brackets is a function's. People also write 32x8. */
static size_t side_length(const char *text) {
    bool is_plain = *text != '0' && !text[strspn(text, "0123456789x")];
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || text[length] != (is_plain ? 'x' : ',')); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    return length;
}

size_t setup_sides(const Setup *setup, const char *text, double sides[], size_t most,
                   Error *error) {
    size_t count = 0;
    for (const char *at = text; at && !error_is_set(error); count++) {
        size_t length = side_length(at);
        char *side = format_string("%.*s", (int)length, at);
        double value = setup_number(setup, side, error);
        if (count == most)
            error_set(error, "it may have at most %zu sides", most);
        else if (!((sides[count] = value) >= 1 && value == floor(value)))
            error_set(error, "\"%.80s\" is %g, where a whole number of 1 or more is needed", side,
                      value);
        free(side);
        at = at[length] ? at + length + 1 : NULL;
    }
    return error_is_set(error) ? 0 : count;
}

static bool read_extent(Setup *setup, const char *key, const double limits[3], uint32_t extent[3],
                        Error *error) {
    json_t *json = json_object_get(setup->json, key);
    if (!json)
        return FAIL(error,
                    "the launch needs a --%s, such as --%s 256, or a --launch file that has one",
                    key, key);
    double sides[3] = {1, 1, 1};
    char *text = as_text(json);
    setup_sides(setup, text, sides, 3, error);
    free(text);
    for (size_t i = 0; i < 3 && !error_is_set(error); i++)
        if (sides[i] > limits[i])
            error_set(error, "%c may be at most %.0f", "xyz"[i], limits[i]);
        else
            extent[i] = (uint32_t)sides[i];
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", key);
}

static double read_amount(const Setup *setup, const char *key, double most, Error *error) {
    json_t *json = json_object_get(setup->json, key);
    if (!json || json_is_null(json) || error_is_set(error))
        return NAN;
    char *text = as_text(json);
    double amount = setup_number(setup, text, error);
    free(text);
    if (amount >= 0 && amount <= most)
        return amount;
    error_set(error, "it must be from 0 to %g", most);
    error_prefix(error, "%s", key);
    return NAN;
}

/* The last -D of a name counts, and NVRTC sees only that. */
static void read_defines(Setup *setup, json_t *defines, Error *error) {
    json_t *latest = json_object(), *option;
    const char *define;
    for (size_t i = 0; (define = string_at(defines, i)); i++) {
        size_t length = identifier_length(define);
        char *name = format_string("%.*s", (int)length, define);
        if (!length || !strchr("=(", define[length]))
            error_set(error, "-D takes NAME or NAME=VALUE, not \"%.80s\"", define);
        double value = define[length] == '=' ? setup_number(setup, define + length + 1, &(Error){0})
                                             : (double)NAN;
        if (!isnan(value) && length < NAME_SIZE)
            values_set(&setup->names, name, value);
        json_object_set_new(latest, name, json_sprintf("-D%s", define));
        free(name);
    }
    json_object_foreach(latest, define, option) {
        json_array_append(setup->options, option);
    }
    json_decref(latest);
}

static void read_names(Setup *setup, json_t *names, Error *error) {
    const char *pair;
    for (size_t i = 0; (pair = string_at(names, i)) && !error_is_set(error); i++) {
        char *name = format_string("%.*s", (int)strcspn(pair, "="), pair);
        if (is_identifier(name) && pair[strlen(name)])
            values_set(&setup->names, name, setup_number(setup, pair + strlen(name) + 1, error));
        else
            error_set(error, "--let takes NAME=NUMBER, not \"%.80s\"", pair);
        free(name);
    }
}

static void read_lists(Setup *setup, Fields fields) {
    json_t *arguments = field_array(fields, "args", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        json_t *argument = json_array_get(arguments, i);
        char *text = as_text(argument);
        json_array_append_new(setup->arguments,
                              json_sprintf(json_is_array(argument) ? "[%s]" : "%s", text));
        free(text);
    }
    read_defines(setup, field(fields, "define"), fields.error);
    read_names(setup, field(fields, "let"), fields.error);
    for (size_t i = 0; string_at(setup->folders, i); i++) {
        if (!directory_exists(string_at(setup->folders, i)))
            error_set(fields.error, "%s: is no directory to include from",
                      string_at(setup->folders, i));
        json_array_append_new(setup->options, json_sprintf("-I%s", string_at(setup->folders, i)));
    }
    json_array_extend(setup->options, field(fields, "options"));
}

bool setup_read(json_t *json, Setup *setup, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    *setup = (Setup){.json = json,
                     .kernel = field_string_or(fields, "kernel", NULL),
                     .instance = field_string_or(fields, "instantiate", NULL),
                     .folders = field(fields, "include"),
                     .options = json_array(),
                     .arguments = json_array()};
    read_lists(setup, fields);
    if (error_is_set(error) ||
        !read_extent(setup, "grid", (double[]){INT32_MAX, UINT16_MAX, UINT16_MAX}, setup->grid,
                     error) ||
        !read_extent(setup, "block", (double[]){MAX_THREADS, MAX_THREADS, 64}, setup->block, error))
        return false;
    if (setup->block[0] * setup->block[1] * setup->block[2] > MAX_THREADS)
        return FAIL(error, "block: it may have at most %d threads", MAX_THREADS);
    setup->shared_bytes = (uint32_t)ceil(fmax(0, read_amount(setup, "shared", INT32_MAX, error)));
    setup->bytes = read_amount(setup, "bytes", 1e30, error);
    setup->flops = read_amount(setup, "flops", 1e30, error);
    setup->rtol = read_amount(setup, "rtol", 1, error);
    setup->atol = read_amount(setup, "atol", 1e30, error);
    return !error_is_set(error);
}

void setup_free(Setup *setup) {
    json_decref(setup->json);
    json_decref(setup->options);
    json_decref(setup->arguments);
    values_free(&setup->names);
}
