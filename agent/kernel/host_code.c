/* This is not a C++ parser. It splits the text into tokens, and finds where each declaration ends
 * by counting braces and parentheses. A declaration is device code if one of CUDA's keywords
 * appears anywhere in it. */
#include "agent/kernel/host_code.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

typedef struct {
    char *at;
    int line;
} Cursor;

static void advance(Cursor *cursor, size_t count) {
    for (; count && *cursor->at; count--)
        cursor->line += *cursor->at++ == '\n';
}

/* Returns the length of the text up to and including the first `closing` at or after `from`. */
static size_t length_through(const char *at, size_t from, const char *closing) {
    const char *end = strstr(at + from, closing);
    return end ? (size_t)(end - at) + strlen(closing) : strlen(at);
}

/* Returns the length of a directive or a // comment. A backslash continues either on the next line,
 * and so does a block comment inside a directive. */
static size_t logical_line_length(const char *at) {
    size_t length = 0;
    while (at[length] && at[length] != '\n') {
        if (starts_with(at + length, "\\\r\n"))
            length += 3;
        else if (starts_with(at + length, "\\\n"))
            length += 2;
        else if (*at == '#' && starts_with(at + length, "/*"))
            length += length_through(at + length, 2, "*/");
        else
            length++;
    }
    return length;
}

/* Skips white space, comments and preprocessor directives. */
static void skip_to_token(Cursor *cursor) {
    for (;;) {
        const char *at = cursor->at;
        if (isspace((unsigned char)*at))
            advance(cursor, 1);
        else if (starts_with(at, "/*"))
            advance(cursor, length_through(at, 2, "*/"));
        else if (starts_with(at, "//") || *at == '#')
            advance(cursor, logical_line_length(at));
        else
            return;
    }
}

static size_t token_length(const char *at) {
    size_t length = identifier_length(at);
    if (starts_with(at, "R\"")) {
        char closing[24];
        snprintf(closing, sizeof closing, ")%.*s\"", (int)strcspn(at + 2, "(\n"), at + 2);
        return length_through(at, 2, closing);
    }
    if (isdigit((unsigned char)*at)) /* In a number such as 1'000, the ' opens no literal. */
        while (isalnum((unsigned char)at[length]) || at[length] == '\'' || at[length] == '.')
            length++;
    if (*at != '"' && *at != '\'')
        return length ? length : 1;
    for (length = 1; at[length] && at[length] != *at && at[length] != '\n';)
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == *at);
}

static bool is_word(const char *at, const char *word) {
    return identifier_length(at) == strlen(word) && starts_with(at, word);
}

static bool marks_the_device(const char *at) {
    return is_word(at, "__global__") || is_word(at, "__device__") || is_word(at, "__constant__") ||
           is_word(at, "__shared__");
}

/* Moves past one declaration, and returns whether it is host code. The opening of a namespace or of
 * an extern "C" block, and the brace that closes one, each count as a declaration that is kept. */
static bool skip_declaration(Cursor *cursor) {
    bool is_host_code = *cursor->at != '}', is_namespace = false, after_string = false;
    for (int depth = 0; *cursor->at; skip_to_token(cursor)) {
        const char *token = cursor->at;
        advance(cursor, token_length(token));
        is_host_code = is_host_code && !marks_the_device(token);
        is_namespace = is_namespace || (!depth && is_word(token, "namespace"));
        if (*token == '{' && !depth && (is_namespace || after_string))
            return false;
        if (strchr("({", *token))
            depth++;
        else if (strchr(")}", *token))
            depth--;
        after_string = *token == '"';
        Cursor ahead = *cursor;
        skip_to_token(&ahead);
        if (depth <= 0 && (*token == ';' || (*token == '}' && !strchr(";,", *ahead.at))))
            break;
    }
    return is_host_code;
}

static void blank(Cursor from, const char *end) {
    for (skip_to_token(&from); from.at < end; skip_to_token(&from))
        for (size_t left = token_length(from.at); left; left--, from.at++)
            *from.at = *from.at == '\n' ? '\n' : ' ';
}

/* If a struct or a class is declared here, returns the position just inside its opening brace.
 * Otherwise the result's `at` is NULL. */
static Cursor class_body(Cursor cursor, const char *end) {
    bool is_class = false;
    for (; cursor.at < end && !strchr("({", *cursor.at); skip_to_token(&cursor)) {
        is_class = is_class || is_word(cursor.at, "struct") || is_word(cursor.at, "class");
        advance(&cursor, token_length(cursor.at));
    }
    return (Cursor){is_class && *cursor.at == '{' ? cursor.at + 1 : NULL, cursor.line};
}

static void skip_access_label(Cursor *cursor) {
    skip_to_token(cursor);
    if (is_word(cursor->at, "public") || is_word(cursor->at, "private") ||
        is_word(cursor->at, "protected")) {
        advance(cursor, strcspn(cursor->at, ":") + 1);
        skip_to_token(cursor);
    }
}

/* A class that holds some device code is kept, and this is called again for its members. Only its
 * host functions are removed, never its fields, so that its layout does not change. */
static bool blank_among(Cursor cursor, const char *end, int line, bool are_members,
                        LineSpan *blanked) {
    bool any = false;
    for (skip_access_label(&cursor); cursor.at < end && cursor.line <= line;
         skip_access_label(&cursor)) {
        Cursor start = cursor;
        bool is_host_code = skip_declaration(&cursor);
        Cursor body = is_host_code || are_members ? (Cursor){0} : class_body(start, cursor.at);
        if (cursor.line >= line && body.at)
            any = blank_among(body, cursor.at, line, true, blanked) || any;
        bool is_field = are_members && !memchr(start.at, '(', (size_t)(cursor.at - start.at));
        if (cursor.line < line || !is_host_code || is_field)
            continue;
        blank(start, cursor.at);
        *blanked = (LineSpan){any ? blanked->first : start.line, cursor.line};
        any = true;
    }
    return any;
}

bool blank_host_code(char *source, int line, LineSpan *blanked) {
    return blank_among((Cursor){source, 1}, source + strlen(source), line, false, blanked);
}
