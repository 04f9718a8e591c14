/* The order and the precision in which a run's targets are shown. */
#ifndef SONDE_RUN_PARTS_H
#define SONDE_RUN_PARTS_H

#include "agent/results/answer.h"

typedef struct {
    const Target *target;
    const char *heading; /* the part of the chip that begins with this target, or NULL */
} ShownTarget;

/* Returns one entry for each target, which the caller frees. Those of --all are grouped by part of
 * the chip. Any other run keeps the order of its spec, and has no headings. */
ShownTarget *targets_in_shown_order(const Ledger *ledger);
/* Returns a timed value without the digits that its repeats and methods do not agree on. */
double resolved_value(Answer answer);
/* Returns the resolved value in a run of --all, and else the value as results.json has it. */
double shown_value(const Ledger *ledger, Answer answer);

#endif
