// A kernel that empties L2 of a probe's data. It reads a buffer of zeros that is several times as
// large as L2, 16 bytes a thread. It only reads, so it leaves no dirty lines whose write-back would
// slow the timed kernel.
#pragma once
#include "sonde.cuh"

extern "C" __global__ void evict(SondeJob job, const uint4 *zeros) {
    uint4 words = __ldcg(zeros + (u64)blockIdx.x * blockDim.x + threadIdx.x);
    // The condition is never true. It keeps the compiler from deleting the load.
    if (words.x | words.y | words.z | words.w)
        job.records[0].value = 1;
}
