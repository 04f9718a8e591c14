/* The worker's own view of the SMs. A small kernel of the worker's runs just before and just after
 * a timed step, and writes each SM's cycle counter into a slot for that SM's id. That shows how
 * many cycles the step took and which SMs exist, without trusting anything that the step's kernel
 * wrote.
 */
#ifndef SONDE_STAMPS_H
#define SONDE_STAMPS_H

#include "runtime/gpu/device.h"
#include "runtime/worker/job.h"

typedef enum { STAMP_BEFORE, STAMP_AFTER } StampMoment;

/* Loads the kernel and allocates its slots if that has not been done, and queues their clearing. */
CUresult stamps_prepare(Device *device);
/* Queues a short wait, to come before the first stamp. */
CUresult stamps_enqueue_delay(const Device *device);
CUresult stamps_enqueue(const Device *device, StampMoment moment, WorkerCheck check);
/* Fills in the run's worker_cycles, and for WORKER_CHECK_SMS its counts of SMs. The stream must be
 * idle, and the run must hold its records. */
CUresult stamps_collect(const Device *device, WorkerCheck check, Run *run);

#endif
