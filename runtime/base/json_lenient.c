/* Overwrites comments and trailing commas with spaces, and then hands the text to the strict
 * parser. Nothing moves, so the line and column in the parser's errors are those of the user's
 * file. */
#include "runtime/base/json_lenient.h"

#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/utf16.h"

size_t line_number_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

/* Overwrites the comment at `at` with spaces, keeping its newlines. Returns the position after the
 * comment, or NULL for a block comment that is never closed. */
static char *blank_comment(char *at) {
    char *end = at + strcspn(at, "\r\n");
    if (starts_with(at, "/*")) {
        char *closer = strstr(at + 2, "*/");
        if (!closer)
            return NULL;
        end = closer + 2;
    }
    for (; at < end; at++)
        if (*at != '\n')
            *at = ' ';
    return end;
}

/* Returns the position after the string whose opening quote is at `at`. A string that is never
 * closed ends with its line. */
static char *skip_string(char *at) {
    for (at++; *at && *at != '\n'; at++) {
        if (*at == '"')
            return at + 1;
        if (*at == '\\' && at[1])
            at++;
    }
    return at;
}

static bool make_strict(const char *name, char *text, Error *error) {
    char *open_comma = NULL; /* a comma that follows a value, with no token after it yet */
    char previous = '[';     /* the last character that was neither white space nor a comment */
    for (char *at = text; *at;) {
        if (*at == '#' || starts_with(at, "//") || starts_with(at, "/*")) {
            size_t begins = (size_t)(at - text);
            at = blank_comment(at);
            if (!at)
                return FAIL(error, "%s:%zu: a comment that begins here never ends", name,
                            line_number_at(text, begins));
            continue;
        }
        if (open_comma && strchr("]}", *at))
            *open_comma = ' ';
        if (!strchr(" \t\r\n", *at)) {
            bool follows_value = !strchr("[{,", previous);
            open_comma = *at == ',' && follows_value ? at : NULL;
            previous = *at;
        }
        at = *at == '"' ? skip_string(at) : at + 1;
    }
    return true;
}

json_t *parse_lenient(const char *name, Text *text, Error *error) {
    text_from_utf16(text);
    text_add(text, "%s", ""); /* an empty Text has no storage until something is added */
    if (strlen(text->data) != text->length) {
        error_set(error, "%s:1: the file holds NUL bytes; save it as UTF-8 or UTF-16 text", name);
        return NULL;
    }
    if (!make_strict(name, text->data, error))
        return NULL;
    return parse_json(name, text->data, text->length, error);
}

json_t *read_lenient(const char *path, size_t limit, Error *error) {
    Text text = {0};
    json_t *json = NULL;
    if (file_read(path, limit, &text, error))
        json = parse_lenient(path, &text, error);
    text_free(&text);
    return json;
}
