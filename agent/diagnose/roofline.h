/* Places a launch on its GPU's roofline: the rate of arithmetic that it reaches, against the most
 * that the DRAM bandwidth and the peak arithmetic rate allow at its operations per byte. */
#ifndef SONDE_ROOFLINE_H
#define SONDE_ROOFLINE_H

#include "agent/diagnose/ceilings.h"
#include "agent/diagnose/facts.h"

/* In order of preference, after the first. */
typedef enum { CEILING_UNKNOWN, CEILING_MEASURED, CEILING_REPORT, CEILING_DATASHEET } CeilingSource;

typedef struct {
    double value; /* per second; NaN if the source is CEILING_UNKNOWN */
    CeilingSource source;
} Ceiling;

typedef enum { BOUND_UNKNOWN, BOUND_BY_MEMORY, BOUND_BY_COMPUTE } RooflineBound;

/* Any number here may be NaN. */
typedef struct {
    /* The precision of most of the launch's operations. If it is NULL there is no roofline, because
     * the operations or the bytes are not known. */
    const Precision *precision;
    double flops, dram_bytes; /* what the launch reaches, per second */
    double intensity;         /* operations per byte of DRAM traffic */
    double ridge;             /* the intensity at which the two ceilings meet */
    RooflineBound bound;      /* which ceiling is the lower at the launch's intensity */
    double reached_pct;       /* of that ceiling */
    Ceiling compute, memory;
} Roofline;

Roofline roofline_of(const Facts *facts, const Ceilings *ceilings);
/* Uses the work that the user has declared for one launch, in place of counters. Either amount may
 * be NaN. The operations are taken to be FP32. */
Roofline roofline_declared(double bytes, double operations, double ns, const Ceilings *ceilings);
/* Returns words such as "measured by sonde". */
const char *ceiling_source_phrase(CeilingSource source);
/* Adds a few sentences, or nothing if there is no roofline. */
void roofline_describe(const Roofline *roofline, Text *text);
json_t *roofline_to_json(const Roofline *roofline);

#endif
