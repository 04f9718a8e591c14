/* Why a launch, or the estimate that was made from it, cannot be trusted. A flaw has a kind, which
 * programs and tests can rely on, and a message for people and models. */
#ifndef SONDE_FLAW_H
#define SONDE_FLAW_H

#include "runtime/base/error.h"

typedef enum {
    FLAW_NONE,
    FLAW_NOT_RUN,            /* it could not be rendered, compiled or launched, or it faulted */
    FLAW_WRONG_CHECKSUM,     /* its records do not show that it did the work */
    FLAW_IMPLAUSIBLE_TIMING, /* its own timers contradict the worker's timer or each other */
    FLAW_PRECONDITION,       /* it breaks a rule that binds every probe of the quantity */
    FLAW_MISSING_INPUT,      /* a check needs a quantity that is not concluded yet */
    FLAW_PHYSICAL_CHECK,     /* the value is physically impossible */
    FLAW_WRONG_PROBE_KIND,   /* its workload or reducer does not measure the quantity */
    FLAW_NO_CONTROL,         /* it cannot be run at half the work, so its timing is unchecked */
    FLAW_WORK_NOT_TIMED,     /* more work did not take longer */
    FLAW_TIMING_MISMATCH,    /* the time that it reports grew otherwise than the launch's */
    FLAW_FIXED_COST,         /* a cost that does not depend on the work is timed with it */
    FLAW_UNCHECKABLE_VALUE,  /* the result is a number that the kernel wrote itself */
    FLAW_TOO_FEW_RECORDS,    /* it counts SMs, but may only have counted its own records */
    FLAW_LAUNCHES_DIFFER,    /* the launches on the two sides of a limit differ in other ways */
    FLAW_KIND_COUNT
} FlawKind;

typedef struct {
    FlawKind kind;
    Error error;
} Flaw;

/* The id that evidence.json and transcripts use; NULL for FLAW_NONE. */
const char *flaw_id(FlawKind kind);
/* The first kind and the first message are kept. */
void flaw_set(Flaw *flaw, FlawKind kind, const char *format, ...) PRINTF_LIKE(3);

#define FLAWED(flaw, kind, ...) (flaw_set(flaw, kind, __VA_ARGS__), false)

#endif
