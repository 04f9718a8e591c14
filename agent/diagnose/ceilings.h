/* The ceilings of a roofline that sonde has measured on a GPU: its DRAM bandwidth, and its peak
 * arithmetic rate in each precision. templates/diagnosis/ceilings.json lists the precisions, and
 * the quantity that gives each ceiling. */
#ifndef SONDE_CEILINGS_H
#define SONDE_CEILINGS_H

#include "agent/ledger/ledger.h"

enum { MAX_PRECISIONS = 16 };

typedef struct {
    const char *name;     /* such as "FP32" or "BF16 tensor" */
    const char *count;    /* the fact that gives a launch's operations in this precision */
    const char *peak;     /* the fact that gives ncu's peak rate for them */
    const char *quantity; /* the id of the quantity that measures that rate, or NULL */
} Precision;

/* Returns the table of precisions, which lasts until the process ends. */
const Precision *precisions(size_t *count);
/* Returns FP32, in which operations are counted when nothing says what they are. */
const Precision *default_precision(void);

/* Each rate is per second, and NaN if it was not measured. */
typedef struct {
    double dram_bytes;
    double flops[MAX_PRECISIONS]; /* in the order of precisions() */
    double fp32_flops;            /* repeats the entry of `flops` for default_precision() */
    char gpu[128];                /* the name of the GPU that was measured, or empty */
} Ceilings;

Ceilings no_ceilings(void);
Ceilings ceilings_of(const Ledger *ledger);
/* Reads a finished run. It fails if that run measured neither DRAM nor FP32. */
bool ceilings_read(const char *run_dir, Ceilings *ceilings, Error *error);
double ceilings_flops(const Ceilings *ceilings, const Precision *precision);
/* Returns the quantities that 'sonde profile' measures to get its ceilings. The caller frees the
 * list. */
StringList ceiling_quantities(void);

#endif
