/* A child process spoken to in lines, under deadlines. It has its own process group, dies with its
 * parent, and inherits no variable that looks like a key. */
#ifndef SONDE_CHILD_H
#define SONDE_CHILD_H

#include "runtime/base/string_list.h"

typedef struct Child Child;

typedef enum { CHILD_OK, CHILD_LATE, CHILD_GONE, CHILD_INTERRUPTED } ChildStatus;

Child *child_start(const StringList *words, Error *error);
/* Meanwhile it is lent the terminal if it has a question, as ssh may. */
void child_may_ask(Child *child, bool may);
ChildStatus child_write(Child *child, const char *bytes, size_t count, double deadline);
/* The line, without its newline, is valid until the next read. */
ChildStatus child_read_line(Child *child, double deadline, const char **line);
/* Closes the child's input, which asks it to leave. */
void child_hang_up(Child *child);
/* Waits up to `grace_s`, kills what is left and frees the child. `farewell`, if given, gets how it
 * ended and the tail of its standard error. */
void child_stop(Child *child, double grace_s, Text *farewell);

/* Closes both streams and waits until `deadline` or an interrupt, but never kills. It frees the
 * child, and tells whether that has ended. */
bool child_release(Child *child, double deadline);
/* For a child to call: it is no longer killed when its parent ends. */
void outlast_parent(void);
/* For a child whose parent may be on another machine: it ends, whatever it is doing, once nobody
 * reads from this descriptor. */
void leave_when_unheard(int descriptor);

/* Runs the user's $VISUAL or $EDITOR on the file, on this terminal, and waits for it. */
bool run_editor(const char *path, Error *error);

#endif
