// Measures how fast the GPU starts blocks. Each of many blocks has one thread, which only marks its
// own word, and the whole launch is timed. The checksum is the number of marks.
//
// One method marks with a store, and the other with a reduction.
#include "sonde.cuh"

extern "C" __global__ void mark_by_store(SondeJob, u32 *marks) { marks[blockIdx.x] = 1; }

extern "C" __global__ void mark_by_reduction(SondeJob, u32 *marks) {
    asm volatile("red.global.add.u32 [%0], 1;" ::"l"(marks + blockIdx.x + threadIdx.x) : "memory");
}

extern "C" __global__ void count_marks(SondeJob job, const u32 *marks) {
    const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    sonde_tally(job, marks[i] + (i ? 0 : job.seed));
}
