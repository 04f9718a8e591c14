/* Follows one thread through a kernel, on the host, to count how often each instruction runs. */
#ifndef SONDE_TRACE_H
#define SONDE_TRACE_H

#include "agent/sass/control_flow.h"

/* The address that a trace gives to the job's records. */
#define TRACED_RECORDS UINT64_C(0x700000000000)

typedef struct {
    double executed;
    double disabled;    /* it was issued, but its predicate was false */
    double conditional; /* it may have run: that depends on data that the host does not have */
    double taken;       /* of a branch */
} Tally;

/* Where the last number that a thread wrote to a record's `cycles` came from. */
typedef enum { CYCLES_NOT_WRITTEN, CYCLES_FROM_TIMER, CYCLES_FROM_ELSEWHERE } CyclesSource;

typedef struct {
    /* For each instruction, within the timed region. That lies between the thread's last start and
     * stop of a timer, or is the whole kernel if the thread does not read a timer twice. */
    Tally *tallies;
    bool is_timed; /* the thread did read a timer twice */
    bool is_exact; /* no loop of unknown length lies in the region, and its end was reached */
    bool reads_timer_inside; /* between the start and the stop, or in a loop of unknown length */
    bool value_is_known;     /* a record's `value` follows from the launch's parameters alone */
    CyclesSource cycles;     /* this and value_is_known need a control flow that follows stores */
    size_t steps;            /* what the trace cost */
} Trace;

Trace trace_thread(ControlFlow *flow, const ThreadInputs *inputs, bool counts_whole_kernel);
void trace_free(Trace *trace);

#endif
