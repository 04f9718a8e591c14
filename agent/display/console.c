/* Prints messages to standard error, wrapped and marked as sonde's, and keeps them from landing in
 * the middle of the status line. Several threads may show messages and statuses. */
#include "agent/display/console.h"

#include <stdlib.h>
#include <unistd.h>

#include "agent/common/terminal.h"

void console_clear_status(Console *console) {
    if (console->has_status_line)
        fputs("\r\033[K", stderr);
    console->has_status_line = false;
}

void console_show_status(Console *console, const char *text) {
    if (console->quiet)
        return;
    flockfile(stderr);
    console_clear_status(console);
    print_plain(stderr, console->redraws ? "%.79s" : "%s\n", text);
    console->has_status_line = console->redraws;
    funlockfile(stderr);
}

static void show_message(Reporter *self, MessageKind kind, const char *text) {
    Console *console = (Console *)self;
    if (kind == MESSAGE_STATUS && console->redraws && *text)
        console_show_status(console, text);
    else if (kind == MESSAGE_STATUS)
        console_clear_status(console);
    if (kind == MESSAGE_STATUS || (kind == MESSAGE_PROGRESS && console->quiet))
        return;
    fflush(stdout);
    flockfile(stderr);
    console_clear_status(console);
    print_wrapped(stderr, "sonde: ", text);
    funlockfile(stderr);
}

Console console_open(bool quiet) {
    bool redraws = isatty(STDERR_FILENO) && !strings_equal(getenv("TERM"), "dumb");
    return (Console){.reporter = {show_message}, .quiet = quiet, .redraws = redraws};
}
