/* Formats a message with printf's rules, and passes the text to the reporter's `show` function. */
#include "runtime/base/reporter.h"

#include "runtime/base/text.h"

__attribute__((format(printf, 3, 0))) static void report(Reporter *reporter, MessageKind kind,
                                                         const char *format, va_list arguments) {
    if (!reporter)
        return;
    Text text = {0};
    text_add_list(&text, format, arguments);
    reporter->show(reporter, kind, text_string(&text));
    text_free(&text);
}

void report_progress(Reporter *reporter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(reporter, MESSAGE_PROGRESS, format, arguments);
    va_end(arguments);
}

void report_warning(Reporter *reporter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(reporter, MESSAGE_WARNING, format, arguments);
    va_end(arguments);
}

void report_status(Reporter *reporter, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    report(reporter, MESSAGE_STATUS, format, arguments);
    va_end(arguments);
}
