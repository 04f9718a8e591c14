/* Launches the worker's own kernels that surround a user's: templates/harness/harness.cu. */
#ifndef SONDE_HARNESS_H
#define SONDE_HARNESS_H

#include "runtime/gpu/device.h"
#include "runtime/worker/benchmark_result.h"
#include "templates/harness/buffer_task.h"

/* A zeroed Harness is not loaded yet. */
typedef struct {
    Device *device;
    CUmodule module;
    CUfunction buffer_task, evict, dirty_and_wait, watch, multiply_add;
    unsigned shared_bytes; /* the most that one block can take */
    CUdeviceptr evicted;   /* the memory that empties the caches; 0 if the GPU has no room for it */
    unsigned ticket;       /* counts the times that the GPU was told to wait */
} Harness;

/* Does nothing if the harness is loaded. */
CUresult harness_load(Harness *harness, Device *device, const Code *code);
void harness_free(Harness *harness);

CUresult harness_enqueue_task(const Harness *harness, BufferTask task);
/* Queues the steps that sort the task's buffer. */
CUresult harness_enqueue_sort(const Harness *harness, BufferTask task);

/* Allocates the memory that empties the caches, if there is room. Call it once the buffers exist.
 */
CUresult harness_prepare_eviction(Harness *harness);
/* Empties the caches if that was prepared, and dirties shared memory. The GPU then waits for
 * harness_let_run, so that whatever is queued in between runs back to back. */
CUresult harness_hold(Harness *harness);
void harness_let_run(const Harness *harness);

/* Looks for throttling and for other processes, and adds what it finds to the conditions. */
CUresult harness_watch(const Harness *harness, TimingConditions *conditions);
/* Measures the rates of reading DRAM and of FP32 arithmetic. It takes a few milliseconds. */
CUresult harness_measure_roofs(Harness *harness, TimingConditions *conditions);

#endif
