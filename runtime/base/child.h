/* Starts a child process and exchanges lines of text with it through pipes. Every read and write
 * has a deadline, which is a value of now_seconds(). The child has its own process group, is killed
 * if its parent dies, and inherits no environment variable that looks like a credential. */
#ifndef SONDE_CHILD_H
#define SONDE_CHILD_H

#include "runtime/base/process.h"
#include "runtime/base/string_list.h"

typedef struct Child Child;

typedef enum {
    CHILD_OK,
    CHILD_LATE,        /* the deadline passed */
    CHILD_GONE,        /* the child closed the pipe, or wrote a line of more than 64 MiB */
    CHILD_INTERRUPTED, /* the user interrupted sonde */
} ChildStatus;

/* `words` is the program and its arguments. A program that cannot be executed is not an error here:
 * the child exits with status 127, and child_stop gives the cause. */
Child *child_start(const StringList *words, Error *error);
/* Sets whether the child may take over the terminal to prompt the user, as ssh does for a password.
 * Passing false also takes the terminal back. */
void child_may_ask(Child *child, bool may);
ChildStatus child_write(Child *child, const char *bytes, size_t count, double deadline);
/* The line has no newline at its end, and is valid until the next read. */
ChildStatus child_read_line(Child *child, double deadline, const char **line);
/* Closes the child's standard input, which tells it to exit. */
void child_hang_up(Child *child);
/* Closes the child's input and waits up to `grace_s` seconds. If the child is still running then,
 * its process group is killed. The Child is freed. `ending`, unless it is NULL, gets a phrase such
 * as "exited with status 0", followed by the end of what the child wrote to standard error. Returns
 * whether the child exited with status 0. */
bool child_stop(Child *child, double grace_s, Text *ending);
/* Closes both pipes and waits until the deadline or an interrupt, but never kills the child. This
 * is for a worker under MPS, where killing it could harm other clients. It frees the Child, and
 * returns whether the process has ended. */
bool child_release(Child *child, double deadline);

#endif
