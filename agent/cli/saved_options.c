/* Saves and restores the options of a run. A run directory may come from another machine or another
 * person, so a stored command, URL or output path is used only as far as that is safe. */
#include "agent/cli/saved_options.h"

#include <unistd.h>

#include "agent/names/metrics.h"
#include "agent/results/results.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { SETTINGS_FORMAT = 1, MAX_SETTINGS_BYTES = 1 << 20 };
static const char SETTINGS_FILE[] = "settings.json";

static bool save(const RunDir *dir, json_t *options, bool is_sealed, Error *error) {
    json_t *settings = json_pack("{si sO}", "format", SETTINGS_FORMAT, "options", options);
    char *fingerprint = is_sealed ? directory_identity(dir->path) : NULL;
    if (fingerprint)
        put_string(settings, "seal", fingerprint);
    free(fingerprint);
    bool ok = run_dir_write_json(dir, SETTINGS_FILE, settings, error);
    json_decref(settings);
    return ok;
}

bool settings_save(const RunDir *dir, const SessionOptions *options, Error *error) {
    return save(dir, options->saved, options->may_start_program, error);
}

bool settings_save_gpus(const RunDir *dir, const CommandLine *line, Error *error) {
    return save(dir, line->saved, true, error);
}

static bool names_a_diagnosis(const char *name) {
    MetricRules *rules = metric_rules_load(&(Error){0});
    json_t *topic = rules ? topic_named(rules, name) : NULL;
    bool is_text = json_is_true(json_object_get(topic, "is_text"));
    json_decref(topic);
    metric_rules_free(rules);
    return is_text;
}

/* A results file is one flat object. Its only texts are the answers to diagnosis targets. */
static bool looks_like_results(json_t *json) {
    const char *name;
    json_t *value;
    json_object_foreach(json, name, value) {
        bool is_answer = json_is_number(value) || json_is_null(value) ||
                         (json_is_string(value) && names_a_diagnosis(name));
        if (!is_answer && !strings_equal(name, EXPLANATION_KEY))
            return false;
    }
    return json_is_object(json);
}

static bool holds_results(const char *path) {
    Text text = {0};
    json_t *json = NULL;
    if (file_read(path, MAX_SETTINGS_BYTES, &text, &(Error){0}))
        json = json_loads(text_string(&text), 0, NULL);
    bool is_results = looks_like_results(json);
    json_decref(json);
    text_free(&text);
    return is_results;
}

/* A stored output path could name any of the user's files. So it is used only if it is new, or if
 * the file that it would replace looks like earlier results. */
static bool is_safe_output(const char *path) {
    if (starts_with(path, "/dev/"))
        return false;
    bool exists = access(path, F_OK) == 0;
    return (!exists || holds_results(path)) && file_can_replace(path, &(Error){0});
}

static void drop_unusable_paths(json_t *stored, GivenOptions given, Reporter *reporter) {
    const char *output = string_at(json_object_get(stored, "--output"), 0);
    if (output && !given.session->output && !is_safe_output(output)) {
        report_warning(reporter,
                       "The results go to results.json, because the stored path %s cannot safely "
                       "be replaced. Use -o to choose another file.",
                       output);
        json_object_del(stored, "--output");
    }
    json_t *templates = json_object_get(stored, "--templates");
    for (size_t i = json_array_size(templates); i-- > 0 && !given.planning->templates.count;) {
        const char *folder = string_at(templates, i);
        if (folder && !directory_exists(folder)) {
            report_warning(reporter,
                           "The folder %s is missing, so the run goes on without its templates.",
                           folder);
            json_array_remove(templates, i);
        }
    }
}

/* A provider and a URL belong together, so giving a new one discards the other's stored value. */
static void drop_replaced_server(json_t *stored, EndpointChoice given) {
    const char *provider = string_at(json_object_get(stored, "--provider"), 0),
               *url = string_at(json_object_get(stored, "--base-url"), 0);
    bool is_other_provider = given.provider && provider && !strings_equal(given.provider, provider);
    if (given.base_url && !strings_equal(given.base_url, url))
        json_object_del(stored, "--provider");
    if (is_other_provider)
        json_object_del(stored, "--base-url");
    if (is_other_provider || (given.base_url && !strings_equal(given.base_url, url)))
        json_object_del(stored, "--protocol");
}

/* A stored command is started without asking only from the very directory that its user made. The
 * "seal" is that directory's fingerprint, which a copy does not share. Returns whether this is that
 * directory. */
static bool check_fingerprint(const char *directory, json_t *settings, const CommandLine *line,
                              Error *error) {
    char *fingerprint = directory_identity(directory);
    bool is_original = fingerprint && strings_equal(fingerprint, string_in(settings, "seal"));
    const char *worker = string_at(member(member(settings, "options"), "--worker"), 0);
    if (worker && !is_original && !command_line_gave(line, "--worker"))
        error_set(
            error,
            "this directory is a copy, so its stored --worker command is not started. Give "
            "--worker "
            "again, with 'sonde worker' for this machine's GPU or with the stored command: %.300s",
            worker);
    free(fingerprint);
    return is_original;
}

static bool apply_settings(const char *directory, json_t *settings, GivenOptions given,
                           Reporter *reporter, Error *error) {
    Fields fields = fields_of(settings, NULL, error);
    field_integer(fields, "format", 1, SETTINGS_FORMAT);
    json_t *stored = field_object(fields, "options");
    EndpointChoice *choice = &given.planning->model.choice;
    bool url_was_typed = choice->base_url != NULL;
    if (check_fingerprint(directory, settings, given.line, error))
        given.session->may_start_program = true;
    drop_unusable_paths(stored, given, reporter);
    drop_replaced_server(stored, *choice);
    if (error_is_set(error) || !command_line_fill(given.line, stored, error))
        return false;
    choice->url_is_stored = choice->base_url && !url_was_typed;
    return true;
}

/* Returns NULL if there is no such file, or with the error set. */
static json_t *read_settings(const char *directory, Error *error) {
    char *path = format_string("%s/%s", directory, SETTINGS_FILE);
    Text text = {0};
    json_t *settings = NULL;
    if (access(path, F_OK) == 0 && file_read(path, MAX_SETTINGS_BYTES, &text, error))
        settings = parse_json(path, text_string(&text), text.length, error);
    text_free(&text);
    free(path);
    return settings;
}

bool settings_restore(const char *directory, GivenOptions given, Reporter *reporter, Error *error) {
    json_t *settings = read_settings(directory, error);
    if (settings && !apply_settings(directory, settings, given, reporter, error))
        error_prefix(error, "%s/%s", directory, SETTINGS_FILE);
    json_decref(settings);
    return !error_is_set(error);
}

bool settings_restore_gpus(const char *directory, CommandLine *line, Error *error) {
    return settings_restore_model(directory, line, &(EndpointChoice){0}, error);
}

bool settings_restore_model(const char *directory, CommandLine *line, EndpointChoice *choice,
                            Error *error) {
    json_t *settings = read_settings(directory, error);
    if (!settings)
        return !error_is_set(error);
    Fields fields = fields_of(settings, NULL, error);
    field_integer(fields, "format", 1, SETTINGS_FORMAT);
    check_fingerprint(directory, settings, line, error);
    json_t *stored = field_object(fields, "options");
    bool url_was_typed = choice->base_url != NULL;
    drop_replaced_server(stored, *choice);
    bool ok = !error_is_set(error) && command_line_fill(line, stored, error);
    choice->url_is_stored = choice->base_url && !url_was_typed;
    json_decref(settings);
    return ok || FAIL_WITHIN(error, "%s/%s", directory, SETTINGS_FILE);
}
