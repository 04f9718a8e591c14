/* This is not a C++ parser. It splits the text into tokens, and finds where each declaration ends
 * by counting braces and parentheses. A declaration is device code if one of CUDA's keywords
 * appears anywhere in it. */
#include "agent/kernel/host_code.h"

#include <ctype.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/name_index.h"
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

/* A macro or a qualifier of CUDA's before a function's name may make it device code. */
static bool may_mark_the_device(const char *word, size_t length) {
    bool has_lower_case = false;
    for (size_t i = 0; i < length; i++)
        has_lower_case = has_lower_case || islower((unsigned char)word[i]);
    return starts_with(word, "__") || is_word(word, "constexpr") || (length > 1 && !has_lower_case);
}

typedef struct {
    char name[NAME_SIZE]; /* empty if the declaration is not a function's */
    bool is_plain;        /* nothing before the name could make it device code */
} FunctionHead;

static FunctionHead head_of(Cursor cursor, const char *end) {
    FunctionHead head = {.is_plain = true};
    for (; cursor.at < end && !strchr("({=", *cursor.at); skip_to_token(&cursor)) {
        size_t length = identifier_length(cursor.at);
        head.is_plain = head.is_plain && !may_mark_the_device(head.name, strlen(head.name));
        snprintf(head.name, sizeof head.name, "%.*s", (int)length, cursor.at);
        advance(&cursor, token_length(cursor.at));
    }
    return *cursor.at == '(' ? head : (FunctionHead){0};
}

/* Maps the name of each function that has been seen to one of these. */
enum { IS_GONE, IS_DECLARED };

static bool calls_what_is_gone(Cursor cursor, const char *end, const NameIndex *functions,
                               const char *own_name) {
    while (cursor.at < end) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)identifier_length(cursor.at), cursor.at);
        advance(&cursor, token_length(cursor.at));
        skip_to_token(&cursor);
        size_t state;
        if (*name && strchr("(<", *cursor.at) && !strings_equal(name, own_name) &&
            name_index_find(functions, name, &state) && state == IS_GONE)
            return true;
    }
    return false;
}

/* C++ declares a name before its use, so one pass from the top is enough. Blanking keeps every
 * offset, so a declaration of the original is at the same place in the source. */
LineSpans blank_callers(const char *original, char *source) {
    LineSpans blanked = {0};
    NameIndex functions = {0};
    char *copy = copy_string(original);
    Cursor cursor = {copy, 1};
    for (skip_to_token(&cursor); *cursor.at; skip_to_token(&cursor)) {
        Cursor start = cursor, in_source = {source + (start.at - copy), start.line};
        bool is_host_code = skip_declaration(&cursor), is_gone = *in_source.at == ' ';
        FunctionHead head = head_of(start, cursor.at);
        if (!is_gone && is_host_code && head.is_plain &&
            calls_what_is_gone(start, cursor.at, &functions, head.name)) {
            blank(in_source, source + (cursor.at - copy));
            *PUSH(blanked.items, blanked.count) = (LineSpan){start.line, cursor.line};
            is_gone = true;
        }
        /* A name stays usable while any of its overloads does. */
        if (*head.name && (!is_gone || !name_index_find(&functions, head.name, &(size_t){0})))
            name_index_set(&functions, head.name, is_gone ? IS_GONE : IS_DECLARED);
    }
    name_index_free(&functions);
    free(copy);
    return blanked;
}
