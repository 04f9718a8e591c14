/* Converts between a command line, written as for a POSIX shell, and its list of words. No shell is
 * run. */
#ifndef SONDE_SHELL_WORDS_H
#define SONDE_SHELL_WORDS_H

#include "runtime/base/string_list.h"

/* Splits the line at white space, honouring quotes and backslashes. An unquoted character that only
 * a shell could act on, such as '|' or '$', is an error. The caller must free the words, whether or
 * not this succeeds. */
bool command_split(const char *line, StringList *words, Error *error);
/* Appends the words to `text`, quoted so that a shell would read the same words back. */
void command_quote(const StringList *words, Text *text);

#endif
