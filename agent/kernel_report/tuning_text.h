/* A tuning in words: for a terminal, and as the sentences and the header that its files have too.
 */
#ifndef SONDE_TUNING_TEXT_H
#define SONDE_TUNING_TEXT_H

#include "agent/tune/tuning.h"

/* Every header starts so, by which sonde knows a file that it may replace. */
#define TUNING_HEADER_START "// The fastest values that sonde tune found"

/* The caller frees what each of these returns. */

/* Returns the try's macros as options for a compiler, quoted for a shell. */
char *tuning_define_line(const Tuning *tuning, const Try *attempt);
/* Returns "MACRO=VALUE" for each macro that has several values. */
char *tuning_short_name(const Tuning *tuning, const Try *attempt);
/* Returns a C header that defines the best configuration's macros. There must be a best one. */
char *tuning_header(const Tuning *tuning);
/* Says what was searched, and how the tries ended. */
char *tuning_overview(const Tuning *tuning);
/* Returns paragraphs on the best configuration: its gain, its share of the roof and its check. */
StringList tuning_conclusions(const Tuning *tuning);
/* Returns the line that shows how far a search has got, and the best so far. */
char *tuning_progress(const Tuning *tuning);

void print_tuning(FILE *stream, const Tuning *tuning);

#endif
