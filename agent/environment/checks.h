/* What the checks behind findings.h have in common. */
#ifndef SONDE_CHECKS_H
#define SONDE_CHECKS_H

#include "agent/environment/findings.h"
#include "agent/ledger/claim_checks.h"

typedef struct {
    const Ledger *ledger;
    Findings findings;
    json_t *mismatches; /* they make one finding together */
    Text mismatch_summary;
    Observations mismatch_basis;
} CheckContext;

/* A claim that cannot be true. */
typedef struct {
    ClaimSource source;
    const char *claim, *unit;
    double claimed, instead;
    const Conclusion *measured; /* what `instead` comes from; NULL if it is NVML's word */
} Mismatch;

/* The conclusion if it can be leaned on. If not, the check is listed as skipped. */
const Conclusion *inquiry_need(CheckContext *context, const char *finding, const char *id,
                               Status at_least);
void inquiry_skip(CheckContext *context, const char *finding, const char *check,
                  const char *reason);
/* Gives the finding, for its figures to be added. */
json_t *inquiry_find(CheckContext *context, const char *id, const char *summary,
                     const Observations *basis);
void inquiry_mismatch(CheckContext *context, Mismatch mismatch);
/* For a quantity's own claim. */
void inquiry_refute(CheckContext *context, ClaimSource source, const Conclusion *measured);

void check_sms(CheckContext *context);
void check_shared_limits(CheckContext *context);
void check_core_clock(CheckContext *context);
void check_memory(CheckContext *context);
void check_other_claims(CheckContext *context);
void check_neighbours(CheckContext *context);

#endif
