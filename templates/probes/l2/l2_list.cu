// Relies on no cache hint: a launch starts with an empty L1, and no line is visited twice in one.
#include "list.cuh"

extern "C" __global__ void warm(SondeJob job, Line *list) {
    for (u32 i = threadIdx.x; i < line_count(job); i += blockDim.x)
        touch<CachedLoad>(job, list + i);
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
