/* The verifier turns the observations that are cited for one quantity into a value and a status.
 * The rules are the same whether the planner, a language model or a person cites them. It makes one
 * estimate for each method, and then asks whether independent methods agree. */
#ifndef SONDE_VERIFY_H
#define SONDE_VERIFY_H

#include "agent/analysis/check_estimate.h"

/* Transcripts record this version. Raise it whenever a change could make the same observations give
 * another value or status. */
enum { ANALYSIS_VERSION = 6 };
/* A value is rounded to this many digits, unless its quantity is exact, like a count. */
enum { SIGNIFICANT_DIGITS = 5 };

/* How far a value can be trusted. The order is deliberate, from the least trusted to the most, so
 * statuses may be compared with < and >. */
typedef enum {
    STATUS_FAILED,   /* there is no value */
    STATUS_DISPUTED, /* there is a best estimate, but also evidence against it */
    STATUS_REPORTED, /* the value comes from the driver, NVML or ncu, and was not measured */
    STATUS_MEASURED, /* a method gave a stable value, but nothing independent confirmed it */
    STATUS_VERIFIED  /* independent methods agree, or a limit was bracketed exactly */
} Status;
extern const char *const STATUS_NAMES[];

static inline bool status_is_disputed_or_failed(Status status) { return status <= STATUS_DISPUTED; }
static inline bool status_is_measured_or_verified(Status status) {
    return status >= STATUS_MEASURED;
}
/* Returns the less trusted of two statuses. */
static inline Status status_lower(Status a, Status b) { return a < b ? a : b; }

/* What decided the status. */
typedef enum {
    REASON_NOT_OBSERVED,       /* no experiment was cited */
    REASON_NO_ESTIMATE,        /* every method failed or was refused */
    REASON_NOISY,              /* no method gave a stable value */
    REASON_CONFLICT,           /* stable methods disagree */
    REASON_CROSS_CHECK_FAILED, /* the value contradicts other measured quantities */
    REASON_DISTURBED,          /* another process disturbed a method */
    REASON_INPUT_DISTURBED,    /* another process disturbed a quantity that this one needs */
    REASON_INPUT_DISPUTED,    /* a quantity that this one builds on is disputed for another cause */
    REASON_WITNESS_DISAGREES, /* the witness finds the step at another size */
    REASON_CLOCK_DRIFTING,    /* the quantity is a rate, and the core clock had not settled */
    REASON_DRIFTING,          /* the value itself was still drifting under load */
    REASON_ONE_METHOD,        /* only one method gave a stable value */
    REASON_SAME_METHOD,       /* the probes that agree time the same code */
    REASON_UNCHECKED,         /* what the probes timed could not be checked */
    REASON_UNCONFIRMED,       /* no template has confirmed a model's experiments */
    REASON_NOT_HELD,          /* the load was not sustained for long enough */
    REASON_UNWITNESSED,       /* the witness did not show that the step is the cache's */
    REASON_GRADUAL_STEP,      /* the latency rises too slowly to show where the cache is full */
    REASON_AGREED,            /* independent methods agree */
    REASON_TIMER_AGREED,      /* the code is only the instruction, and the worker's timer agrees */
    REASON_BRACKETED,         /* the quantity is a limit: N works, and N + 1 is refused */
    REASON_DERIVED,           /* the status comes from the quantities that it is worked out from */
    REASON_PHYSICAL_CHECK,    /* the quantity is derived, and its value is impossible */
    REASON_REPORTED,          /* timing cannot measure the quantity */
    REASON_COUNT
} VerdictReason;
/* Returns the id that evidence.json and transcripts use for the reason. */
const char *reason_id(VerdictReason reason);

typedef struct {
    Status status;
    VerdictReason reason;
    double value;        /* NaN if the status is STATUS_FAILED */
    bool is_lower_bound; /* the true value may be higher, as when a faster instruction exists */
    Bounds bounds;       /* for a cache's size, the least and the most that it can be; or NaN */
    Witness witness;
    /* Its own methods confirm it, so more of them could not raise its status. */
    bool is_confirmed;
    Estimate *estimates; /* one for each method, in the order in which they were first cited */
    size_t estimate_count;
    /* The estimate that the value rests on. If there is no value, this is the first estimate, or
     * NULL if there is none. */
    const Estimate *lead;
    Text finding; /* a few sentences that tell the user why the status is what it is */
} Verdict;

/* The caller frees the verdict, which points into the observations and must not outlive them. */
Verdict verify(VerifyContext context, const Observations *cited);
/* Whether another process kept any of the methods from giving a stable value. */
bool verdict_is_disturbed(const Verdict *verdict);
/* Whether any method's readings drifted by more than the fraction `allowed`, or had not settled. */
bool verdict_drifts(const Verdict *verdict, double allowed);
/* Returns the mean clock at which the stable estimates' kernels ran, or NaN if their timers cover
 * too little time to tell. */
double verdict_clock_mhz(const Verdict *verdict);
/* Whether the value comes from a probe that a model wrote, and not from a template. */
bool verdict_rests_on_model(const Verdict *verdict);
/* Returns the first cross-check that the leading estimate fails, or NULL. */
const CrossCheck *verdict_failed_check(const Verdict *verdict);
void verdict_free(Verdict *verdict);

#endif
