/* Holds a launch to what it really ran. Its machine code must do what its manifest declares, and
 * for a model's probe, what the quantity's name asks for. docs/checks.md gives the rules. */
#ifndef SONDE_CHECK_CODE_H
#define SONDE_CHECK_CODE_H

#include "agent/analysis/assurance.h"
#include "agent/analysis/observation.h"
#include "agent/sass/operation.h"

#define WARP_INSTRUCTIONS_METRIC "smsp__inst_executed.sum"

/* One launch, and what is needed to judge it. */
typedef struct {
    const Quantity *quantity;
    const Probe *probe;
    const Point *point;
    const Point *control; /* the same launch at half the work, or NULL */
    double tolerance;     /* a fraction, which is above 0 even for an exact quantity */
    double sm_count;      /* as measured, or NaN */
    double clock_mhz;     /* as measured, or NaN */
} CodeCheck;

/* Returns false if the launch is refused. Either way the caller frees the assurance. */
bool check_code(const CodeCheck *check, Assurance *assurance, Flaw *flaw);

/* The declarations below are shared by the files that make up the check. */

/* Whether the reducer divides a time by the operations, or the operations by a time. */
static inline bool probe_reads_latency(const Probe *probe) {
    return reducer_divides(probe->reducer) && probe->reducer.per == TERM_OPERATIONS &&
           probe->reducer.of != TERM_ENERGY;
}
/* An energy is a power divided by a rate, so its code is held to the rules of a rate. */
static inline bool probe_reads_rate(const Probe *probe) {
    Term of = probe->reducer.of;
    return reducer_divides(probe->reducer) && (of == TERM_OPERATIONS || of == TERM_ENERGY);
}

/* check_operation.c: the count, the chain, the padding and the launch's shape, for a probe that
 * names its instruction and whose code could be counted. */
bool check_operation(const CodeCheck *check, const TimedOperation *operation, Assurance *assurance,
                     Flaw *flaw);
/* check_operation.c: what the code shows to be wrong even though no instruction is named. */
bool check_undeclared(const CodeCheck *check, Flaw *flaw);
/* check_counters.c: the instruction count and the level of memory, by the hardware's counters. */
bool check_counters(const CodeCheck *check, const TimedOperation *operation, Assurance *assurance,
                    Flaw *flaw);
/* The metrics that check_counters reads for this operation. The caller frees the list. */
StringList counters_for(const TimedOperation *operation);
/* Stores those metrics in the point. `values` is a tool's reply, which maps each to its number. */
void point_keep_counters(Point *point, const json_t *values);

#endif
