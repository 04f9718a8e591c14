/* The checks behind findings.h, and the helpers with which they record what they find.
 *
 * A value that was not measured or not reported is NaN. Every comparison with NaN is false, and the
 * checks are written so that a false comparison raises no finding. */
#ifndef SONDE_CHECKS_H
#define SONDE_CHECKS_H

#include "agent/environment/findings.h"
#include "agent/ledger/claim_checks.h"

typedef struct {
    const Ledger *ledger;
    Environment environment;
    /* The wrong reported values so far, which become one finding after the last check. */
    json_t *mismatches;
    Text mismatch_summary;
    Observations mismatch_observations;
    /* The reported values that agree with a measurement, which become one normal check. */
    json_t *agreements;
    Text agreement_summary;
} CheckContext;

/* A reported value that cannot be true. */
typedef struct {
    ClaimSource source;
    const char *subject, *unit;
    double reported;
    double actual;             /* what sonde measured, or else what NVML reports */
    bool actual_is_from_nvml;  /* rather than from a measurement */
    const Observations *basis; /* the experiments that show it, or NULL */
} Mismatch;

/* The conclusion on a quantity, if its status is `at_least` or better. Otherwise this records that
 * the check for `issue` was skipped, and gives NULL. */
const Conclusion *require_conclusion(CheckContext *context, EnvironmentIssue issue, const char *id,
                                     Status at_least);
/* Both strings must outlive the environment. */
void record_skipped_check(CheckContext *context, EnvironmentIssue issue, const char *check,
                          const char *reason);
/* Takes the summary's storage. Gives the finding's details, for the caller to add its numbers. */
json_t *record_finding(CheckContext *context, EnvironmentIssue issue, Text *summary,
                       const Observations *basis);
void record_mismatch(CheckContext *context, Mismatch mismatch);
/* Records that the source's value for a measured quantity is wrong. */
void record_wrong_quantity(CheckContext *context, ClaimSource source, const Conclusion *measured);

/* Records that a check ran and found nothing unusual. `check` must outlive the environment. Gives
 * an object for the caller to add its figures to. */
json_t *record_normal(CheckContext *context, EnvironmentIssue issue, const char *check,
                      const char *format, ...) PRINTF_LIKE(4);
/* Records that the source's value for a measured quantity is right, if the source has one. */
void record_right_quantity(CheckContext *context, ClaimSource source, const Conclusion *measured);

void check_core_clock(CheckContext *context);
void check_memory_clock(CheckContext *context);
void check_sm_mask(CheckContext *context);
void check_shmem_limits(CheckContext *context);
void check_other_reported_values(CheckContext *context);
void check_other_processes(CheckContext *context);
void check_health(CheckContext *context);

#endif
