/* A CUDA graph in which one kernel runs several times, each time after the last has ended. */
#ifndef SONDE_KERNEL_GRAPH_H
#define SONDE_KERNEL_GRAPH_H

#include "runtime/gpu/driver.h"
#include "runtime/worker/job.h"

/* Replaces `*graph`, which may be NULL, with one that is ready to launch. It has a node for each of
 * the step's "times". */
CUresult kernel_graph_build(const Driver *driver, const Step *step, CUfunction function,
                            void **parameters, CUgraphExec *graph);
void kernel_graph_free(const Driver *driver, CUgraphExec *graph);

#endif
