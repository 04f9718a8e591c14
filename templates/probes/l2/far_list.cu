// Each block laps a list in the order of its chase. If the list overflows the SM's own part of L2, each
// line has left that part before its turn.
#include "list.cuh"

extern "C" __global__ void warm(SondeJob job, Line *list) {
    u32 lines = line_count(job), stride = list_stride(lines), start = stretch_start(job, 0);
    for (int lap = 0; lap < 2; lap++) {
#pragma unroll 4
        for (u64 step = threadIdx.x; step < lines; step += blockDim.x)
            touch<LoadPastL1>(job, list + (start + step) * stride % lines);
        __syncthreads();
    }
}

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<LoadPastL1>(job, list); }
