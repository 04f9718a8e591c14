/* Recovers the text that ncu printed from a file as people keep it: a notebook, a job's log with a
 * prefix on every line, a quotation, or a copy that an editor or a web page has spaced anew. */
#ifndef SONDE_UNWRAP_H
#define SONDE_UNWRAP_H

#include "runtime/base/text.h"

/* Changes the text in place. Afterwards its data is not NULL, holds no NUL, and ends its lines with
 * newlines. Only a notebook that is not valid JSON is an error. */
bool unwrap_report(Text *text, Error *error);

#endif
