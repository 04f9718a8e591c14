/* A growable string, and small functions on C strings. It also cleans text that comes from outside
 * sonde, so that the text is safe to store as JSON or to print on a terminal. */
#ifndef SONDE_TEXT_H
#define SONDE_TEXT_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "runtime/base/error.h"

/* A zeroed Text is empty. */
typedef struct {
    char *data; /* NULL until something is added; after that it always ends with a NUL */
    size_t length, capacity;
} Text;

/* Appends text that is formatted as by printf. */
void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_add_bytes(Text *text, const char *bytes, size_t count);
/* Appends like text_add, but first appends `separator` unless the text is still empty. */
void text_join(Text *text, const char *separator, const char *format, ...) PRINTF_LIKE(3);
/* Appends the bytes, with '?' in place of each NUL and each byte that is not valid UTF-8. */
void text_add_utf8(Text *text, const char *bytes, size_t count);
/* Appends the string, with '?' in place of invalid UTF-8 and of the control characters that
 * print_plain replaces. */
void text_add_plain(Text *text, const char *string);
void text_add_list(Text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* Returns the text as a C string, which is "" for an empty Text. */
const char *text_string(const Text *text) __attribute__((returns_nonnull));
/* Hands the storage to the caller and leaves the text empty. */
char *text_take(Text *text) __attribute__((returns_nonnull));
void text_free(Text *text);

/* Returns a new string that is formatted as by printf. The caller frees it. */
char *format_string(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
/* Prints like fprintf, for text that a user, a model or another program wrote. Control characters
 * other than newline and tab become '?', so that the text cannot send commands to the terminal. */
void print_plain(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

/* Returns the ending of an English plural: "" if `count` is 1, and "s" otherwise. */
const char *plural(size_t count);

/* Compares two strings. The result is false if either is NULL, even if both are. */
bool strings_equal(const char *a, const char *b);
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);
/* Converts the string's ASCII letters in place. */
void to_lower_case(char *string);
/* Whether `word` is one of `words`, which are separated by spaces. */
bool is_listed_word(const char *words, const char *word);
/* Whether the string is a C identifier of fewer than NAME_SIZE characters. Such a string is also
 * safe to use as a file name. */
bool is_identifier(const char *string);
/* Returns the length of the C identifier at the start of the string, or 0 if there is none. */
size_t identifier_length(const char *string);
/* Whether the text holds this name as a whole C identifier. */
bool has_identifier(const char *text, const char *name);
/* Returns a copy of the text with each such use replaced. The caller frees it. */
char *replace_identifier(const char *text, const char *name, const char *replacement);
/* Returns the Levenshtein distance between `a`, converted to lower case, and `b`. */
size_t edit_distance(const char *a, const char *b);
/* Returns the 32-bit FNV-1a hash. It tells texts apart, but is not a cryptographic hash. */
uint32_t string_hash(const char *string);
/* Sixteen hexadecimal digits that tell byte strings apart. It is not a cryptographic hash. */
typedef struct {
    char text[17];
} Digest;
Digest digest_of(const char *bytes, size_t count);

/* The size of a buffer for the name of a probe, a quantity or a parameter, including its NUL. */
enum { NAME_SIZE = 64 };

#endif
