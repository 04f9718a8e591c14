// Each hop is an atomic or with zero. Building the list has left it in L2.
#include "list.cuh"

HOP(AtomicOrZero, "atom.global.or.b64 %0, [%0], 0;");

extern "C" __global__ void warm(SondeJob job, Line *list) {
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < line_count(job); i += gridDim.x * blockDim.x)
        touch<AtomicOrZero>(job, list + i);
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<AtomicOrZero>(job, list); }
