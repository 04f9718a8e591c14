/* The settings keep the file's text with its description, so a record needs no other file. */
#include "agent/kernel/pytorch_module.h"

#include <math.h>
#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_client.h"

enum { MAX_MODULE_BYTES = 1 << 20 };

static bool is_output(const json_t *tensor) {
    return strings_equal(string_in(tensor, "role"), "output");
}

/* The contents count only where the module is left out, as under the sanitizer. An integer is then
 * 0, which is a valid index. */
char *module_declaration_of(const json_t *tensor) {
    const json_t *shape = member(tensor, "shape");
    Text dimensions = {0};
    for (size_t i = 0; string_at(shape, i); i++)
        text_join(&dimensions, ",", "%s", string_at(shape, i));
    bool is_zero = !is_output(tensor) && !json_is_true(member(tensor, "is_float"));
    char *declaration = format_string(
        "%s%s[%s]%s", is_output(tensor) ? "out:" : "", string_or_empty(tensor, "type"),
        dimensions.length ? dimensions.data : "1", is_zero ? "=0" : "");
    text_free(&dimensions);
    return declaration;
}

/* Returns those of the user's "let" names that depend on no other. */
static json_t *stated_sizes(const StringList *lets) {
    json_t *sizes = json_object();
    for (size_t i = 0; i < lets->count; i++) {
        char *name = format_string("%.*s", (int)strcspn(lets->items[i], "="), lets->items[i]);
        const char *formula = setting_named(lets, name);
        double value =
            formula ? launch_config_number(&(LaunchConfig){0}, formula, &(Error){0}) : (double)NAN;
        if (is_identifier(name) && !isnan(value))
            put_number(sizes, name, value);
        free(name);
    }
    return sizes;
}

/* The module's sizes come first, so that the user's own may be worked out from them. */
static void add_sizes(json_t *sizes, StringList *lets) {
    StringList all = {0};
    const char *name;
    json_t *value;
    json_object_foreach(sizes, name, value) {
        if (is_identifier(name))
            string_list_add_format(&all, "%s=%.15g", name, json_number_value(value));
    }
    for (size_t i = 0; i < lets->count; i++)
        if (!string_list_has(&all, lets->items[i]))
            string_list_add(&all, lets->items[i]);
    string_list_free(lets);
    *lets = all;
}

static bool add_buffers(const json_t *tensors, StringList *buffers, Error *error) {
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const char *name = string_or_empty(tensor, "name"), *stated = setting_named(buffers, name);
        char *declaration = module_declaration_of(tensor);
        if (!stated)
            string_list_add_format(buffers, "%s=%s", name, declaration);
        else if (!strings_equal(stated, declaration))
            error_set(error,
                      "it makes the buffer %s itself, as %s, so leave that out of the launch", name,
                      declaration);
        free(declaration);
    }
    return !error_is_set(error);
}

static json_t *read_module(ModuleChoice choice, const LaunchSettings *settings, Error *error) {
    Text source = {0};
    json_t *module = NULL;
    char *path = realpath(choice.file, NULL);
    if (file_read(choice.file, MAX_MODULE_BYTES, &source, error)) {
        const char *text = text_string(&source);
        module =
            json_pack("{so so so sf}", "path", make_string(path ? path : choice.file), "source",
                      make_string(text + (starts_with(text, "\xEF\xBB\xBF") ? 3 : 0)), "sizes",
                      stated_sizes(&settings->new_kernel.lets), "timeout_s", choice.timeout_s);
    }
    free(path);
    text_free(&source);
    return module;
}

bool module_add_to_settings(ModuleChoice choice, Worker *worker, LaunchSettings *settings,
                            Error *error) {
    if (!choice.file)
        return true;
    if (settings->expected.count)
        return FAIL(error,
                    "--reference gives the expected outputs, so it cannot be used with --expect");
    json_t *module = settings->module = read_module(choice, settings, error);
    if (!module)
        return false;
    if (!worker_start(worker, NULL, INFINITY, error)) {
        error_prefix(error, "cannot run a kernel ('sonde doctor' says what to do)");
        return error_reclassify(error, ERROR_UNAVAILABLE);
    }
    report_progress(worker_reporter(worker), "Running %s in PyTorch.", file_name(choice.file));
    json_t *description = worker_ask_python(
        worker, json_pack("{ss sO}", "action", "describe", "module", module), error);
    if (description) {
        json_object_update_new(module, description);
        add_sizes(member(module, "sizes"), &settings->new_kernel.lets);
        add_buffers(member(module, "tensors"), &settings->new_kernel.buffers, error);
    }
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", choice.file);
}

json_t *module_at_sizes(const json_t *module, const LaunchConfig *config) {
    json_t *copy = json_deep_copy(module), *sizes = member(copy, "sizes");
    for (const Binding *let = config->lets.items; let < config->lets.items + config->lets.count;
         let++)
        if (member(sizes, let->name))
            put_number(sizes, let->name, let->value);
    Tolerance tolerance = config->tolerance;
    json_object_update_new(
        copy, json_pack("{sb sb}", "allows_tf32", tolerance.rounding != ROUNDING_OF_TYPE,
                        "has_stated_tolerance", !isnan(tolerance.rtol) || !isnan(tolerance.atol)));
    return copy;
}

/* Returns the count of the buffers if none has this name. */
static size_t buffer_index(const BenchmarkJob *job, const char *name) {
    size_t index = 0;
    while (index < job->buffer_count && !strings_equal(job->buffers[index].name, name))
        index++;
    return index;
}

bool module_add_to_job(const json_t *module, const LaunchConfig *config, BenchmarkJob *job,
                       Error *error) {
    const json_t *tensors = member(module, "tensors");
    Text names = {0};
    const char *missing = NULL;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const char *name = string_or_empty(tensor, "name");
        size_t index = buffer_index(job, name);
        text_join(&names, ", ", "%s", name);
        if (index < job->buffer_count) {
            job->buffers[index].is_from_module = true;
            job->buffers[index].is_read_only = !is_output(tensor);
        } else if (is_output(tensor)) {
            missing = name;
        }
    }
    for (size_t i = 0; i < job->buffer_count; i++)
        if (!job->buffers[i].is_from_module && !job->buffers[i].is_scratch)
            error_set(error, "every buffer must be marked scratch:, or be one of the module's: %s",
                      text_string(&names));
    if (missing)
        error_set(error, "no argument is the module's output %s. Its buffers are: %s", missing,
                  text_string(&names));
    text_free(&names);
    job->module = module_at_sizes(module, config);
    return !error_is_set(error);
}
