#include "agent/loop/spec.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

/* Jansson keeps no positions, so a mistake's line is found by stepping through the text, which is
 * known to be valid JSON by then. */
typedef struct {
    const char *name, *text;
    size_t length, at;
} Cursor;

static void skip_punctuation(Cursor *cursor) {
    cursor->at += strspn(cursor->text + cursor->at, " \t\r\n,:");
}

static json_t *take_value(Cursor *cursor) {
    json_error_t progress;
    json_t *value = json_loadb(cursor->text + cursor->at, cursor->length - cursor->at,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &progress);
    cursor->at += (size_t)progress.position;
    skip_punctuation(cursor);
    return value;
}

static void step_inside(Cursor *cursor) {
    cursor->at++;
    skip_punctuation(cursor);
}

static void seek_member(Cursor *cursor, const char *wanted) {
    step_inside(cursor);
    for (json_t *key; (key = take_value(cursor));) {
        bool found = strings_equal(json_string_value(key), wanted);
        json_decref(key);
        if (found)
            return;
        json_decref(take_value(cursor));
    }
}

static bool blame(const Cursor *cursor, Error *error) {
    return FAIL_WITHIN(error, "%s:%zu", cursor->name, line_number_at(cursor->text, cursor->at));
}

Spec spec_empty(void) { return (Spec){json_array(), json_object(), NULL, json_object(), NULL}; }

bool spec_add_target(Spec *spec, const char *name, Error *error) {
    if (!name || !*name)
        return FAIL(error, "a target must be a name in quotes, such as \"sm_count\", or an object "
                           "with a \"name\"");
    if (strlen(name) > MAX_TARGET_BYTES)
        return FAIL(error, "a target's name may have at most %d bytes", MAX_TARGET_BYTES);
    json_t *string = make_string(name);
    if (!strings_contain(spec->targets, json_string_value(string)))
        json_array_append(spec->targets, string);
    json_decref(string);
    return json_array_size(spec->targets) <= MAX_TARGETS ||
           FAIL(error, "there may be at most %d targets", MAX_TARGETS);
}

/* People write 0.05, 5 and "5%" for the same thing. No one means a share of a half or more. */
static double tolerance_pct_of(json_t *json) {
    char *end = NULL;
    double number = json_is_string(json)   ? strtod(json_string_value(json), &end)
                    : json_is_number(json) ? json_number_value(json)
                                           : (double)NAN;
    if (end && end == json_string_value(json))
        return NAN;
    const char *rest = end ? end + strspn(end, " ") : "";
    return strings_equal(rest, "%") ? number
           : *rest                  ? (double)NAN
           : number < 0.5           ? 100 * number
                                    : number;
}

static bool take_entry(json_t *entry, Spec *spec, Error *error) {
    const char *name = json_is_object(entry) ? string_in(entry, "name") : json_string_value(entry);
    json_t *given = field((Fields){entry, error}, "tolerance");
    if (!spec_add_target(spec, name, error) || !given)
        return !error_is_set(error);
    double pct = tolerance_pct_of(given);
    if (!(pct >= 0 && pct <= 50))
        return FAIL(error, "a \"tolerance\" is a share such as 0.05, or a percentage up to 50 such "
                           "as 5 or \"5%%\"");
    if (pct > 0)
        put_number(spec->tolerances_pct, name, fmin(pct, number_in(spec->tolerances_pct, name)));
    return true;
}

/* A file here, or else beside the spec, spelled so that it is not looked for on the PATH. */
static json_t *file_named(const char *name, const char *spec_path) {
    const char *slash = strrchr(spec_path, '/');
    char *here = format_string("%s%s", strchr(name, '/') ? "" : "./", name);
    char *beside = format_string("%.*s/%s", slash ? (int)(slash - spec_path) : 1,
                                 slash ? spec_path : ".", name);
    const char *found = access(here, F_OK) == 0                     ? here
                        : *name != '/' && access(beside, F_OK) == 0 ? beside
                                                                    : NULL;
    json_t *path = found && !directory_exists(found) ? make_string(found) : NULL;
    free(here);
    free(beside);
    return path;
}

static json_t *words_of(json_t *run, const char *spec_path, Error *error) {
    const char *line = json_string_value(run);
    json_t *whole = line && strpbrk(line, " '\"\\$&;<>|`") ? file_named(line, spec_path) : NULL;
    if (whole)
        return json_pack("[o]", whole);
    if (line) {
        StringList split;
        command_split(line, &split, error);
        json_t *words = string_list_to_json(&split);
        string_list_free(&split);
        return words;
    }
    json_t *words = json_array();
    for (size_t i = 0; i < json_array_size(run) || !i; i++) {
        json_t *word = json_array_get(run, i);
        if (!json_is_string(word) && !json_is_integer(word))
            error_set(error, "it must be a path, a command line or a list of words");
        json_array_append_new(words, json_is_string(word)
                                         ? json_incref(word)
                                         : json_sprintf("%lld", json_integer_value(word)));
    }
    return words;
}

/* A mistake here fails only the targets that are about the program. */
static json_t *program_of(json_t *run, const char *spec_path) {
    Error error = {0};
    json_t *words = words_of(run, spec_path, &error);
    if (error_is_set(&error)) {
        json_decref(words);
        return json_pack("{so}", "problem", make_string(error.message));
    }
    const char *first = string_at(words, 0);
    char *on_path = program_find(first);
    json_t *file = on_path ? NULL : file_named(first, spec_path);
    if (file)
        json_array_set_new(words, 0, file);
    else if (!on_path && identifier_length(first) && first[identifier_length(first)] == '=')
        json_array_insert_new(words, 0, json_string("env"));
    free(on_path);
    return json_pack("{so}", "command", words);
}

static bool take_entries(Cursor *cursor, json_t *json, Spec *spec, Error *error) {
    Fields fields = {json, error};
    const char *key = json_array_size(field(fields, "targets")) || !field(fields, "metrics")
                          ? "targets"
                          : "metrics";
    json_t *entries = json_is_array(json) ? json : json_object_get(json, key),
           *program = field(fields, "run");
    if (!entries)
        return FAIL(
            error,
            "no \"targets\" or \"metrics\": a spec looks like {\"targets\": [\"sm_count\"]}");
    if (entries != json)
        seek_member(cursor, key);
    if (!json_array_size(entries) || json_array_size(entries) > MAX_TARGETS)
        return FAIL(error, "\"%s\" must be an array of 1 to %d names", key, MAX_TARGETS);
    if (json_string_length(program) || json_array_size(program) || json_object_size(program))
        spec->program = program_of(program, cursor->name);
    step_inside(cursor);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!take_entry(json_array_get(entries, i), spec, error))
            return false;
        json_decref(take_value(cursor));
    }
    return true;
}

bool spec_parse(const char *name, Text *text, Spec *spec, Error *error) {
    json_t *json = parse_lenient(name, text, error);
    if (!json)
        return false;
    Cursor cursor = {name, text->data, text->length, 0};
    skip_punctuation(&cursor);
    bool ok = take_entries(&cursor, json, spec, error) || blame(&cursor, error);
    json_decref(json);
    return ok;
}

bool spec_read(const char *path, Spec *spec, Error *error) {
    bool piped = strings_equal(path, "-");
    Text text = {0};
    bool ok = file_read(input_path(path), MAX_SPEC_BYTES, &text, error) &&
              spec_parse(piped ? "standard input" : path, &text, spec, error);
    text_free(&text);
    return ok;
}

void spec_free(Spec *spec) {
    json_decref(spec->targets);
    json_decref(spec->program);
    json_decref(spec->left_out);
    json_decref(spec->optional);
    json_decref(spec->tolerances_pct);
}
