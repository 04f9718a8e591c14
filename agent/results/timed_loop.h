/* Puts what a probe timed into words, for the terminal, the reports and the explanation. */
#ifndef SONDE_TIMED_LOOP_H
#define SONDE_TIMED_LOOP_H

#include "agent/analysis/reduce.h"

/* Returns the point whose listing stands for the observation: the last one that has a listing and
 * is not a control. Returns NULL if there is none. */
const Point *listed_point_of(const Observation *observation);
/* Adds a phrase that says what the point timed, even if a check refused it. It adds nothing if the
 * code was not read, or if the probe's result is not a time or a rate. */
void describe_timed_point(const Observation *observation, const Point *point, Text *text);
/* Whether the estimate has a listing that bears on its value. That of a template which counts
 * something or finds a limit does not, since the template times no work. */
bool estimate_has_listing_to_show(const Estimate *estimate);
/* Adds a listing on one line and without its registers, as in "a loop of 67 instructions, run 64
 * times: LDS, UIADD3, 63 x LDS, BRA". */
void quote_listing(const char *listing, Text *text);

#endif
