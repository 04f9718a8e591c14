#include "agent/catalogue/cuda_source.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* Joins lines that end in a backslash, as the compiler does before anything else. Compilers differ
 * on a backslash with blanks after it, so that is refused. */
static char *splice_lines(const char *source, Error *error) {
    Text spliced = {0};
    for (const char *at = source; *at;) {
        size_t splice = starts_with(at, "\\\n") ? 2 : starts_with(at, "\\\r\n") ? 3 : 0;
        const char *after = at + 1 + strspn(at + 1, " \t\f\v");
        if (*at == '\\' && !splice && (*after == '\n' || *after == '\r'))
            error_set(error, "a line ends in a backslash and blanks; remove the blanks");
        size_t plain = splice ? 0 : 1 + strcspn(at + 1, "\\");
        text_add_bytes(&spliced, at, plain);
        at += splice + plain;
    }
    return text_take(&spliced);
}

static const char *skip_block_comment(const char *at) {
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
}

/* Stays on the line. Odd bytes count as blank, as they might to the compiler. */
static const char *skip_spaces(const char *at) {
    while (*at && *at != '\n' && !isgraph((unsigned char)*at))
        at++;
    return at;
}

static const char *skip_blanks(const char *at) {
    for (at = skip_spaces(at); starts_with(at, "/*");)
        at = skip_spaces(skip_block_comment(at));
    return at;
}

static bool word_at(const char *at, const char *word) {
    return identifier_length(at) == strlen(word) && starts_with(at, word);
}

static bool gather_include(const char *at, json_t *headers, json_t *used, Error *error) {
    size_t length = *at == '"' ? strcspn(at + 1, "\"\n") : 0;
    char *name = format_string("%.*s", (int)length, at + (length > 0));
    json_t *text = length && at[length + 1] == '"' ? json_object_get(headers, name) : NULL;
    bool ok = json_is_string(text) ||
              FAIL(error, "only sonde's own headers may be included, as in #include \"sonde.cuh\"");
    if (ok && !json_object_get(used, name)) {
        json_object_set(used, name, text);
        ok = source_gather_headers(json_string_value(text), headers, used, error);
    }
    free(name);
    return ok;
}

/* `at` is just past a '#'. */
static bool check_directive(const char *at, bool leads_line, json_t *headers, json_t *used,
                            Error *error) {
    static const char *const naming_files[] = {"include_next", "import", "embed", "line", "using"};
    at = skip_spaces(at);
    const char *rest = skip_spaces(at + identifier_length(at));
    if (starts_with(at, "/*") || at[identifier_length(at)] == '\\')
        return FAIL(error, "a comment or an escape may not split a directive");
    if (word_at(at, "include"))
        return gather_include(rest, headers, used, error);
    for (size_t i = 0; i < COUNT_OF(naming_files); i++)
        if (word_at(at, naming_files[i]))
            return FAIL(error, "#%s is not allowed in a probe", naming_files[i]);
    if (isdigit((unsigned char)*at) &&
        (leads_line || *skip_spaces(at + strspn(at, "0123456789")) == '"'))
        return FAIL(error, "line markers are not allowed in a probe");
    if (word_at(at, "pragma") && !word_at(rest, "unroll") && !word_at(rest, "once"))
        return FAIL(error, "only #pragma unroll and #pragma once are allowed in a probe");
    return true;
}

static bool could_lead_line(const char *text, const char *at) {
    while (at > text && at[-1] != '\n' && at[-1] != '\r' && !isgraph((unsigned char)at[-1]))
        at--;
    return at == text || at[-1] == '\n' || at[-1] == '\r' ||
           (at - text >= 2 && starts_with(at - 2, "*/"));
}

/* Every '#' is taken for a directive, even inside a comment or a string: being wrong about where
 * those end must not let one through. */
bool source_gather_headers(const char *source, json_t *headers, json_t *used, Error *error) {
    /* Pasting could spell the others. */
    static const char *const forbidden[] = {"?\?=",     "?\?/", "__has_include", "_Pragma",
                                            "__pragma", "##",   "%:%:"};
    char *text = splice_lines(source, error);
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (strstr(text, forbidden[i]))
            error_set(error, "%s is not allowed in a probe, even in a comment", forbidden[i]);
    for (const char *at = text; !error_is_set(error) && (at = strpbrk(at, "#%")); at++) {
        size_t mark = *at == '#' ? 1 : starts_with(at, "%:") ? 2 : 0;
        if (mark && !check_directive(at + mark, could_lead_line(text, at), headers, used, error))
            error_prefix(error, "at '%.*s' (comments count too)",
                         (int)fmin(60, (double)strcspn(at, "\r\n")), at);
    }
    free(text);
    return !error_is_set(error);
}

static size_t token_length(const char *at) {
    size_t length = 1;
    if (*at == '"') {
        while (at[length] && at[length] != '"')
            length += at[length] == '\\' && at[length + 1] ? 2 : 1;
        return length + (at[length] == '"');
    }
    if (isdigit((unsigned char)*at)) {
        while (isalnum((unsigned char)at[length]) || at[length] == '.')
            length++;
        return length;
    }
    return identifier_length(at) ? identifier_length(at) : 1;
}

/* Intrinsics and sonde's own names say what a kernel does; the author's names do not. */
static bool carries_meaning(const char *word) {
    return starts_with(word, "__") || starts_with(word, "atomic") || starts_with(word, "sonde_") ||
           strings_equal(word, "volatile") || strings_equal(word, "double") ||
           strings_equal(word, "float") || starts_with(word, "uint") || strstr(word, "Load") ||
           starts_with(word, "Atomic");
}

static void add_token(Text *shape, const char *token, json_t *numbering) {
    if (strchr(";{}()", *token))
        return;
    if (isdigit((unsigned char)*token)) {
        text_add(shape, "0 ");
    } else if (!identifier_length(token) || carries_meaning(token)) {
        text_add(shape, "%s ", token);
    } else {
        if (!json_object_get(numbering, token))
            put_number(numbering, token, (double)json_object_size(numbering));
        text_add(shape, "$%lld ", (long long)json_integer_value(json_object_get(numbering, token)));
    }
}

static char *shape_of(const char *source) {
    Text shape = {0};
    json_t *numbering = json_object();
    for (const char *at = skip_blanks(source); *at; at = skip_blanks(at)) {
        if (*at == '\n' || starts_with(at, "//")) {
            at += *at == '\n' ? 1 : strcspn(at, "\n");
            continue;
        }
        char *token = format_string("%.*s", (int)token_length(at), at);
        add_token(&shape, token, numbering);
        at += strlen(token);
        free(token);
    }
    json_decref(numbering);
    return text_take(&shape);
}

bool sources_alike(const char *a, const char *b) {
    char *first = shape_of(a), *second = shape_of(b);
    bool alike = strings_equal(first, second);
    free(first);
    free(second);
    return alike;
}
