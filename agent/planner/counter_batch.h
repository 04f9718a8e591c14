/* A batch of probes and metrics whose hardware counters are read together. Starting a tool costs
 * more than using it, so a batch goes to the worker in as few requests as it can. */
#ifndef SONDE_COUNTER_BATCH_H
#define SONDE_COUNTER_BATCH_H

#include "agent/loop/loop.h"

typedef struct {
    Actor by;
    /* Only --explain wants the batch, so the user is not warned if it cannot be read. */
    bool is_for_explanation;
    bool falls_back; /* it goes to ncu because CUPTI could not give its metrics */
    json_t *metrics;
    json_t *jobs;      /* these go to the worker */
    json_t *workloads; /* each describes one of the jobs for the transcript */
} Batch;

/* The new batch already asks for the kernel's duration. */
Batch batch_new(Actor by, bool is_for_explanation);
void batch_free(Batch *batch);
void batch_add_metrics(Batch *batch, json_t *metrics);
/* Adds the device attributes, which only ncu reports. */
void batch_add_attributes(Batch *batch);
/* Returns whether the probe can be counted with these parameters. `quantity` may be NULL. */
bool batch_add_workload(Batch *batch, const Ledger *ledger, const Quantity *quantity,
                        const Probe *probe, const Values *chosen);

/* Reads the batch with the tool, and records a "counters" event for each request. ncu's failures
 * are recorded too, but CUPTI's are not, since ncu is tried next. Returns the last run that was
 * recorded, or NULL if there is none. */
const NcuRun *batch_run(Loop *loop, const Batch *batch, CounterTool tool);

#endif
