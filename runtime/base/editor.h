/* Lets the user edit a file in their own text editor. */
#ifndef SONDE_EDITOR_H
#define SONDE_EDITOR_H

#include "runtime/base/error.h"

/* Runs $VISUAL, or else $EDITOR, or else vi, on the file, and waits for it to exit. The editor
 * inherits no environment variable that looks like a credential. */
bool run_editor(const char *path, Error *error);

#endif
