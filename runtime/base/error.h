/* How library code says what went wrong: a false or NULL return, and a sentence in an Error. */
#ifndef SONDE_ERROR_H
#define SONDE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    char message[1024];
} Error;

/* The first message is kept, since later ones are usually its consequences. */
void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts "CONTEXT: " before the message. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_is_set(const Error *error) { return error->message[0] != '\0'; }

#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)

#endif
