/* Where a launch stands under the roofs of its card. */
#ifndef SONDE_ROOFLINE_H
#define SONDE_ROOFLINE_H

#include "agent/diagnose/facts.h"
#include "agent/ledger/ledger.h"

enum { OTHER_PEAKS = 5 };

/* What sonde measured on a card, each a second; NaN where it did not. */
typedef struct {
    double dram_bytes, fp32_flops;
    double other_flops[OTHER_PEAKS];
    char card[128];
} Ceilings;

Ceilings no_ceilings(void);
Ceilings ceilings_of(const Ledger *ledger);
bool ceilings_read(const char *run_dir, Ceilings *ceilings, Error *error);

typedef struct {
    double value;       /* a second; NaN if nothing gives it */
    const char *source; /* "measured", "report" or "datasheet" */
} Roof;

typedef struct {
    const char *precision;    /* that of most of its operations; NULL if the report counts none */
    double flops, dram_bytes; /* a second */
    double intensity, ridge, share_pct;
    Roof compute, memory;
} Roofline;

Roofline roofline_of(const Facts *facts, const Ceilings *ceilings);
/* From what the user says that a launch does; either may be NaN. Operations count as FP32. */
Roofline roofline_declared(double bytes, double operations, double ns, const Ceilings *ceilings);
/* Adds a sentence or two; nothing if the report lacks the counts. */
void roofline_describe(const Roofline *roofline, Text *text);
json_t *roofline_to_json(const Roofline *roofline);

#endif
