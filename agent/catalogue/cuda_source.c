/* Scans CUDA source as plain text. The check of directives is deliberately stricter than a
 * compiler: it refuses whatever it cannot be sure about, because a model may have written the
 * source. Two sources are compared by reducing each to a list of tokens in which all numbers are
 * equal, and in which identifiers are numbered in the order of their first use. */
#include "agent/catalogue/cuda_source.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* Returns the length of the backslash and line ending at `at`, or 0 if there is none. */
static size_t line_continuation_length(const char *at) {
    if (starts_with(at, "\\\n"))
        return 2;
    return starts_with(at, "\\\r\n") ? 3 : 0;
}

/* Joins lines that end in a backslash, as the compiler does before anything else. Compilers differ
 * on a backslash with blanks after it, so that is refused. */
static char *splice_lines(const char *source, Error *error) {
    Text spliced = {0};
    for (const char *at = source; *at;) {
        size_t splice = line_continuation_length(at);
        const char *after = at + 1 + strspn(at + 1, " \t\f\v");
        if (*at == '\\' && !splice && (*after == '\n' || *after == '\r'))
            error_set(error, "a line has spaces after its final backslash; remove them");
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

/* Skips spaces, but not a newline. Every unprintable byte counts as a space, because the compiler
 * might treat it as one. */
static const char *skip_spaces(const char *at) {
    while (*at && *at != '\n' && !isgraph((unsigned char)*at))
        at++;
    return at;
}

/* Skips spaces and block comments. */
static const char *skip_blanks(const char *at) {
    for (at = skip_spaces(at); starts_with(at, "/*");)
        at = skip_spaces(skip_block_comment(at));
    return at;
}

static bool word_at(const char *at, const char *word) {
    return identifier_length(at) == strlen(word) && starts_with(at, word);
}

/* Returns a copy of the name between the double quotes at `at`, or of a name with its angle
 * brackets. Returns NULL if there is neither. */
static char *included_name(const char *at) {
    size_t length = *at ? strcspn(at + 1, *at == '<' ? ">\n" : "\"\n") : 0;
    if (length && *at == '<' && at[length + 1] == '>')
        return format_string("%.*s", (int)length + 2, at);
    if (length && *at == '"' && at[length + 1] == '"' && at[1] != '<')
        return format_string("%.*s", (int)length, at + 1);
    return NULL;
}

/* `at` points to the operand of an #include. */
static bool gather_include(const char *at, json_t *headers, json_t *used, Error *error) {
    char *name = included_name(at);
    json_t *text = name ? json_object_get(headers, name) : NULL;
    bool ok = json_is_string(text);
    if (!ok && json_object_get(headers, "sonde.cuh"))
        error_set(error, "only sonde's own headers may be included, as in #include \"sonde.cuh\"");
    else if (!ok)
        error_set(error, "only the listed headers may be included");
    if (ok && !json_object_get(used, name)) {
        json_object_set(used, name, text);
        ok = source_gather_headers(json_string_value(text), headers, used, error);
    }
    free(name);
    return ok;
}

/* `at` points just past a '#'. `leads_line` says whether that '#' could be the first on its line.
 */
static bool check_directive(const char *at, bool leads_line, json_t *headers, json_t *used,
                            Error *error) {
    static const char *const can_name_a_file[] = {"include_next", "import", "embed", "line",
                                                  "using"};
    at = skip_spaces(at);
    const char *rest = skip_spaces(at + identifier_length(at));
    if (starts_with(at, "/*") || at[identifier_length(at)] == '\\')
        return FAIL(error, "a comment or a backslash may not split a preprocessor directive");
    if (word_at(at, "include"))
        return gather_include(rest, headers, used, error);
    for (size_t i = 0; i < COUNT_OF(can_name_a_file); i++)
        if (word_at(at, can_name_a_file[i]))
            return FAIL(error, "#%s is not allowed", can_name_a_file[i]);
    /* A line marker, as in # 1 "file", makes the compiler quote that file in its messages. */
    if (isdigit((unsigned char)*at) &&
        (leads_line || *skip_spaces(at + strspn(at, "0123456789")) == '"'))
        return FAIL(error, "line markers are not allowed");
    if (word_at(at, "pragma") && !word_at(rest, "unroll") && !word_at(rest, "once"))
        return FAIL(error, "only #pragma unroll and #pragma once are allowed");
    return true;
}

/* Whether only spaces lie between `at` and the start of its line, or the end of a block comment. */
static bool could_lead_line(const char *text, const char *at) {
    while (at > text && at[-1] != '\n' && at[-1] != '\r' && !isgraph((unsigned char)at[-1]))
        at--;
    return at == text || at[-1] == '\n' || at[-1] == '\r' ||
           (at - text >= 2 && starts_with(at - 2, "*/"));
}

/* Returns the length of the '#' at `at`, or of its digraph "%:". Returns 0 for anything else. */
static size_t hash_sign_length(const char *at) {
    if (*at == '#')
        return 1;
    return starts_with(at, "%:") ? 2 : 0;
}

/* Every '#' is treated as a directive, even inside a comment or a string. Otherwise a mistake about
 * where a comment or string ends could let a real directive through. */
bool source_gather_headers(const char *source, json_t *headers, json_t *used, Error *error) {
    /* Trigraphs can spell '#' and a backslash. Token pasting, with ## or its digraph, could build
     * any of the forbidden words from harmless parts. */
    static const char *const forbidden[] = {"?\?=",     "?\?/", "__has_include", "_Pragma",
                                            "__pragma", "##",   "%:%:"};
    char *text = splice_lines(source, error);
    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        if (strstr(text, forbidden[i]))
            error_set(error, "%s is not allowed, even in a comment", forbidden[i]);
    for (const char *at = text; !error_is_set(error) && (at = strpbrk(at, "#%")); at++) {
        size_t mark = hash_sign_length(at);
        if (mark && !check_directive(at + mark, could_lead_line(text, at), headers, used, error))
            error_prefix(error, "at '%.*s' (a directive is checked even inside a comment)",
                         (int)fmin(60, (double)strcspn(at, "\r\n")), at);
    }
    free(text);
    return !error_is_set(error);
}

static size_t token_length(const char *at) {
    size_t length = 1;
    if (*at == '"') {
        while (at[length] && at[length] != '"') {
            bool is_escape = at[length] == '\\' && at[length + 1];
            length += is_escape ? 2 : 1;
        }
        return length + (at[length] == '"');
    }
    if (isdigit((unsigned char)*at)) {
        while (isalnum((unsigned char)at[length]) || at[length] == '.')
            length++;
        return length;
    }
    return identifier_length(at) ? identifier_length(at) : 1;
}

/* Intrinsics, types and the names in sonde's headers say what a kernel does, so they are compared
 * as they are spelled. Any other identifier could be renamed without changing the kernel. */
static bool carries_meaning(const char *word) {
    return starts_with(word, "__") || starts_with(word, "atomic") || starts_with(word, "sonde_") ||
           strings_equal(word, "volatile") || strings_equal(word, "double") ||
           strings_equal(word, "float") || starts_with(word, "uint") || strstr(word, "Load") ||
           starts_with(word, "Atomic");
}

/* Reads a source token by token. `numbering` maps each identifier seen so far to the order in which
 * it first appeared. */
typedef struct {
    const char *at;
    json_t *numbering;
} TokenReader;

static void skip_layout(TokenReader *reader) {
    for (;;) {
        const char *at = reader->at = skip_blanks(reader->at);
        if (starts_with(at, "//"))
            reader->at += strcspn(at, "\n");
        else if (*at && strchr("\n;{}()", *at))
            reader->at++;
        else
            return;
    }
}

/* Returns the next token, with 0 for any number and $N for a renamable identifier. It is empty at
 * the end of the source. The caller frees it. */
static char *next_token(TokenReader *reader) {
    skip_layout(reader);
    size_t length = *reader->at ? token_length(reader->at) : 0;
    char *token = format_string("%.*s", (int)length, reader->at), *normalised;
    reader->at += length;
    if (isdigit((unsigned char)*token)) {
        normalised = copy_string("0");
    } else if (!identifier_length(token) || carries_meaning(token)) {
        return token;
    } else {
        if (!member(reader->numbering, token))
            put_number(reader->numbering, token, (double)json_object_size(reader->numbering));
        normalised = format_string("$%.0f", number_in(reader->numbering, token));
    }
    free(token);
    return normalised;
}

bool sources_alike(const char *a, const char *b) {
    TokenReader first = {a, json_object()}, second = {b, json_object()};
    bool alike = true;
    while (alike && (*first.at || *second.at)) {
        char *one = next_token(&first), *other = next_token(&second);
        alike = strcmp(one, other) == 0;
        free(one);
        free(other);
    }
    json_decref(first.numbering);
    json_decref(second.numbering);
    return alike;
}
