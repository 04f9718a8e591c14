/* Implements Text as a buffer that doubles when it is full. UTF-8 is decoded here rather than by
 * the C library, so that the result does not depend on the user's locale. */
#include "runtime/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

#include "runtime/base/memory.h"

static void reserve(Text *text, size_t more) {
    if (text->data && text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 32;
    text->data = reallocate(text->data, text->capacity);
}

void text_add_bytes(Text *text, const char *bytes, size_t count) {
    reserve(text, count);
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void text_add_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char brief[512]; /* text that fits here is formatted once, and longer text twice */
    int needed = vsnprintf(brief, sizeof brief, format, again);
    va_end(again);
    if (needed < 0)
        return;
    reserve(text, (size_t)needed);
    if ((size_t)needed < sizeof brief)
        memcpy(text->data + text->length, brief, (size_t)needed + 1);
    else
        vsnprintf(text->data + text->length, (size_t)needed + 1, format, arguments);
    text->length += (size_t)needed;
}

void text_add(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

void text_join(Text *text, const char *separator, const char *format, ...) {
    if (text->length)
        text_add_bytes(text, separator, strlen(separator));
    va_list arguments;
    va_start(arguments, format);
    text_add_list(text, format, arguments);
    va_end(arguments);
}

/* Returns the length of the UTF-8 sequence that starts with this byte, or 0 if none can. */
static size_t sequence_length(unsigned char lead) {
    if (lead < 0x80)
        return 1;
    if (lead < 0xC0)
        return 0;
    if (lead < 0xE0)
        return 2;
    if (lead < 0xF0)
        return 3;
    return lead <= 0xF4 ? 4 : 0;
}

/* Decodes the character at `bytes` into `code`. Returns its length in bytes, or 0 if it is not
 * valid UTF-8. */
static size_t decode_utf8(const char *bytes, size_t available, uint32_t *code) {
    /* The smallest code point for each length. The entry for one byte makes NUL invalid. */
    static const uint32_t smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    unsigned char lead = (unsigned char)bytes[0];
    size_t length = sequence_length(lead);
    if (!length || length > available)
        return 0;
    *code = length == 1 ? lead : lead & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)bytes[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | ((unsigned char)bytes[i] & 0x3F);
    }
    bool surrogate = *code >= 0xD800 && *code <= 0xDFFF;
    bool is_valid = *code >= smallest[length] && *code <= 0x10FFFF && !surrogate;
    return is_valid ? length : 0;
}

/* Whether the character is a control code, or a Unicode mark that reorders the text around it. */
static bool is_control_character(uint32_t code) {
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0) ||
           reorders;
}

static void add_cleaned(Text *text, const char *bytes, size_t count, bool keep_controls) {
    for (size_t at = 0; at < count;) {
        uint32_t code = 0;
        size_t length = decode_utf8(bytes + at, count - at, &code);
        if (length && (keep_controls || !is_control_character(code)))
            text_add_bytes(text, bytes + at, length);
        else
            text_add_bytes(text, "?", 1);
        at += length ? length : 1;
    }
}

void text_add_utf8(Text *text, const char *bytes, size_t count) {
    add_cleaned(text, bytes, count, true);
}

void text_add_plain(Text *text, const char *string) {
    add_cleaned(text, string, strlen(string), false);
}

const char *text_string(const Text *text) { return text->data ? text->data : ""; }

char *text_take(Text *text) {
    char *data = text->data ? text->data : copy_string("");
    *text = (Text){0};
    return data;
}

void text_free(Text *text) {
    free(text->data);
    *text = (Text){0};
}

char *format_string(const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    return text_take(&text);
}

void print_plain(FILE *stream, const char *format, ...) {
    Text raw = {0}, clean = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&raw, format, arguments);
    va_end(arguments);
    add_cleaned(&clean, text_string(&raw), raw.length, false);
    fputs(text_string(&clean), stream);
    text_free(&raw);
    text_free(&clean);
}

const char *plural(size_t count) { return count == 1 ? "" : "s"; }

bool strings_equal(const char *a, const char *b) { return a && b && *a == *b && strcmp(a, b) == 0; }

bool starts_with(const char *string, const char *prefix) {
    while (*prefix && *string == *prefix) {
        string++;
        prefix++;
    }
    return !*prefix;
}

bool ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

size_t identifier_length(const char *string) {
    if (isdigit((unsigned char)*string))
        return 0;
    size_t length = 0;
    while (isalnum((unsigned char)string[length]) || string[length] == '_')
        length++;
    return length;
}

void to_lower_case(char *string) {
    for (; *string; string++)
        *string = (char)tolower((unsigned char)*string);
}

bool is_identifier(const char *string) {
    size_t length = identifier_length(string);
    return length > 0 && length < NAME_SIZE && string[length] == '\0';
}

/* This is the usual dynamic programme, keeping only one row of its table. */
size_t edit_distance(const char *a, const char *b) {
    size_t width = strlen(b);
    size_t *row = allocate(width + 1, sizeof *row);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*a) != b[j - 1]);
            size_t skip = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replace < skip ? replace : skip;
        }
    }
    size_t distance = row[width];
    free(row);
    return distance;
}

uint32_t string_hash(const char *string) {
    uint32_t hash = 2166136261U;
    for (; *string; string++)
        hash = (hash ^ (unsigned char)*string) * 16777619U;
    return hash;
}

bool is_listed_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = words; *at; at += strspn(at, " ")) {
        size_t span = strcspn(at, " ");
        if (span == length && strncmp(at, word, length) == 0)
            return true;
        at += span;
    }
    return false;
}

Digest digest_of(const char *bytes, size_t count) {
    Digest digest;
    const Bytef *data = (const Bytef *)bytes;
    snprintf(digest.text, sizeof digest.text, "%08x%08x", (unsigned)crc32_z(0, data, count),
             (unsigned)adler32_z(1, data, count));
    return digest;
}

static const char *find_identifier(const char *text, const char *from, const char *name) {
    for (const char *at = from; *name && (at = strstr(at, name)); at++) {
        bool starts_word = at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        if (starts_word && identifier_length(at) == strlen(name))
            return at;
    }
    return NULL;
}

bool has_identifier(const char *text, const char *name) {
    return find_identifier(text, text, name) != NULL;
}

char *replace_identifier(const char *text, const char *name, const char *replacement) {
    Text result = {0};
    const char *rest = text;
    for (const char *at; (at = find_identifier(text, rest, name)); rest = at + strlen(name))
        text_add(&result, "%.*s%s", (int)(at - rest), rest, replacement);
    text_add(&result, "%s", rest);
    return text_take(&result);
}
