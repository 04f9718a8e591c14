// Before each chase, a stream through another buffer replaces all that L2 holds with clean lines.
#include "list.cuh"

extern "C" __global__ void evict(SondeJob job, const uint4 *other) {
    uint4 words = __ldcg(other + (u64)blockIdx.x * blockDim.x + threadIdx.x);
    if (words.x | words.y | words.z | words.w)
        job.records[0].value = 1;
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
