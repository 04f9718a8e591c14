/* Parses a spec with Jansson, and then walks through its text beside the parsed values. Jansson
 * keeps no positions, so this walk is how an error gets its line number. */
#include "agent/loop/spec.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/json_lenient.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"

enum { MOST_WARNINGS = 20 };

/* A position in the text of a spec, which is already known to be valid JSON. */
typedef struct {
    const char *name, *text;
    size_t length, at;
} Cursor;

/* The keys that were warned of. Many targets often have the same key, which gets one warning. */
typedef struct {
    Reporter *reporter;
    StringList keys;
} Warnings;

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

static bool prefix_line_number(const Cursor *cursor, Error *error) {
    return FAIL_WITHIN(error, "%s:%zu", cursor->name, line_number_at(cursor->text, cursor->at));
}

/* The cursor is at the object that has the key. */
static void warn_of_key(Warnings *warnings, Cursor cursor, const char *key, const char *why) {
    if (warnings->keys.count > MOST_WARNINGS || string_list_has(&warnings->keys, key))
        return;
    string_list_add(&warnings->keys, key);
    if (warnings->keys.count > MOST_WARNINGS) {
        report_warning(warnings->reporter, "%s: further keys are ignored too.", cursor.name);
        return;
    }
    seek_member(&cursor, key);
    report_warning(warnings->reporter, "%s:%zu: the key \"%.80s\" is ignored, because %s.",
                   cursor.name, line_number_at(cursor.text, cursor.at), key, why);
}

/* `used` lists the keys that are read, separated by spaces. */
static void warn_of_other_keys(Warnings *warnings, Cursor cursor, json_t *object, const char *used,
                               const char *why) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        bool is_used = is_identifier(key) && is_listed_word(used, key);
        if (!is_used && !json_is_null(value))
            warn_of_key(warnings, cursor, key, why);
    }
}

Spec spec_empty(void) {
    return (Spec){
        .tolerances_pct = json_object(), .units = json_object(), .left_out = json_object()};
}

bool spec_has_target(const Spec *spec, const char *name) {
    size_t position;
    return name_index_find(&spec->target_index, name, &position);
}

bool spec_add_target(Spec *spec, const char *name, Error *error) {
    if (!name || !*name)
        return FAIL(error, "a target must be a name in quotes, such as \"sm_count\", or an object "
                           "with a \"name\"");
    if (strlen(name) > MAX_TARGET_BYTES)
        return FAIL(error, "a target's name may have at most %d bytes", MAX_TARGET_BYTES);
    json_t *string = make_string(name);
    const char *cleaned = json_string_value(string);
    if (!spec_has_target(spec, cleaned)) {
        name_index_set(&spec->target_index, cleaned, spec->targets.count);
        string_list_add(&spec->targets, cleaned);
    }
    json_decref(string);
    return spec->targets.count <= MAX_TARGETS ||
           FAIL(error, "there may be at most %d targets", MAX_TARGETS);
}

/* People write 0.05, 5 and "5%" for the same tolerance. Nobody means a fraction of 0.5 or more, so
 * a number without a percent sign is a fraction below 0.5 and a percentage from there on. */
static double bare_number_to_pct(double number) { return number < 0.5 ? 100 * number : number; }

/* Returns NaN if the value is not a tolerance. */
static double tolerance_pct_of(json_t *json) {
    if (json_is_number(json))
        return bare_number_to_pct(json_number_value(json));
    const char *text = json_string_value(json);
    if (!text)
        return NAN;
    char *end;
    double number = strtod(text, &end);
    if (end == text)
        return NAN;
    const char *suffix = end + strspn(end, " ");
    if (!*suffix)
        return bare_number_to_pct(number);
    return strings_equal(suffix, "%") ? number : (double)NAN;
}

static bool take_entry(json_t *entry, Spec *spec, Error *error) {
    const char *name = json_is_object(entry) ? string_in(entry, "name") : json_string_value(entry);
    json_t *tolerance = field((Fields){entry, error}, "tolerance");
    if (!spec_add_target(spec, name, error) || !tolerance)
        return !error_is_set(error);
    double pct = tolerance_pct_of(tolerance);
    if (isnan(pct) || pct < 0 || pct > 50)
        return FAIL(error, "a \"tolerance\" is a fraction such as 0.05, or a percentage up to 50 "
                           "such as 5 or \"5%%\"");
    /* A target that is listed twice keeps the stricter tolerance; fmin ignores a missing one. */
    if (pct > 0)
        put_number(spec->tolerances_pct, name, fmin(pct, number_in(spec->tolerances_pct, name)));
    return true;
}

/* Takes the "unit" of an entry that has a valid name. An empty one counts as none. */
static void take_unit(Cursor cursor, json_t *entry, Spec *spec, Warnings *warnings) {
    const char *name = string_in(entry, "name"), *unit = string_in(entry, "unit");
    if (!member(entry, "unit") || strings_equal(unit, ""))
        return;
    const char *earlier = string_in(spec->units, name);
    if (!unit || strlen(unit) > MAX_TARGET_BYTES)
        warn_of_key(warnings, cursor, "unit", "it is not the name of a unit, such as \"ns\"");
    else if (!earlier)
        put_string(spec->units, name, unit);
    else if (!strings_equal(earlier, unit))
        warn_of_key(warnings, cursor, "unit", "an earlier target of this name has another");
}

static char *path_beside(const char *spec_path, const char *name) {
    const char *slash = strrchr(spec_path, '/');
    if (!slash)
        return format_string("./%s", name);
    return format_string("%.*s/%s", (int)(slash - spec_path), spec_path, name);
}

/* Looks for a file in the current folder, and then in the spec's. Returns its path as a new string,
 * or NULL. The path always has a slash, so that it is not looked up on the PATH when it is run. */
static char *file_named(const char *name, const char *spec_path) {
    char *here = format_string("%s%s", strchr(name, '/') ? "" : "./", name);
    char *beside = path_beside(spec_path, name);
    const char *found = NULL;
    if (access(here, F_OK) == 0)
        found = here;
    else if (*name != '/' && access(beside, F_OK) == 0)
        found = beside;
    char *path = found && !directory_exists(found) ? copy_string(found) : NULL;
    free(here);
    free(beside);
    return path;
}

/* A line that is the name of a file is one word, even if it has spaces or a shell's symbols. */
static StringList words_of_line(const char *line, const char *spec_path, Error *error) {
    char *file = strpbrk(line, " '\"\\$&;<>|`") ? file_named(line, spec_path) : NULL;
    StringList words = {0};
    if (file)
        string_list_add(&words, file);
    else
        command_split(line, &words, error);
    free(file);
    return words;
}

static StringList words_of_list(json_t *list, Error *error) {
    StringList words = {0};
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *word = json_array_get(list, i);
        if (json_is_string(word))
            string_list_add(&words, json_string_value(word));
        else if (json_is_integer(word))
            string_list_add_format(&words, "%lld", json_integer_value(word));
    }
    if (!words.count || words.count < json_array_size(list))
        error_set(error, "it must be a path, a command line or a list of words");
    return words;
}

/* Returns whether the word sets an environment variable, as in NAME=VALUE. */
static bool is_assignment(const char *word) {
    size_t length = identifier_length(word);
    return length > 0 && word[length] == '=';
}

/* Returns the command that starts the program. No shell is used, so `env` applies any leading
 * assignments. */
static StringList command_of(const StringList *words, const char *spec_path) {
    const char *first = words->items[0];
    char *on_path = program_find(first);
    char *file = on_path ? NULL : file_named(first, spec_path);
    StringList command = {0};
    if (!on_path && !file && is_assignment(first))
        string_list_add(&command, "env");
    string_list_add(&command, file ? file : first);
    for (size_t i = 1; i < words->count; i++)
        string_list_add(&command, words->items[i]);
    free(on_path);
    free(file);
    return command;
}

/* Reads the spec's "run". A mistake in it is kept as a problem and is no error, so that only the
 * targets about the program fail. */
static SpecProgram program_of(json_t *run, const char *spec_path) {
    Error error = {0};
    StringList words = json_is_string(run)
                           ? words_of_line(json_string_value(run), spec_path, &error)
                           : words_of_list(run, &error);
    SpecProgram program = {.is_named = true};
    if (words.count && !error_is_set(&error))
        program.command = command_of(&words, spec_path);
    else
        program.problem = copy_string(error.message);
    string_list_free(&words);
    return program;
}

static bool take_entries(Cursor *cursor, json_t *json, Spec *spec, Warnings *warnings,
                         Error *error) {
    Fields fields = {json, error};
    bool uses_metrics = !json_array_size(field(fields, "targets")) && field(fields, "metrics");
    const char *key = uses_metrics ? "metrics" : "targets";
    json_t *entries = json_is_array(json) ? json : json_object_get(json, key);
    json_t *program = field(fields, "run");
    if (!entries)
        return FAIL(error, "there is no \"targets\" or \"metrics\" key; a spec looks like "
                           "{\"targets\": [\"sm_count\"]}");
    warn_of_other_keys(warnings, *cursor, json, uses_metrics ? "metrics run" : "targets run",
                       "a spec has only one list of targets, and \"run\"");
    if (json_is_number(program) || json_is_true(program))
        warn_of_key(warnings, *cursor, "run", "it does not name a program");
    if (entries != json)
        seek_member(cursor, key);
    if (!json_array_size(entries) || json_array_size(entries) > MAX_TARGETS)
        return FAIL(error, "\"%s\" must be an array of 1 to %d names", key, MAX_TARGETS);
    if (json_string_length(program) || json_array_size(program) || json_object_size(program))
        spec->program = program_of(program, cursor->name);
    step_inside(cursor);
    for (size_t i = 0; i < json_array_size(entries); i++) {
        json_t *entry = json_array_get(entries, i);
        if (!take_entry(entry, spec, error))
            return false;
        take_unit(*cursor, entry, spec, warnings);
        warn_of_other_keys(warnings, *cursor, entry, "name unit tolerance",
                           "a target has only \"name\", \"unit\" and \"tolerance\"");
        json_decref(take_value(cursor));
    }
    return true;
}

bool spec_parse(const char *name, Text *text, Reporter *reporter, Spec *spec, Error *error) {
    json_t *json = parse_lenient(name, text, error);
    if (!json)
        return false;
    Cursor cursor = {name, text->data, text->length, 0};
    skip_punctuation(&cursor);
    Warnings warnings = {.reporter = reporter};
    bool ok =
        take_entries(&cursor, json, spec, &warnings, error) || prefix_line_number(&cursor, error);
    string_list_free(&warnings.keys);
    json_decref(json);
    return ok;
}

bool spec_read(const char *path, Reporter *reporter, Spec *spec, Error *error) {
    bool piped = strings_equal(path, "-");
    Text text = {0};
    bool ok = file_read(input_path(path), MAX_SPEC_BYTES, &text, error) &&
              spec_parse(piped ? "standard input" : path, &text, reporter, spec, error);
    text_free(&text);
    return ok;
}

void spec_free(Spec *spec) {
    string_list_free(&spec->targets);
    spec_program_free(&spec->program);
    json_decref(spec->left_out);
    string_list_free(&spec->optional);
    json_decref(spec->tolerances_pct);
    json_decref(spec->units);
    name_index_free(&spec->target_index);
}
