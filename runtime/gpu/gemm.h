/* Matrix products by cuBLAS, which is opened when a step first asks for one. */
#ifndef SONDE_GEMM_H
#define SONDE_GEMM_H

#include "runtime/gpu/driver.h"
#include "runtime/worker/benchmark_job.h"

typedef struct Gemm Gemm;

/* Uses the current context. Returns NULL with the error set. */
Gemm *gemm_open(Error *error);
/* Queues a step that has the arguments of templates/harness/gemm.cuh. `addresses` are those of its
 * three buffers. It fails if they are too small for its sizes. */
bool gemm_enqueue(Gemm *gemm, const BenchmarkJob *job, const KernelStep *step,
                  const CUdeviceptr addresses[3], Error *error);
void gemm_close(Gemm *gemm);

#endif
