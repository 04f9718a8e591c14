/* Formats numbers and wraps text for a terminal of 80 columns. */
#include "agent/common/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/memory.h"

bool wants_colour(FILE *stream) {
    const char *refusal = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(refusal && *refusal) &&
           !strings_equal(getenv("TERM"), "dumb");
}

Figure figure_of(double value) {
    Figure figure = {"-"};
    if (!isnan(value))
        snprintf(figure.text, sizeof figure.text, fabs(value) < 1e9 ? "%.9g" : "%.4g", value);
    return figure;
}

Figure time_of(double ns) {
    Figure figure = {"an unknown time"};
    if (!isnan(ns))
        snprintf(figure.text, sizeof figure.text, "%.4g %s",
                 ns / (ns >= 1e9   ? 1e9
                       : ns >= 1e6 ? 1e6
                                   : 1e3),
                 ns >= 1e9   ? "s"
                 : ns >= 1e6 ? "ms"
                             : "us");
    return figure;
}

static size_t back_to_character(const char *text, size_t length) {
    while (length && ((unsigned char)text[length] & 0xC0) == 0x80)
        length--;
    return length;
}

char *one_line(const char *text, size_t width) {
    char *line = copy_string(text);
    if (strlen(line) > width)
        memcpy(line + back_to_character(line, width - strlen("...")), "...", sizeof "...");
    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return line;
}

void print_wrapped(FILE *stream, const char *label, const char *text) {
    size_t indent = strlen(label), room = COLUMNS - 1 - indent;
    do {
        size_t length = strcspn(text, "\n");
        if (length > room) {
            length = room;
            while (length && text[length] != ' ')
                length--;
            length = length ? length : back_to_character(text, room);
            length = length ? length : room;
        }
        print_plain(stream, "%-*s%.*s\n", (int)indent, label, (int)length, text);
        text += length;
        text += strspn(text, " \n");
        label = "";
    } while (*text);
}

void say(FILE *stream, const char *label, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print_wrapped(stream, label, text);
}
