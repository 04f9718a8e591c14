/* How far the work that a probe timed has been checked, and what that work was. The checks of the
 * machine code, the counters and the worker's timer each add to it, and the verifier decides from
 * it which estimates count as methods. */
#ifndef SONDE_ASSURANCE_H
#define SONDE_ASSURANCE_H

#include "runtime/base/text.h"

typedef enum {
    /* The probe is taken at its word, and compared with others by its source. This is for templates
     * of format 1, and for templates whose code the worker did not send. */
    ASSURED_BY_SOURCE,
    ASSURED_BY_NOTHING, /* something about it cannot be checked, so it confirms nothing */
    ASSURED_BY_CODE,    /* it does what it declares, and counts as one method */
    /* As well, it does not touch memory and the worker's timer agrees, so it needs no second
       method. */
    ASSURED_BY_CODE_AND_TIMER,
} AssuranceLevel;
extern const char *const ASSURANCE_NAMES[];

typedef struct {
    AssuranceLevel level;
    bool is_bare;   /* the region holds only the declared instructions, and none touches memory */
    Text signature; /* equal for probes that time the same code; empty if that is not known */
    Text timed;     /* a phrase that says what was timed; may be empty */
    Text caveat;    /* a clause that says what could not be checked; may be empty */
} Assurance;

/* Lowers the level to ASSURED_BY_NOTHING and keeps the reason, unless there is one already. A probe
 * that is assured by its source keeps that level. It always returns true, since the probe is not
 * refused. */
bool assurance_withhold(Assurance *assurance, const char *format, ...) PRINTF_LIKE(2);
/* Combines the assurance of one more launch into that of an estimate, and frees it. The least
 * assured launch decides. */
void assurance_merge(Assurance *estimate, Assurance *launch, bool is_first);
void assurance_free(Assurance *assurance);

#endif
