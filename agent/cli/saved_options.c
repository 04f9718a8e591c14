#include "agent/cli/saved_options.h"

#include <unistd.h>

#include "agent/names/metrics.h"
#include "agent/results/results.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { SETTINGS_FORMAT = 1, MAX_SETTINGS_BYTES = 1 << 20 };
static const char SETTINGS_FILE[] = "settings.json";

bool settings_save(const RunDir *dir, const Options *options, Error *error) {
    json_t *settings = json_pack("{si sO}", "format", SETTINGS_FORMAT, "options", options->lasting);
    char *seal = options->run_program ? directory_identity(dir->path) : NULL;
    if (seal)
        put_string(settings, "seal", seal);
    free(seal);
    bool ok = run_dir_write_json(dir, SETTINGS_FILE, settings, error);
    json_decref(settings);
    return ok;
}

static bool names_a_diagnosis(const char *name) {
    MetricRules *rules = metric_rules_load(&(Error){0});
    json_t *topic = rules ? topic_named(rules, name) : NULL;
    bool is_text = json_is_true(json_object_get(topic, "is_text"));
    json_decref(topic);
    metric_rules_free(rules);
    return is_text;
}

/* The directory may have come from another machine, or another person. So a stored output path may
 * replace only what looks like earlier results. */
static bool is_safe_output(const char *path) {
    Text text = {0};
    bool present = access(path, F_OK) == 0;
    json_t *results = present && file_read(path, MAX_SETTINGS_BYTES, &text, &(Error){0})
                          ? json_loads(text_string(&text), 0, NULL)
                          : NULL;
    bool flat = json_is_object(results);
    const char *name;
    json_t *value;
    json_object_foreach(results, name, value) {
        flat = flat && (strings_equal(name, EXPLANATION_KEY) || json_is_number(value) ||
                        json_is_null(value) || (json_is_string(value) && names_a_diagnosis(name)));
    }
    json_decref(results);
    text_free(&text);
    return (!present || flat) && file_can_replace(path, &(Error){0});
}

static void drop_what_does_not_hold_here(json_t *stored, const Options *options) {
    const char *output = string_at(json_object_get(stored, "--output"), 0);
    if (output && !options->output && (starts_with(output, "/dev/") || !is_safe_output(output))) {
        print_plain(stderr, "sonde: the results go to results.json, not %s; -o says otherwise\n",
                    output);
        json_object_del(stored, "--output");
    }
    json_t *templates = json_object_get(stored, "--templates");
    for (size_t i = json_array_size(templates); i-- > 0 && !options->templates.count;) {
        if (string_at(templates, i) && !directory_exists(string_at(templates, i))) {
            print_plain(stderr, "sonde: going on without the templates in %s, which is not here\n",
                        string_at(templates, i));
            json_array_remove(templates, i);
        }
    }
    /* The two go together: another provider has another URL, and the other way round. */
    const char *provider = string_at(json_object_get(stored, "--provider"), 0),
               *url = string_at(json_object_get(stored, "--base-url"), 0);
    bool other_provider =
        options->provider && provider && !strings_equal(options->provider, provider);
    if (options->base_url && !strings_equal(options->base_url, url))
        json_object_del(stored, "--provider");
    if (other_provider)
        json_object_del(stored, "--base-url");
}

/* A stored command is started unasked only from the very directory that its user made. */
static void weigh_trust(const RunDir *dir, json_t *settings, Options *options, Error *error) {
    char *seal = directory_identity(dir->path);
    bool is_own = seal && strings_equal(seal, string_in(settings, "seal"));
    const char *worker = string_at(member(member(settings, "options"), "--worker"), 0);
    options->run_program = options->run_program || is_own;
    if (worker && !is_own && !options->worker)
        error_set(
            error,
            "this directory is a copy, so its stored command is not started. Give --worker again: "
            "'sonde worker' for this machine's GPU, or as before: %.300s",
            worker);
    free(seal);
}

bool settings_restore(const RunDir *dir, Options *options, Error *error) {
    char *path = format_string("%s/%s", dir->path, SETTINGS_FILE);
    Text text = {0};
    json_t *settings = access(path, F_OK) == 0 && file_read(path, MAX_SETTINGS_BYTES, &text, error)
                           ? parse_json(path, text_string(&text), text.length, error)
                           : NULL;
    if (settings) {
        Fields fields = fields_of(settings, NULL, error);
        field_integer(fields, "format", 1, SETTINGS_FORMAT);
        json_t *stored = field_object(fields, "options");
        bool typed_url = options->base_url != NULL;
        weigh_trust(dir, settings, options, error);
        drop_what_does_not_hold_here(stored, options);
        if (error_is_set(error) || !options_fill(options, stored, error))
            error_prefix(error, "%s", path);
        if (options->device == EVERY_DEVICE)
            error_set(error, "%s: a run has one device", path);
        options->url_is_stored = options->base_url && !typed_url;
    }
    json_decref(settings);
    text_free(&text);
    free(path);
    return !error_is_set(error);
}
