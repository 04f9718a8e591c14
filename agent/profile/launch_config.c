/* Reads a launch file and checks its keys. Every value is then turned into the text that the
 * matching option would have, so that one parser serves both the file and the command line. */
#include "agent/profile/launch_config.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/formula.h"
#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"
#include "runtime/base/name_index.h"

enum { MAX_LAUNCH_BYTES = 1 << 20, MAX_THREADS = 1024 };

#define KERNEL_KEYS                                                                                \
    "kernel instantiate grid block shared args let define include options bytes flops"
/* Merging appends to the lists under these keys, and does not replace them. */
static const char *const ADDED_UP[] = {"let", "define", "include", "options"};

size_t array_path_length(const char *argument) {
    static const char tensors[] = ".safetensors";
    if (ends_with(argument, ".npy") || ends_with(argument, tensors))
        return strlen(argument);
    const char *name = strstr(argument, ".safetensors:");
    return name ? (size_t)(name - argument) + strlen(tensors) : 0;
}

/* Returns the value as it would be typed in an option: [256, 4] becomes "256,4". */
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

/* Puts the folder before each relative path in the list. With `only_arrays`, entries that do not
 * name an array file are left alone. */
static void prefix_paths(json_t *list, const char *folder, bool only_arrays) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *path = string_at(list, i);
        if (path && *path != '/' && (!only_arrays || array_path_length(path)))
            json_array_set_new(list, i, json_sprintf("%s%s", folder, path));
    }
}

/* If the key holds an object such as {"N": 4}, this replaces it with the list ["N=4"]. */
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

static void normalise_keys(Fields fields, const char *folder) {
    list_pairs(fields.object, "let");
    list_pairs(fields.object, "define");
    for (size_t i = 0; i < COUNT_OF(ADDED_UP); i++)
        field_strings(fields, ADDED_UP[i], SIZE_MAX);
    prefix_paths(field(fields, "include"), folder, false);
    prefix_paths(field_array(fields, "args", SIZE_MAX), folder, true);
}

json_t *launch_file_read(const char *path, Error *error) {
    json_t *json = read_lenient(path, MAX_LAUNCH_BYTES, error);
    if (!json)
        return NULL;
    const char *slash = strrchr(path, '/');
    char *folder = format_string("%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    Fields fields = fields_of(json, KERNEL_KEYS " rtol atol old", error);
    normalise_keys(fields, folder);
    if (field(fields, "old"))
        normalise_keys(fields_of(field(fields, "old"), KERNEL_KEYS, error), folder);
    free(folder);
    if (!error_is_set(error))
        return json;
    error_prefix(error, "%s", path);
    json_decref(json);
    return NULL;
}

static bool is_added_up(const char *key) {
    for (size_t i = 0; i < COUNT_OF(ADDED_UP); i++)
        if (strings_equal(key, ADDED_UP[i]))
            return true;
    return false;
}

void launch_settings_merge(json_t *settings, json_t *changes) {
    /* These two keys are alternatives, so giving either one replaces both. */
    if (json_object_get(changes, "kernel") || json_object_get(changes, "instantiate")) {
        json_object_del(settings, "kernel");
        json_object_del(settings, "instantiate");
    }
    const char *key;
    json_t *value;
    json_object_foreach(changes, key, value) {
        json_t *present = json_object_get(settings, key);
        if (json_is_array(present) && is_added_up(key))
            json_array_extend(present, value);
        else if (json_is_object(present))
            launch_settings_merge(present, value);
        else
            json_object_set_new(settings, key, json_deep_copy(value));
    }
}

double launch_config_number(const LaunchConfig *config, const char *text, Error *error) {
    char *end;
    double plain = strtod(text, &end);
    if (end > text && (!*end || strings_equal(end, "f")) && isfinite(plain))
        return plain;
    json_t *json = make_string(text);
    Formula formula = formula_read(json, NULL, error);
    double value =
        error_is_set(error) ? (double)NAN : formula_value(formula, &config->names, NAN, error);
    json_decref(json);
    return value;
}

/* Returns the length of the first dimension in the text. Dimensions are separated by commas, except
 * for a comma between a function's parentheses. Plain numbers may also be written as in 32x8, but a
 * text that starts with 0 is hexadecimal. */
static size_t dimension_length(const char *text) {
    bool is_plain = *text != '0' && !text[strspn(text, "0123456789x")];
    char separator = is_plain ? 'x' : ',';
    size_t length = 0;
    for (int depth = 0; text[length] && (depth || text[length] != separator); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    return length;
}

size_t launch_config_dimensions(const LaunchConfig *config, const char *text, double dimensions[],
                                size_t most, Error *error) {
    size_t count = 0;
    for (const char *at = text; at && !error_is_set(error); count++) {
        size_t length = dimension_length(at);
        char *dimension = format_string("%.*s", (int)length, at);
        double value = launch_config_number(config, dimension, error);
        if (count == most)
            error_set(error, "it may have at most %zu dimensions", most);
        else if (value >= 1 && value == floor(value))
            dimensions[count] = value;
        else
            error_set(error, "\"%.80s\" is %g, but a whole number of 1 or more is needed",
                      dimension, value);
        free(dimension);
        at = at[length] ? at + length + 1 : NULL;
    }
    return error_is_set(error) ? 0 : count;
}

static bool read_extent(const LaunchConfig *config, Fields settings, const char *key,
                        const double limits[3], uint32_t extent[3]) {
    Error *error = settings.error;
    json_t *json = json_object_get(settings.object, key);
    if (!json)
        return FAIL(error,
                    "the launch needs a --%s, such as --%s 256, or a --launch file that has one",
                    key, key);
    double dimensions[3] = {1, 1, 1};
    char *text = as_text(json);
    launch_config_dimensions(config, text, dimensions, 3, error);
    free(text);
    for (size_t i = 0; i < 3 && !error_is_set(error); i++)
        if (dimensions[i] > limits[i])
            error_set(error, "%c may be at most %.0f", "xyz"[i], limits[i]);
        else
            extent[i] = (uint32_t)dimensions[i];
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", key);
}

/* Returns NaN if the key is absent. */
static double read_amount(const LaunchConfig *config, Fields settings, const char *key,
                          double most) {
    Error *error = settings.error;
    json_t *json = field(settings, key);
    if (!json || error_is_set(error))
        return NAN;
    char *text = as_text(json);
    double amount = launch_config_number(config, text, error);
    free(text);
    if (amount >= 0 && amount <= most)
        return amount;
    error_set(error, "it must be from 0 to %g", most);
    error_prefix(error, "%s", key);
    return NAN;
}

/* A macro whose value is a number can be used in formulas. Any other value, such as a type, is
 * still a valid macro, so it is no error here. */
static void offer_to_formulas(LaunchConfig *config, const char *name, const char *text) {
    double value = launch_config_number(config, text, &(Error){0});
    if (!isnan(value) && strlen(name) < NAME_SIZE)
        values_set(&config->names, name, value);
}

/* If a macro is defined several times, NVRTC gets only the last definition. */
static void read_defines(LaunchConfig *config, const json_t *defines, Error *error) {
    NameIndex positions = {0};
    StringList *options = &config->compiler_options;
    const char *define;
    for (size_t i = 0; (define = string_at(defines, i)); i++) {
        size_t length = identifier_length(define), position;
        char *name = format_string("%.*s", (int)length, define);
        if (!length || !strchr("=(", define[length]))
            error_set(error, "-D takes NAME or NAME=VALUE, not \"%.80s\"", define);
        if (define[length] == '=')
            offer_to_formulas(config, name, define + length + 1);
        if (name_index_find(&positions, name, &position)) {
            free(options->items[position]);
            options->items[position] = format_string("-D%s", define);
        } else {
            name_index_set(&positions, name, options->count);
            string_list_add_format(options, "-D%s", define);
        }
        free(name);
    }
    name_index_free(&positions);
}

static void read_names(LaunchConfig *config, json_t *names, Error *error) {
    const char *pair;
    for (size_t i = 0; (pair = string_at(names, i)) && !error_is_set(error); i++) {
        char *name = format_string("%.*s", (int)strcspn(pair, "="), pair);
        if (is_identifier(name) && pair[strlen(name)])
            values_set(&config->names, name,
                       launch_config_number(config, pair + strlen(name) + 1, error));
        else
            error_set(error, "--let takes NAME=NUMBER, not \"%.80s\"", pair);
        free(name);
    }
}

static void read_lists(LaunchConfig *config, Fields settings) {
    json_t *arguments = field_array(settings, "args", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        json_t *argument = json_array_get(arguments, i);
        char *text = as_text(argument);
        string_list_add_format(&config->arguments, json_is_array(argument) ? "[%s]" : "%s", text);
        free(text);
    }
    read_defines(config, field(settings, "define"), settings.error);
    read_names(config, field(settings, "let"), settings.error);
    config->include_folders = string_list_from_json(field(settings, "include"));
    for (size_t i = 0; i < config->include_folders.count; i++) {
        const char *folder = config->include_folders.items[i];
        if (!directory_exists(folder))
            error_set(settings.error, "%s: the include folder does not exist", folder);
        string_list_add_format(&config->compiler_options, "-I%s", folder);
    }
    StringList options = string_list_from_json(field(settings, "options"));
    string_list_extend(&config->compiler_options, &options);
    string_list_free(&options);
}

static char *copy_optional_string(Fields settings, const char *key) {
    const char *string = field_string_or(settings, key, NULL);
    return string ? copy_string(string) : NULL;
}

bool launch_config_read(json_t *json, LaunchConfig *config, Error *error) {
    /* CUDA has these limits on every architecture that sonde supports. */
    static const double grid_limits[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    static const double block_limits[3] = {MAX_THREADS, MAX_THREADS, 64};
    Fields settings = fields_of(json, NULL, error);
    *config = (LaunchConfig){.kernel = copy_optional_string(settings, "kernel"),
                             .instance = copy_optional_string(settings, "instantiate")};
    read_lists(config, settings);
    if (error_is_set(error) || !read_extent(config, settings, "grid", grid_limits, config->grid) ||
        !read_extent(config, settings, "block", block_limits, config->block))
        return false;
    if (config->block[0] * config->block[1] * config->block[2] > MAX_THREADS)
        return FAIL(error, "block: it may have at most %d threads", MAX_THREADS);
    double shared_bytes = read_amount(config, settings, "shared", INT32_MAX);
    config->shared_bytes = isnan(shared_bytes) ? 0 : (uint32_t)ceil(shared_bytes);
    config->bytes = read_amount(config, settings, "bytes", 1e30);
    config->flops = read_amount(config, settings, "flops", 1e30);
    config->rtol = read_amount(config, settings, "rtol", 1);
    config->atol = read_amount(config, settings, "atol", 1e30);
    return !error_is_set(error);
}

void launch_config_free(LaunchConfig *config) {
    free(config->kernel);
    free(config->instance);
    string_list_free(&config->include_folders);
    string_list_free(&config->compiler_options);
    string_list_free(&config->arguments);
    values_free(&config->names);
}
