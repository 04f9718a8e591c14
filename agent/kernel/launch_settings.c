/* Reads, merges and writes launch settings. Every value of a launch file is turned into the text
 * that the matching option would have, so that one parser serves both the file and the options. */
#include "agent/kernel/launch_settings.h"

#include <string.h>

#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"

enum { MAX_LAUNCH_BYTES = 1 << 20 };

#define KERNEL_KEYS                                                                                \
    "kernel instantiate grid block shared args let define include options bytes flops"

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

/* An argument that is a JSON array, such as [64, "N"], is a buffer of that size. */
static StringList arguments_as_text(const json_t *list) {
    StringList arguments = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *argument = json_array_get(list, i);
        char *text = as_text(argument);
        string_list_add_format(&arguments, json_is_array(argument) ? "[%s]" : "%s", text);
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

static KernelSettings read_kernel(Fields fields, const char *folder, StringList *texts) {
    list_pairs(fields.object, "let");
    list_pairs(fields.object, "define");
    prefix_paths(field(fields, "include"), folder, false);
    prefix_paths(field(fields, "args"), folder, true);
    KernelSettings settings = {0};
    settings.kernel = field_string_or(fields, "kernel", NULL);
    settings.instance = field_string_or(fields, "instantiate", NULL);
    settings.clears_kernel = is_null(fields, "kernel") || is_null(fields, "instantiate");
    settings.grid = read_text(fields, "grid", texts);
    settings.block = read_text(fields, "block", texts);
    settings.shared = read_text(fields, "shared", texts);
    settings.bytes = read_text(fields, "bytes", texts);
    settings.flops = read_text(fields, "flops", texts);
    settings.lets = read_list(fields, "let");
    settings.defines = read_list(fields, "define");
    settings.include_folders = read_list(fields, "include");
    settings.compiler_options = read_list(fields, "options");
    settings.arguments = arguments_as_text(field_array(fields, "args", SIZE_MAX));
    settings.clears_arguments = json_object_get(fields.object, "args") && !settings.arguments.count;
    return settings;
}

bool launch_settings_read(const char *path, LaunchSettings *settings, Error *error) {
    *settings = (LaunchSettings){.file = read_lenient(path, MAX_LAUNCH_BYTES, error)};
    if (!settings->file)
        return false;
    const char *slash = strrchr(path, '/');
    char *folder = format_string("%.*s", slash ? (int)(slash + 1 - path) : 0, path);
    StringList *texts = &settings->file_texts;
    Fields fields = fields_of(settings->file, KERNEL_KEYS " rtol atol old", error);
    settings->new_kernel = read_kernel(fields, folder, texts);
    if (field(fields, "old"))
        settings->old_kernel =
            read_kernel(fields_of(field(fields, "old"), KERNEL_KEYS, error), folder, texts);
    settings->rtol = read_text(fields, "rtol", texts);
    settings->atol = read_text(fields, "atol", texts);
    free(folder);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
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

void kernel_settings_merge(KernelSettings *settings, const KernelSettings *changes) {
    /* A pattern and an instance are alternatives, so giving either one replaces both. */
    if (chooses_kernel(changes)) {
        settings->kernel = changes->kernel;
        settings->instance = changes->instance;
        settings->clears_kernel = changes->clears_kernel;
    }
    replace_if_given(&settings->grid, changes->grid);
    replace_if_given(&settings->block, changes->block);
    replace_if_given(&settings->shared, changes->shared);
    replace_if_given(&settings->bytes, changes->bytes);
    replace_if_given(&settings->flops, changes->flops);
    if (gives_arguments(changes)) {
        string_list_free(&settings->arguments);
        string_list_extend(&settings->arguments, &changes->arguments);
        settings->clears_arguments = changes->clears_arguments;
    }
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
}

bool kernel_settings_are_empty(const KernelSettings *settings) {
    bool has_number =
        settings->grid || settings->block || settings->shared || settings->bytes || settings->flops;
    bool has_list = settings->lets.count || settings->defines.count ||
                    settings->include_folders.count || settings->compiler_options.count;
    return !chooses_kernel(settings) && !gives_arguments(settings) && !has_number && !has_list;
}

void kernel_settings_free(KernelSettings *settings) {
    string_list_free(&settings->arguments);
    string_list_free(&settings->lets);
    string_list_free(&settings->defines);
    string_list_free(&settings->include_folders);
    string_list_free(&settings->compiler_options);
}

void launch_settings_free(LaunchSettings *settings) {
    kernel_settings_free(&settings->new_kernel);
    kernel_settings_free(&settings->old_kernel);
    json_decref(settings->file);
    string_list_free(&settings->file_texts);
}
