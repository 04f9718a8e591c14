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

static char *blank_comment(char *at) {
    char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : at + strcspn(at, "\r\n");
    if (!end)
        return NULL;
    for (end += *end == '*' ? 2 : 0; at < end; at++)
        *at = *at == '\n' ? '\n' : ' ';
    return end;
}

static bool make_strict(const char *name, char *text, Error *error) {
    char *comma = NULL, last = '[';
    for (char *at = text; *at;) {
        if (*at == '#' || starts_with(at, "//") || starts_with(at, "/*")) {
            size_t begins = (size_t)(at - text);
            at = blank_comment(at);
            if (!at)
                return FAIL(error, "%s:%zu: a comment that begins here never ends", name,
                            line_number_at(text, begins));
            continue;
        }
        if (comma && strchr("]}", *at))
            *comma = ' ';
        if (!strchr(" \t\r\n", *at)) {
            comma = *at == ',' && !strchr("[{,", last) ? at : NULL;
            last = *at;
        }
        if (*at++ != '"')
            continue;
        while (*at && *at != '"' && *at != '\n')
            at += *at == '\\' && at[1] ? 2 : 1;
        at += *at == '"';
    }
    return true;
}

json_t *parse_lenient(const char *name, Text *text, Error *error) {
    text_from_utf16(text);
    text_add(text, "%s", "");
    bool ok = strlen(text->data) == text->length
                  ? make_strict(name, text->data, error)
                  : FAIL(error, "%s:1: holds NUL bytes; save it as UTF-8 or UTF-16 text", name);
    return ok ? parse_json(name, text->data, text->length, error) : NULL;
}

json_t *read_lenient(const char *path, size_t limit, Error *error) {
    Text text = {0};
    json_t *json = file_read(path, limit, &text, error) ? parse_lenient(path, &text, error) : NULL;
    text_free(&text);
    return json;
}
