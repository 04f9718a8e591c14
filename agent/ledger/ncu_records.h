/* ncu's part in a run: what a target asks of it, and what one run of it gave. */
#ifndef SONDE_NCU_RECORDS_H
#define SONDE_NCU_RECORDS_H

#include "agent/analysis/observation.h"
#include "runtime/ncu/ncu.h"

/* How a name of ncu's is answered. */
typedef struct {
    json_t *json; /* owns the rest; NULL for a target that has no such name */
    const char *metric;
    json_t *spellings;    /* what ncu may call it, the best first */
    const char *quantity; /* whose best probe is the workload, and whose value stands beside it */
    const char *probe;    /* or this probe, with these parameters */
    json_t *parameters;
    const char *load;  /* that workload, in words */
    Formula expected;  /* what timing and the claims make of the metric */
    bool is_attribute; /* of the device, so any workload will do */
    const char *claim; /* the driver's name for that, or NULL */
    bool of_program;   /* it is read on the spec's program, and `metric` may be a topic's name */
} Counter;

typedef struct {
    const Quantity *quantity; /* may be NULL */
    const Probe *probe;
    Point point;
    json_t *values; /* metric to number; NULL if the probe failed under ncu */
} NcuWorkload;

typedef struct {
    json_t *event; /* owns the strings, and `values` */
    Actor by;
    int card, resume_count;
    NcuProblem problem;
    const char *message;
    json_t *metrics;
    NcuWorkload *workloads;
    size_t workload_count;
} NcuRun;

bool counter_read(json_t *json, Counter *counter, Error *error);
void counter_free(Counter *counter);
void ncu_run_free(NcuRun *ncu_run);

#endif
