/* The types in which the ledger keeps hardware counters: what a target asks Nsight Compute (ncu)
 * for, and what each run of ncu or of CUPTI gave. */
#ifndef SONDE_NCU_RECORDS_H
#define SONDE_NCU_RECORDS_H

#include "agent/analysis/observation.h"
#include "runtime/ncu/ncu.h"
#include "runtime/worker/client.h"

/* The ids that transcripts and evidence use for each CounterTool. The array ends with NULL. */
extern const char *const COUNTER_TOOL_NAMES[];
/* Returns the tool's name as a sentence spells it. */
const char *counter_tool_title(CounterTool tool);

/* How to answer a target whose name is an ncu metric. A metric has a value only for some launch, so
 * this also says which workload to read it on. */
typedef struct {
    json_t *json; /* owns the other fields; NULL if the target is not an ncu metric */
    const char *metric;
    json_t *spellings; /* the names that versions of ncu have for the metric, best first */
    /* The workload is the best probe of this quantity, whose value is then shown with the metric.
     */
    const char *quantity;
    /* If `quantity` is NULL, the workload is this probe with these parameters. */
    const char *probe;
    json_t *parameters;
    const char *load;  /* a description of the workload, for the user */
    Formula expected;  /* predicts the metric from measured and reported values */
    bool is_attribute; /* the metric is an attribute of the device, so any workload will do */
    const char *claim; /* the driver's name for that attribute, or NULL */
    /* The metric is read on the spec's own program. `metric` may then also be a question about that
     * program, such as its bottleneck. */
    bool of_program;
} Counter;

/* One launch of a probe whose counters were read. */
typedef struct {
    const Quantity *quantity; /* the quantity that the probe was chosen for, or NULL */
    const Probe *probe;
    Point point;
    json_t *values; /* maps each metric to its number; NULL if the probe failed then */
} NcuWorkload;

/* One request for counters, as a "counters" event records it. */
typedef struct {
    json_t *event; /* owns the strings, `metrics` and each workload's `values` */
    Actor by;
    CounterTool tool;
    bool is_for_explanation;   /* only --explain wanted it */
    const char *cupti_problem; /* why ncu was asked in place of CUPTI, or NULL */
    int card, resume_count;    /* counted as in Observation */
    NcuProblem problem;
    const char *message; /* describes the problem; empty if there was none */
    json_t *metrics;     /* the names of the metrics that were asked for */
    NcuWorkload *workloads;
    size_t workload_count;
} NcuRun;

/* Reads the "counter" of a "map" event. The caller must free the counter, even after an error. */
bool counter_read(json_t *json, Counter *counter, Error *error);
void counter_free(Counter *counter);
void ncu_run_free(NcuRun *ncu_run);

#endif
