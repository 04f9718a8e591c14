// Measures the far latency of a partitioned L2, and the number of partitions. Each block of `warm`
// loads all lines of a strided list (see list.cuh) twice, in the order of the chase. `chase` then
// times a pointer chase with ordinary loads, which miss L1 since no line is visited twice. If the list overflows the SM's own partition,
// each line has left that partition before the chase reaches it. The checksum is the position at
// which the chase ends.
//
// far_list runs on one SM, and split_many_sms on up to 16. The independent method for both is
// curve_loads.cu, which uses a pseudo-random ring and loads that bypass L1.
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

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
