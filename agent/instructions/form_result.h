/* Works out a form's latency, rate, machine code and status from what its launches gave. A live run
 * and a replay both pass through here, with the same "form" event. */
#ifndef SONDE_FORM_RESULT_H
#define SONDE_FORM_RESULT_H

#include "agent/analysis/verify.h"
#include "agent/instructions/forms.h"

/* The fraction within which the two timers, and two GPUs, count as agreeing. */
#define FORM_TOLERANCE 0.03

/* What decided a status, from the least trusted to the most. */
typedef enum {
    FORM_NOT_RUN,
    FORM_FOLDED,
    FORM_DISTURBED,
    FORM_NOISY,
    FORM_TIMERS_DISAGREE,
    FORM_UNREAD_CODE,
    FORM_OTHER_INSTRUCTIONS,
    FORM_MIXED_CHAIN,
    FORM_SHARED_WORK,
    FORM_DATA_DEPENDENT,
    FORM_TOUCHES_MEMORY,
    FORM_TIMER_AGREED,
} FormReason;
extern const char *const FORM_REASON_NAMES[];

/* The machine instructions of one step. */
typedef struct {
    StringList names; /* the most frequent first */
    double count;     /* NaN if the code was not read */
    double chained;   /* of those, how many lie on the chain of dependencies */
    bool branches, touches_memory;
} StepCode;

typedef struct {
    double value; /* cycles, or results for each cycle and SM; NaN if there is none */
    FormReason reason;
    StepCode code;
} FigureResult;

/* Its strings point into the event. */
typedef struct {
    json_t *event;
    const char *ptx, *group;
    const char *problem; /* why a kernel did not compile or run, or NULL */
    double latency_cycles, per_cycle_per_sm;
    StepCode code;
    Status status;
    FormReason reason;
} FormResult;

/* `launches` is the event's "latency" or "rate". Free the result's names in either case. */
bool figure_result_of(json_t *launches, FormFigure figure, const char *mnemonics,
                      FigureResult *result, Error *error);
/* Free the result whether or not this succeeds. */
bool form_result_of(json_t *event, FormResult *result, Error *error);
void form_result_free(FormResult *result);

Status form_reason_status(FormReason reason);
const char *form_reason_sentence(FormReason reason);
/* Returns "native" or "sequence", or NULL if the code was folded or not read. */
const char *form_result_kind(const FormResult *result);
/* Returns the pipes of its instructions, each once. The caller frees the list. */
StringList form_result_pipes(const FormResult *result);

#endif
