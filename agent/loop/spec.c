#include "agent/loop/spec.h"

#include <string.h>

#include "runtime/base/file.h"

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
    size_t line = 1;
    for (size_t i = 0; i < cursor->at; i++)
        line += cursor->text[i] == '\n';
    return FAIL_WITHIN(error, "%s:%zu", cursor->name, line);
}

static bool take_name(json_t *entry, json_t *names, Error *error) {
    const char *name = json_string_value(entry);
    if (!name || !*name)
        return FAIL(error, "a target must be a name in quotes, such as \"sm_count\"");
    if (strlen(name) > MAX_TARGET_BYTES)
        return FAIL(error, "a target's name may have at most %d bytes", MAX_TARGET_BYTES);
    if (!strings_contain(names, name))
        json_array_append(names, entry);
    return true;
}

static bool take_names(Cursor *cursor, json_t *spec, json_t *names, Error *error) {
    json_t *targets = json_object_get(spec, "targets");
    if (!targets)
        return FAIL(error, "no \"targets\": a spec looks like {\"targets\": [\"sm_count\"]}");
    seek_member(cursor, "targets");
    if (!json_array_size(targets) || json_array_size(targets) > MAX_TARGETS)
        return FAIL(error, "\"targets\" must be an array of 1 to %d names", MAX_TARGETS);
    step_inside(cursor);
    for (size_t i = 0; i < json_array_size(targets); i++) {
        if (!take_name(json_array_get(targets, i), names, error))
            return false;
        json_decref(take_value(cursor));
    }
    return true;
}

json_t *spec_parse(const char *name, const char *text, size_t length, Error *error) {
    if (memchr(text, '\0', length)) {
        error_set(error, "%s:1: holds NUL bytes, as UTF-16 does; save it as UTF-8", name);
        return NULL;
    }
    json_t *spec = parse_json(name, text, length, error);
    if (!spec)
        return NULL;
    Cursor cursor = {name, text, length, 0};
    skip_punctuation(&cursor);
    json_t *names = json_array();
    if (!take_names(&cursor, spec, names, error)) {
        blame(&cursor, error);
        json_decref(names);
        names = NULL;
    }
    json_decref(spec);
    return names;
}

json_t *spec_read(const char *path, Error *error) {
    Text text = {0};
    if (!file_read(path, MAX_SPEC_BYTES, &text, error))
        return NULL;
    json_t *names = spec_parse(path, text_string(&text), text.length, error);
    text_free(&text);
    return names;
}
