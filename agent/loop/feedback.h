/* The verifier's feedback on an experiment that has just run: whether its method has a stable value
 * yet, and whether that value agrees with the quantity's other methods. It is only shown to the
 * user, and no result depends on it. */
#ifndef SONDE_FEEDBACK_H
#define SONDE_FEEDBACK_H

#include "agent/ledger/ledger.h"

typedef enum {
    FEEDBACK_NO_ESTIMATE, /* the method has given too little to estimate a value from */
    FEEDBACK_REFUSED,     /* the method's output failed a check */
    FEEDBACK_NOISY,
    FEEDBACK_STABLE,   /* the value is stable, but no independent method has confirmed it */
    FEEDBACK_AGREED,   /* the value is stable, and the quantity would be verified */
    FEEDBACK_CONFLICT, /* the value is stable, but the quantity would be disputed */
} FeedbackKind;

typedef struct {
    FeedbackKind kind;
    FlawKind flaw; /* why the method's output was refused or is missing, or FLAW_NONE */
} Feedback;

/* Returns the id by which a "verdict" event names the kind. */
const char *feedback_id(FeedbackKind kind);
/* Judges the ledger's latest observation, and adds the feedback to `text` in sentences. */
Feedback feedback_on(const Ledger *ledger, const Observation *observation, Text *text);

#endif
