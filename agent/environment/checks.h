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
} Inquiry;

/* A claim that cannot be true. */
typedef struct {
    Source source;
    const char *claim, *unit;
    double claimed, instead;
    const Conclusion *measured; /* what `instead` comes from; NULL if it is NVML's word */
} Mismatch;

/* The conclusion if it can be leaned on. If not, the check is listed as skipped. */
const Conclusion *inquiry_need(Inquiry *inquiry, const char *finding, const char *id,
                               Status at_least);
void inquiry_skip(Inquiry *inquiry, const char *finding, const char *check, const char *reason);
/* Gives the finding, for its figures to be added. */
json_t *inquiry_find(Inquiry *inquiry, const char *id, const char *summary,
                     const Observations *basis);
void inquiry_mismatch(Inquiry *inquiry, Mismatch mismatch);
/* For a quantity's own claim. */
void inquiry_refute(Inquiry *inquiry, Source source, const Conclusion *measured);

void check_sms(Inquiry *inquiry);
void check_shared_limits(Inquiry *inquiry);
void check_core_clock(Inquiry *inquiry);
void check_memory(Inquiry *inquiry);
void check_other_claims(Inquiry *inquiry);
void check_neighbours(Inquiry *inquiry);

#endif
