#include "runtime/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, const char *format, ...) {
    if (error_is_set(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (wanted >= (int)sizeof error->message)
        memcpy(error->message + sizeof error->message - sizeof "...", "...", sizeof "...");
}

void error_prefix(Error *error, const char *format, ...) {
    Error context = {0}, whole = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);
    error_set(&whole, "%s: %s", context.message, error->message);
    *error = whole;
}
