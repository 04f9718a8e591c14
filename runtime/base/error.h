/* How library code says what went wrong: it returns false or NULL, and leaves a message and a kind
 * in an Error. The kind tells a front end how to react, for example which exit status to give. */
#ifndef SONDE_ERROR_H
#define SONDE_ERROR_H

#include <stdarg.h>
#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum {
    ERROR_BAD_INPUT,   /* the user can correct it: a bad option, file or path */
    ERROR_UNAVAILABLE, /* there is no usable GPU, NVRTC or ncu */
    ERROR_FAILED,      /* the work began, but could not be finished or saved */
} ErrorKind;

typedef struct {
    char message[1024];
    ErrorKind kind;
} Error;

/* Sets an error of the kind ERROR_BAD_INPUT. The first error is kept, since later ones are usually
 * its consequences. */
void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_set_list(Error *error, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/* Sets an error of the given kind, unless one is set already. */
void error_set_kind(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3);
/* Puts "CONTEXT: " before the message, and keeps the kind. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_is_set(const Error *error) { return error->message[0] != '\0'; }

/* Gives another kind to an error that a callee has set, for a caller that knows better what the
 * failure means. It returns false, so that it can end a function. */
static inline bool error_reclassify(Error *error, ErrorKind kind) {
    error->kind = kind;
    return false;
}

/* These call error_set, error_set_kind and error_prefix, and then evaluate to false. */
#define FAIL(error, ...) (error_set(error, __VA_ARGS__), false)
#define FAIL_AS(error, kind, ...) (error_set_kind(error, kind, __VA_ARGS__), false)
#define FAIL_WITHIN(error, ...) (error_prefix(error, __VA_ARGS__), false)

#endif
