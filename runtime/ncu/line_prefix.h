/* Removes what a launcher, a log or a quotation puts before every line, such as "0: " from srun,
 * "[1,0]<stdout>:" from mpirun, a time, or "> ". */
#ifndef SONDE_LINE_PREFIX_H
#define SONDE_LINE_PREFIX_H

#include "runtime/base/text.h"

/* `line` is a line of the text, and what it holds before `start` is an example of the prefix. If
 * the next lines begin in the same way, this rewrites the text without the prefixes and returns
 * true. Where several processes wrote to one log, the lines of each are put together. */
bool remove_line_prefixes(Text *text, const char *line, const char *start);

#endif
