/* Reads, merges and writes launch settings. Every value of a launch file is turned into the text
 * that the matching option would have, so that one parser serves both the file and the options. */
#include "agent/kernel/launch_settings.h"

#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_job.h"

enum { MAX_LAUNCH_BYTES = 1 << 20 };

#define STEP_KEYS "kernel instantiate grid block shared cluster cooperative args"
#define KERNEL_KEYS STEP_KEYS " steps buffers constants let define include options bytes flops"

size_t marks_length(const char *argument) {
    static const char *const marks[] = {"out", "scratch", "unordered"};
    const char *at = argument + strspn(argument, " ");
    size_t length = identifier_length(at);
    const char *colon = at + length + strspn(at + length, " ");
    for (size_t i = 0; i < COUNT_OF(marks) && *colon == ':'; i++)
        if (length == strlen(marks[i]) && strncasecmp(at, marks[i], length) == 0)
            return (size_t)(colon + 1 - argument) + marks_length(colon + 1);
    return (size_t)(at - argument);
}

const char *setting_named(const StringList *pairs, const char *name) {
    size_t length = strlen(name);
    for (size_t i = pairs->count; i-- > 0;)
        if (starts_with(pairs->items[i], name) && pairs->items[i][length] == '=')
            return pairs->items[i] + length + 1;
    return NULL;
}

size_t array_path_length(const char *argument) {
    static const char tensors[] = ".safetensors";
    if (*argument == '{')
        return 0;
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

/* Puts the folder before each relative path in the list. */
static void prefix_folders(json_t *list, const char *folder) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (string_at(list, i) && *string_at(list, i) != '/')
            json_array_set_new(list, i, json_sprintf("%s%s", folder, string_at(list, i)));
}

/* Puts the folder before each relative path of an array file. With `are_named`, each entry starts
 * with "NAME=". */
static void prefix_array_files(json_t *list, const char *folder, bool are_named) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *entry = string_at(list, i), *path = entry;
        if (entry && are_named && strchr(entry, '='))
            path = strchr(entry, '=') + 1;
        if (path)
            path += marks_length(path);
        if (path && *path != '/' && array_path_length(path))
            json_array_set_new(list, i,
                               json_sprintf("%.*s%s%s", (int)(path - entry), entry, folder, path));
    }
}

/* An argument that is a JSON array, such as [64, "N"], is a buffer of that size. */
static char *argument_as_text(json_t *argument) {
    char *text = as_text(argument);
    char *whole = format_string(json_is_array(argument) ? "[%s]" : "%s", text);
    free(text);
    return whole;
}

/* If the key holds an object such as {"N": 4}, this replaces it with the list ["N=4"]. */
static void list_pairs(json_t *object, const char *key, char *(*value_as_text)(json_t *)) {
    json_t *defines = json_object_get(object, key), *value;
    if (!json_is_object(defines))
        return;
    json_t *list = json_array();
    const char *name;
    json_object_foreach(defines, name, value) {
        char *text = value_as_text(value);
        json_array_append_new(list, json_sprintf("%s=%s", name, text));
        free(text);
    }
    json_object_set_new(object, key, list);
}

/* Returns the key's value as a text that `texts` owns, or NULL if the key is missing. */
static const char *read_text(Fields fields, const char *key, StringList *texts) {
    json_t *value = json_object_get(fields.object, key);
    if (!value)
        return NULL;
    char *text = as_text(value);
    string_list_add(texts, text);
    free(text);
    return texts->items[texts->count - 1];
}

static StringList arguments_as_text(const json_t *list) {
    StringList arguments = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        char *text = argument_as_text(json_array_get(list, i));
        string_list_add(&arguments, text);
        free(text);
    }
    return arguments;
}

static StringList read_list(Fields fields, const char *key) {
    return string_list_from_json(field_strings(fields, key, SIZE_MAX));
}

static bool is_null(Fields fields, const char *key) {
    return json_is_null(json_object_get(fields.object, key));
}

/* Reads a key such as "buffers", which holds {NAME: ARGUMENT} or a list of "NAME=ARGUMENT". */
static StringList read_named_arguments(Fields fields, const char *key, const char *folder) {
    list_pairs(fields.object, key, argument_as_text);
    prefix_array_files(field(fields, key), folder, true);
    return read_list(fields, key);
}

static KernelSettings read_launch(Fields fields, const char *folder, StringList *texts) {
    prefix_array_files(field(fields, "args"), folder, false);
    KernelSettings settings = {0};
    settings.kernel = field_string_or(fields, "kernel", NULL);
    settings.instance = field_string_or(fields, "instantiate", NULL);
    settings.clears_kernel = is_null(fields, "kernel") || is_null(fields, "instantiate");
    settings.grid = read_text(fields, "grid", texts);
    settings.block = read_text(fields, "block", texts);
    settings.shared = read_text(fields, "shared", texts);
    settings.cluster = read_text(fields, "cluster", texts);
    settings.cooperative = read_text(fields, "cooperative", texts);
    settings.arguments = arguments_as_text(field_array(fields, "args", SIZE_MAX));
    settings.clears_arguments = json_object_get(fields.object, "args") && !settings.arguments.count;
    return settings;
}

static void read_steps(Fields fields, const char *folder, StringList *texts,
                       KernelSettings *settings) {
    json_t *steps = field_array(fields, "steps", MAX_KERNEL_STEPS);
    settings->clears_steps = json_object_get(fields.object, "steps") && !json_array_size(steps);
    for (size_t i = 0; i < json_array_size(steps) && !error_is_set(fields.error); i++) {
        Fields step = fields_of(json_array_get(steps, i), STEP_KEYS, fields.error);
        *PUSH(settings->steps, settings->step_count) = read_launch(step, folder, texts);
        if (error_is_set(fields.error))
            error_prefix(fields.error, "step %zu", i + 1);
    }
}

static KernelSettings read_kernel(Fields fields, const char *folder, StringList *texts) {
    list_pairs(fields.object, "let", as_text);
    list_pairs(fields.object, "define", as_text);
    prefix_folders(field(fields, "include"), folder);
    KernelSettings settings = read_launch(fields, folder, texts);
    read_steps(fields, folder, texts, &settings);
    settings.bytes = read_text(fields, "bytes", texts);
    settings.flops = read_text(fields, "flops", texts);
    settings.lets = read_list(fields, "let");
    settings.defines = read_list(fields, "define");
    settings.include_folders = read_list(fields, "include");
    settings.compiler_options = read_list(fields, "options");
    settings.buffers = read_named_arguments(fields, "buffers", folder);
    settings.constants = read_named_arguments(fields, "constants", folder);
    return settings;
}

/* {"min": 256, "max": 4096, "multiple": 256} becomes "256..4096:256". */
static char *case_value_as_text(json_t *value, Error *error) {
    if (!json_is_object(value))
        return as_text(value);
    Fields range = fields_of(value, "min max multiple", error);
    if (!field(range, "min") || !field(range, "max"))
        error_set(error, "a range needs \"min\" and \"max\"");
    char *low = as_text(field(range, "min")), *high = as_text(field(range, "max"));
    char *multiple = as_text(field(range, "multiple"));
    char *text = format_string("%s..%s%s%s", low, high, *multiple ? ":" : "", multiple);
    free(low);
    free(high);
    free(multiple);
    return text;
}

static StringList cases_as_text(const json_t *list, Error *error) {
    StringList cases = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *each = json_array_get(list, i), *value;
        Text text = {0};
        const char *name;
        json_object_foreach(each, name, value) {
            char *part = case_value_as_text(value, error);
            text_join(&text, ",", "%s=%s", name, part);
            free(part);
        }
        if (!json_is_object(each) && !json_is_string(each))
            error_set(error, "each of \"cases\" must be an object, such as {\"N\": 1000}");
        string_list_add(&cases,
                        json_is_string(each) ? json_string_value(each) : text_string(&text));
        text_free(&text);
    }
    return cases;
}

/* One condition may be given without a list around it. */
static StringList read_conditions(Fields fields) {
    if (json_is_string(field(fields, "require")))
        json_object_set_new(fields.object, "require", json_pack("[O]", field(fields, "require")));
    return read_list(fields, "require");
}

bool launch_settings_from_json(json_t *json, const char *folder, LaunchSettings *settings,
                               Error *error) {
    *settings = (LaunchSettings){.file = json};
    StringList *texts = &settings->file_texts;
    Fields fields = fields_of(
        settings->file,
        KERNEL_KEYS " rtol atol precision unordered cases expect old tune require module", error);
    settings->new_kernel = read_kernel(fields, folder, texts);
    if (field(fields, "old"))
        settings->old_kernel =
            read_kernel(fields_of(field(fields, "old"), KERNEL_KEYS, error), folder, texts);
    settings->rtol = read_text(fields, "rtol", texts);
    settings->atol = read_text(fields, "atol", texts);
    settings->precision = field_string_or(fields, "precision", NULL);
    settings->is_unordered = field_flag(fields, "unordered");
    settings->cases = cases_as_text(field_array(fields, "cases", SIZE_MAX), error);
    settings->expected = read_named_arguments(fields, "expect", folder);
    settings->conditions = read_conditions(fields);
    settings->module = json_incref(field_object(fields, "module"));
    field_object(fields, "tune");
    return !error_is_set(error);
}

/* Only a record may hold a module. A launch file alone must never make sonde run Python code. */
json_t *launch_file_read(const char *path, Error *error) {
    json_t *json = read_lenient(path, MAX_LAUNCH_BYTES, error);
    json_object_del(json, "module");
    return json;
}

char *folder_prefix_of(const char *path) {
    return format_string("%.*s", (int)(file_name(path) - path), path);
}

bool launch_settings_read(const char *path, LaunchSettings *settings, Error *error) {
    *settings = (LaunchSettings){0};
    json_t *json = launch_file_read(path, error);
    if (!json)
        return false;
    char *folder = folder_prefix_of(path);
    bool ok = launch_settings_from_json(json, folder, settings, error);
    free(folder);
    return ok || FAIL_WITHIN(error, "%s", path);
}

/* Sets the key, unless it already has that value in another form, such as [256, 4] for "256,4". */
static void put_text(json_t *json, const char *key, const char *text) {
    char *present = as_text(json_object_get(json, key));
    if (text && !strings_equal(present, text))
        put_string(json, key, text);
    free(present);
}

static void put_list(json_t *json, const char *key, const StringList *list) {
    StringList present = arguments_as_text(member(json, key));
    if (!string_lists_equal(&present, list))
        json_object_set_new(json, key, string_list_to_json(list));
    string_list_free(&present);
}

/* Sets or removes one of the two keys that choose the kernel. */
static void put_choice(json_t *json, const char *key, const char *text) {
    if (text)
        put_string(json, key, text);
    else if (member(json, key))
        json_object_del(json, key);
}

static void put_kernel(json_t *json, const KernelSettings *settings) {
    put_choice(json, "kernel", settings->kernel);
    put_choice(json, "instantiate", settings->instance);
    put_text(json, "grid", settings->grid);
    put_text(json, "block", settings->block);
    put_text(json, "shared", settings->shared);
    put_text(json, "cluster", settings->cluster);
    put_text(json, "cooperative", settings->cooperative);
    if (!settings->step_count && member(json, "steps"))
        json_object_set_new(json, "steps", json_null());
    put_list(json, "buffers", &settings->buffers);
    put_list(json, "constants", &settings->constants);
    put_list(json, "args", &settings->arguments);
    put_list(json, "define", &settings->defines);
    put_list(json, "let", &settings->lets);
    put_list(json, "include", &settings->include_folders);
    put_list(json, "options", &settings->compiler_options);
    put_text(json, "bytes", settings->bytes);
    put_text(json, "flops", settings->flops);
}

json_t *launch_settings_to_json(const LaunchSettings *settings) {
    json_t *json = settings->file ? json_deep_copy(settings->file) : json_object();
    put_kernel(json, &settings->new_kernel);
    put_text(json, "rtol", settings->rtol);
    put_text(json, "atol", settings->atol);
    put_text(json, "precision", settings->precision);
    put_list(json, "cases", &settings->cases);
    put_list(json, "expect", &settings->expected);
    put_list(json, "require", &settings->conditions);
    if (settings->module)
        json_object_set(json, "module", settings->module);
    if (settings->is_unordered)
        json_object_set_new(json, "unordered", json_true());
    if (kernel_settings_are_empty(&settings->old_kernel))
        return json;
    if (!member(json, "old"))
        json_object_set_new(json, "old", json_object());
    put_kernel(member(json, "old"), &settings->old_kernel);
    return json;
}

static void replace_if_given(const char **setting, const char *change) {
    if (change)
        *setting = change;
}

static bool chooses_kernel(const KernelSettings *settings) {
    return settings->kernel || settings->instance || settings->clears_kernel;
}

static bool gives_arguments(const KernelSettings *settings) {
    return settings->arguments.count || settings->clears_arguments;
}

bool kernel_settings_give_launch(const KernelSettings *settings) {
    return settings->kernel || settings->instance || settings->grid || settings->block ||
           settings->arguments.count;
}

static void free_steps(KernelSettings *settings) {
    for (size_t i = 0; i < settings->step_count; i++)
        kernel_settings_free(&settings->steps[i]);
    free(settings->steps);
    settings->steps = NULL;
    settings->step_count = 0;
}

/* A list of steps and a single launch are alternatives, so each replaces the other. Settings that
 * give both keep both, for launch_config_read to refuse. */
static void merge_steps(KernelSettings *settings, const KernelSettings *changes) {
    if (changes->step_count || changes->clears_steps || changes->arguments.count) {
        free_steps(settings);
        settings->clears_steps = changes->clears_steps;
    }
    if (changes->step_count) {
        settings->kernel = settings->instance = settings->grid = settings->block = NULL;
        settings->shared = settings->cluster = settings->cooperative = NULL;
        string_list_free(&settings->arguments);
    }
    for (size_t i = 0; i < changes->step_count; i++)
        kernel_settings_merge(PUSH(settings->steps, settings->step_count), &changes->steps[i]);
}

void kernel_settings_merge(KernelSettings *settings, const KernelSettings *changes) {
    merge_steps(settings, changes);
    /* A pattern and an instance are alternatives, so giving either one replaces both. */
    if (chooses_kernel(changes)) {
        settings->kernel = changes->kernel;
        settings->instance = changes->instance;
        settings->clears_kernel = changes->clears_kernel;
    }
    replace_if_given(&settings->grid, changes->grid);
    replace_if_given(&settings->block, changes->block);
    replace_if_given(&settings->shared, changes->shared);
    replace_if_given(&settings->cluster, changes->cluster);
    replace_if_given(&settings->cooperative, changes->cooperative);
    replace_if_given(&settings->bytes, changes->bytes);
    replace_if_given(&settings->flops, changes->flops);
    if (gives_arguments(changes)) {
        string_list_free(&settings->arguments);
        string_list_extend(&settings->arguments, &changes->arguments);
        settings->clears_arguments = changes->clears_arguments;
    }
    string_list_extend(&settings->buffers, &changes->buffers);
    string_list_extend(&settings->constants, &changes->constants);
    string_list_extend(&settings->lets, &changes->lets);
    string_list_extend(&settings->defines, &changes->defines);
    string_list_extend(&settings->include_folders, &changes->include_folders);
    string_list_extend(&settings->compiler_options, &changes->compiler_options);
}

void launch_settings_merge(LaunchSettings *settings, const LaunchSettings *changes) {
    kernel_settings_merge(&settings->new_kernel, &changes->new_kernel);
    kernel_settings_merge(&settings->old_kernel, &changes->old_kernel);
    replace_if_given(&settings->rtol, changes->rtol);
    replace_if_given(&settings->atol, changes->atol);
    replace_if_given(&settings->precision, changes->precision);
    string_list_extend(&settings->cases, &changes->cases);
    string_list_extend(&settings->expected, &changes->expected);
    string_list_extend(&settings->conditions, &changes->conditions);
    if (!settings->module)
        settings->module = json_incref(changes->module);
    settings->is_unordered = settings->is_unordered || changes->is_unordered;
}

LaunchSettings launch_settings_defining(const LaunchSettings *base, const StringList *defines) {
    LaunchSettings settings = {0};
    launch_settings_merge(&settings, base);
    StringList *all = &settings.new_kernel.defines;
    string_list_free(all);
    string_list_extend(all, defines);
    for (size_t i = 0; i < base->new_kernel.defines.count; i++) {
        const char *define = base->new_kernel.defines.items[i];
        char *name = format_string("%.*s", (int)identifier_length(define), define);
        if (!setting_named(defines, name))
            string_list_add(all, define);
        free(name);
    }
    return settings;
}

bool kernel_settings_are_empty(const KernelSettings *settings) {
    bool has_number = settings->grid || settings->block || settings->shared || settings->cluster ||
                      settings->cooperative || settings->bytes || settings->flops;
    bool has_list = settings->step_count || settings->clears_steps || settings->buffers.count ||
                    settings->constants.count || settings->lets.count || settings->defines.count ||
                    settings->include_folders.count || settings->compiler_options.count;
    return !chooses_kernel(settings) && !gives_arguments(settings) && !has_number && !has_list;
}

void kernel_settings_free(KernelSettings *settings) {
    string_list_free(&settings->arguments);
    free_steps(settings);
    string_list_free(&settings->buffers);
    string_list_free(&settings->constants);
    string_list_free(&settings->lets);
    string_list_free(&settings->defines);
    string_list_free(&settings->include_folders);
    string_list_free(&settings->compiler_options);
}

void launch_settings_free(LaunchSettings *settings) {
    kernel_settings_free(&settings->new_kernel);
    kernel_settings_free(&settings->old_kernel);
    string_list_free(&settings->cases);
    string_list_free(&settings->expected);
    string_list_free(&settings->conditions);
    json_decref(settings->file);
    json_decref(settings->module);
    string_list_free(&settings->file_texts);
}
