// A stream through a buffer of zeros replaces all that L2 holds with clean lines.
#pragma once
#include "sonde.cuh"

extern "C" __global__ void evict(SondeJob job, const uint4 *zeros) {
    uint4 words = __ldcg(zeros + (u64)blockIdx.x * blockDim.x + threadIdx.x);
    if (words.x | words.y | words.z | words.w)
        job.records[0].value = 1;
}
