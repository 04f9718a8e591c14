/* A growable string, and the cleaning that text from outside needs before it is stored or shown. */
#ifndef SONDE_TEXT_H
#define SONDE_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/base/error.h"

typedef struct {
    char *data; /* NULL until something is added, then always terminated */
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_bytes(Text *text, const char *bytes, size_t count);
/* Like text_add, after `separator` unless the text is still empty. */
void text_join(Text *text, const char *separator, const char *format, ...) PRINTF_LIKE(3);
/* Adds bytes as valid UTF-8: each NUL or stray byte becomes '?'. */
void text_add_utf8(Text *text, const char *bytes, size_t count);
/* Adds it as print_plain would show it. */
void text_add_plain(Text *text, const char *string);
void text_add_list(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
const char *text_string(const Text *text) __attribute__((returns_nonnull));
/* Hands the storage to the caller and leaves the text empty. */
char *text_take(Text *text) __attribute__((returns_nonnull));
void text_free(Text *text);

char *format_string(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* fprintf for text that others wrote: control characters other than newline and tab become '?'. */
void print_plain(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

/* The ending for so many of a thing: "s", or nothing. */
const char *plural(size_t count);

bool strings_equal(const char *a, const char *b);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
/* Whether `word` is one of `words`, which are separated by spaces. */
bool is_listed_word(const char *words, const char *word);
/* Letters, digits and '_', not led by a digit, shorter than NAME_SIZE: safe as a file name too. */
bool is_identifier(const char *string);
size_t identifier_length(const char *string);
size_t edit_distance(const char *a, const char *b);
/* FNV-1a: for telling texts apart, not for secrets. */
uint32_t string_hash(const char *string);

enum { NAME_SIZE = 64 };

#endif
