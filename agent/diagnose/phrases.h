/* Short phrases about a diagnosis that the terminal, the reports and results.json share. */
#ifndef SONDE_PHRASES_H
#define SONDE_PHRASES_H

#include "runtime/base/json.h"

/* "FILE:LINE", which the caller frees. */
char *place_of(json_t *line);
void describe_saving(json_t *finding, Text *text);

#endif
