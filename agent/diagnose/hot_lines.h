/* Where in the source a launch spends its time, and which lines each finding is about. */
#ifndef SONDE_HOT_LINES_H
#define SONDE_HOT_LINES_H

#include "agent/diagnose/facts.h"

/* New arrays, the weightiest first. Both are empty for a launch without a source page. */
json_t *lines_to_blame(const Facts *facts, const Case *holds);
/* `leading` is the case of the first finding, or NULL. */
json_t *hot_lines_of(const Facts *facts, json_t *findings, const Case *leading);

#endif
