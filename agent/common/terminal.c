/* Wraps text at spaces, and measures width in bytes. A word that is longer than a line is split
 * between two UTF-8 characters. Everything is printed through print_plain. */
#include "agent/common/terminal.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/memory.h"

bool wants_colour(FILE *stream) {
    const char *no_color = getenv("NO_COLOR");
    return isatty(fileno(stream)) && !(no_color && *no_color) &&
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
    if (ns >= 1e9)
        snprintf(figure.text, sizeof figure.text, "%.4g s", ns / 1e9);
    else if (ns >= 1e6)
        snprintf(figure.text, sizeof figure.text, "%.4g ms", ns / 1e6);
    else if (!isnan(ns))
        snprintf(figure.text, sizeof figure.text, "%.4g us", ns / 1e3);
    return figure;
}

/* Shortens `length` until cutting the text there would not split a UTF-8 character. */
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

/* Returns how many bytes of the text go on a line that has room for `room`. */
static size_t line_length(const char *text, size_t room) {
    size_t length = strcspn(text, "\n");
    if (length <= room)
        return length;
    for (length = room; length > 0; length--)
        if (text[length] == ' ')
            return length;
    length = back_to_character(text, room);
    return length ? length : room;
}

void print_wrapped(FILE *stream, const char *label, const char *text) {
    size_t indent = strlen(label), room = COLUMNS - 1 - indent;
    do {
        size_t length = line_length(text, room);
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
