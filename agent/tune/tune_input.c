/* An option overrides the file: a list after -D replaces that macro's list in "tune", and a single
 * value is that macro's untuned one, as it is in "define". */
#include "agent/tune/tune_input.h"

#include <math.h>
#include <string.h>

#include "agent/kernel/launch_config.h"
#include "agent/kernel/sources.h"
#include "agent/tune/launch_tuning.h"
#include "agent/tune/t1.h"
#include "agent/tune/value_list.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

static bool names_json(const char *path) {
    const char *extension = strrchr(path, '.');
    return extension && strcasecmp(extension, ".json") == 0;
}

static json_t *launch_of_t1(json_t *json, const char *folder, TuneInput *input, Error *error) {
    T1Problem t1;
    if (t1_read(json, &t1, error) && !input->file) {
        if (t1.kernel_file)
            input->file =
                format_string("%s%s", *t1.kernel_file == '/' ? "" : folder, t1.kernel_file);
        else
            error_set(error,
                      "it has no \"KernelFile\"; give KERNEL.cu, and this file after --launch");
    }
    if (isnan(input->tries) && isnan(input->time_limit_s)) {
        input->tries = t1.tries;
        input->time_limit_s = t1.time_limit_s;
        input->fraction = t1.fraction;
    }
    return t1.launch;
}

static bool read_file(const char *path, TuneInput *input, LaunchSettings *settings, Error *error) {
    json_t *json = launch_file_read(path, error);
    if (!json)
        return false;
    char *folder = folder_prefix_of(path);
    json_t *launch =
        is_t1_problem(json) ? launch_of_t1(json, folder, input, error) : json_incref(json);
    if (!input->file)
        error_set(error,
                  "it is not a T1 file, which has a \"ConfigurationSpace\". A launch file goes "
                  "after --launch, beside KERNEL.cu");
    launch_settings_from_json(launch, folder, settings, error);
    json_decref(json);
    free(folder);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
}

/* Moves each macro with a list of values from the options' settings into `tune`. */
static void merge_options(const LaunchSettings *given, LaunchSettings *settings, json_t *tune) {
    LaunchSettings singles = *given;
    singles.new_kernel.defines = (StringList){0};
    for (size_t i = 0; i < given->new_kernel.defines.count; i++) {
        const char *define = given->new_kernel.defines.items[i];
        size_t length = identifier_length(define);
        char *name = format_string("%.*s", (int)length, define);
        if (define[length] == '=' && is_value_list(define + length + 1))
            put_string(tune, name, define + length + 1);
        else
            string_list_add(&singles.new_kernel.defines, define);
        free(name);
    }
    launch_settings_merge(settings, &singles);
    string_list_free(&singles.new_kernel.defines);
}

/* Returns the value that the file gives a macro just after "#ifndef" of it, or NULL. */
static char *default_in_source(const Sources *sources, const char *name) {
    char *source = format_string(
        "(?s)\\A(?>/\\*.*?\\*/|//[^\\n]*|[^/#]+|.)*?" /* any code, with each comment as a whole */
        "#\\s*(?:ifndef\\s+%s\\b|if\\s*!\\s*defined\\W*%s\\b)[^\\n]*\\n"
        "\\s*#\\s*define[ \\t]+%s[ \\t]+([^\\r\\n\\\\]*?)[ \\t]*(?://|/\\*|\\r|\\n).*",
        name, name, name);
    Pattern *pattern = pattern_compile(source, &(Error){0});
    char *value = NULL;
    for (size_t i = 0; pattern && !value && i < sources->file_count; i++)
        if (has_identifier(sources->files[i].text, name))
            value = pattern_replace(pattern, sources->files[i].text, "$1");
    pattern_free(pattern);
    free(source);
    return value;
}

json_t *untuned_values(const json_t *launch, const Sources *sources) {
    StringList defines = string_list_from_json(member(launch, "define"));
    json_t *untuned = json_object(), *values;
    const char *name;
    json_object_foreach(member(launch, "tune"), name, values) {
        const char *defined = setting_named(&defines, name);
        char *own = !defined && is_identifier(name) ? default_in_source(sources, name) : NULL;
        if (defined || own)
            put_string(untuned, name, defined ? defined : own);
        free(own);
    }
    string_list_free(&defines);
    return untuned;
}

static bool has_one_value(json_t *values) {
    json_t *list = json_is_string(values) ? value_list_read(json_string_value(values), &(Error){0})
                                          : json_incref(values);
    bool has_one = json_array_size(list) <= 1;
    json_decref(list);
    return has_one;
}

static void warn_of_unused_macros(const json_t *launch, const Sources *sources,
                                  Reporter *reporter) {
    json_t *rest = json_deep_copy(launch), *values;
    json_object_del(rest, "tune");
    json_object_del(rest, "require");
    Text text = {0};
    json_t *defines = member(rest, "define");
    for (size_t i = 0; string_at(defines, i); i++)
        text_add(&text, "%s\n", string_at(defines, i) + identifier_length(string_at(defines, i)));
    json_object_del(rest, "define");
    text_add_json(&text, rest);
    const char *name;
    json_object_foreach(member(launch, "tune"), name, values) {
        bool is_used = has_one_value(values) || has_identifier(text_string(&text), name);
        for (size_t i = 0; !is_used && i < sources->file_count; i++)
            is_used = has_identifier(sources->files[i].text, name);
        if (!is_used)
            report_warning(reporter,
                           "%.80s is tuned, but neither the source nor the launch names it.", name);
    }
    text_free(&text);
    json_decref(rest);
}

static bool make_launch(const LaunchSettings *settings, json_t *tune, Reporter *reporter,
                        TuneInput *input, Error *error) {
    Sources sources;
    if (!sources_read(input->file, &settings->new_kernel.include_folders, &sources, error)) {
        sources_free(&sources);
        return false;
    }
    if (json_object_size(tune)) {
        input->launch = launch_settings_to_json(settings);
        json_object_set(input->launch, "tune", tune);
        warn_of_unused_macros(input->launch, &sources, reporter);
    } else {
        input->launch = launch_tuning_make(settings, &sources, error);
        if (input->launch)
            report_progress(
                reporter,
                "No macro has values to try, so sonde tunes the launch: the block size, "
                "__launch_bounds__ and the register limit, as far as the kernel leaves them "
                "open. -D NAME=1,2,4 tunes a macro instead.");
    }
    if (!input->against)
        json_object_del(input->launch, "old");
    input->untuned = untuned_values(input->launch, &sources);
    sources_free(&sources);
    return input->launch != NULL;
}

bool tune_input_read(TuneWishes wishes, Reporter *reporter, TuneInput *input, Error *error) {
    bool is_t1 = names_json(wishes.file);
    *input = (TuneInput){.file = is_t1 ? NULL : copy_string(wishes.file),
                         .against = wishes.against,
                         .tries = wishes.tries,
                         .time_limit_s = wishes.time_limit_s,
                         .fraction = NAN};
    if (is_t1 && wishes.launch_file)
        return FAIL(error, "%s: with --launch, the operand is the kernel's .cu file", wishes.file);
    const char *path = is_t1 ? wishes.file : wishes.launch_file;
    LaunchSettings settings = {0};
    bool ok = !path || read_file(path, input, &settings, error);
    if (ok) {
        json_t *tune = json_object();
        json_object_update(tune, member(settings.file, "tune"));
        merge_options(wishes.settings, &settings, tune);
        ok = module_add_to_settings(wishes.reference, wishes.worker, &settings, error) &&
             make_launch(&settings, tune, reporter, input, error);
        json_decref(tune);
    }
    launch_settings_free(&settings);
    return ok;
}

/* A time limit alone leaves the tries unlimited. */
TuningBudget tune_input_budget(const TuneInput *input, const Space *space) {
    double tries = input->tries;
    if (!isnan(input->fraction)) {
        double size = MAX_TRIES / input->fraction;
        if (space)
            size =
                space->is_complete ? (double)space->listed_count : space_product(space->parameters);
        tries = fmin(tries, input->fraction * size);
    }
    if (isnan(tries))
        tries = isnan(input->time_limit_s) ? DEFAULT_TRIES : MAX_TRIES;
    return (TuningBudget){(size_t)fmin(ceil(tries), MAX_TRIES),
                          fmin(input->time_limit_s, INFINITY)};
}

void tune_input_free(TuneInput *input) {
    free(input->file);
    json_decref(input->launch);
    json_decref(input->untuned);
}
