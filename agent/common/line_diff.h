/* Shows how two texts differ, line by line, in the unified form that diff -u prints. */
#ifndef SONDE_LINE_DIFF_H
#define SONDE_LINE_DIFF_H

/* Returns "" for equal texts. The caller frees the result. */
char *line_diff(const char *before, const char *after);

#endif
