/* Why a launch, or the estimate that was made from it, cannot be trusted. A flaw has a kind, which
 * programs and tests can rely on, and a message for people and models. */
#ifndef SONDE_FLAW_H
#define SONDE_FLAW_H

#include "runtime/base/error.h"

typedef enum {
    FLAW_NONE,
    FLAW_NOT_RUN,            /* the probe could not be compiled or launched, or it faulted */
    FLAW_WRONG_CHECKSUM,     /* the records do not show that the kernel did the work */
    FLAW_IMPLAUSIBLE_TIMING, /* the kernel's timers contradict the worker's or each other */
    FLAW_PRECONDITION,       /* the launch breaks one of the quantity's preconditions */
    FLAW_MISSING_INPUT,      /* a check needs a quantity that is not concluded yet */
    FLAW_PHYSICAL_CHECK,     /* the value is physically impossible */
    FLAW_WRONG_PROBE_KIND,   /* the probe's workload or reducer does not measure the quantity */
    FLAW_NO_CONTROL,         /* there is no launch at half the work to check the timing by */
    FLAW_WORK_NOT_TIMED,     /* more work did not take longer */
    FLAW_TIMING_MISMATCH,    /* with more work, the kernel's time and the launch's grew apart */
    FLAW_FIXED_COST,         /* a cost that does not depend on the work is timed with it */
    FLAW_UNCHECKABLE_VALUE,  /* the result is a number that the kernel wrote itself */
    FLAW_TOO_FEW_RECORDS,    /* a count of SMs may be limited by the number of records */
    FLAW_LAUNCHES_DIFFER,    /* the launches on the two sides of a limit differ in other ways */
    FLAW_WRONG_INSTRUCTION, /* the code lacks the instruction that the manifest or the name means */
    FLAW_FOLDED,            /* the code does less than the declared operations */
    FLAW_MISCOUNTED,        /* the code does more than the declared operations */
    FLAW_PADDED,            /* other instructions add to the time */
    FLAW_TIMER_INSIDE,      /* the timed code reads a clock */
    FLAW_NOT_DEPENDENT,     /* the instructions of a latency probe overlap */
    FLAW_WRONG_LAUNCH,      /* the launch has too many or too few threads for what it measures */
    FLAW_COUNTERS_DISAGREE, /* the GPU counted other instructions than the code shows */
    FLAW_WRONG_LEVEL,  /* the counters show another level of memory, or conflicts between lanes */
    FLAW_FALSE_SM_IDS, /* the records name other SMs than the worker found */
    FLAW_TOO_LITTLE_MEMORY, /* the buffers that the quantity needs could not be allocated */
    FLAW_ABSENT,            /* the result shows that the GPU lacks what the quantity is about */
    FLAW_KIND_COUNT
} FlawKind;

typedef struct {
    FlawKind kind;
    Error error;
} Flaw;

/* Returns the id that evidence.json and transcripts use for the kind, or NULL for FLAW_NONE. */
const char *flaw_id(FlawKind kind);
/* Sets the flaw's kind and message, unless it has them already: the first flaw found is kept. */
void flaw_set(Flaw *flaw, FlawKind kind, const char *format, ...) PRINTF_LIKE(3);

/* Sets the flaw and gives false, so that a check can end with `return FLAWED(...)`. */
#define FLAWED(flaw, kind, ...) (flaw_set(flaw, kind, __VA_ARGS__), false)

#endif
