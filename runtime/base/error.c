/* Formats error messages into a fixed buffer. A message that is too long ends in "...". */
#include "runtime/base/error.h"

#include <stdio.h>
#include <string.h>

void error_set_list(Error *error, const char *format, va_list arguments) {
    if (error_is_set(error))
        return;
    int wanted = vsnprintf(error->message, sizeof error->message, format, arguments);
    if (wanted >= (int)sizeof error->message)
        memcpy(error->message + sizeof error->message - sizeof "...", "...", sizeof "...");
}

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, format, arguments);
    va_end(arguments);
}

void error_set_kind(Error *error, ErrorKind kind, const char *format, ...) {
    if (!error_is_set(error))
        error->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(error, format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
    Error context = {0}, whole = {0};
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&context, format, arguments);
    va_end(arguments);
    error_set_kind(&whole, error->kind, "%s: %s", context.message, error->message);
    *error = whole;
}
