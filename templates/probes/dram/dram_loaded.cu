// Measures the DRAM latency while the memory system is busy. One thread of the first block makes a
// pointer chase as in dram_ring.cu. All other blocks, one for each remaining SM, read another large
// buffer as fast as they can until the chase ends. The chase's cycles are divided by its hops, and
// the checksum is the position at which it ends.
//
// The result depends on the background traffic, so this quantity has no second method.
#include "ring.cuh"

// The chase waits HEAD_START_NS for the traffic to build up. The readers stop after LONGEST_NS even
// if the chase has not ended, so that the kernel cannot hang.
constexpr u64 HEAD_START_NS = 30000, LONGEST_NS = 100000000;

// Reads around the buffer, with two 16-byte loads in flight in each thread, until the chasing
// thread sets the `value` of record 0.
__device__ inline void stream_until_told(const SondeJob &job, uint4 *data, u32 vectors) {
    u32 threads = (gridDim.x - 1) * blockDim.x, at = (blockIdx.x - 1) * blockDim.x + threadIdx.x,
        any = 0;
    volatile u64 *is_done = &job.records[0].value;
    for (u64 began = sonde_ns(); !*is_done && sonde_ns() - began < LONGEST_NS;) {
#pragma unroll 1
        for (int turn = 0; turn < 64; turn++) {
            uint4 first = __ldcg(data + at % vectors),
                  second = __ldcg(data + (at + threads) % vectors);
            any |=
                first.x | first.y | first.z | first.w | second.x | second.y | second.z | second.w;
            at = (at + 2 * threads) % vectors;
        }
    }
    // The buffer holds only zeros, so this store never happens. It keeps the compiler from deleting
    // the loads.
    if (any)
        job.records[0].proof = ~0ull;
}

extern "C" __global__ void __launch_bounds__(1024)
    chase(SondeJob job, Line *ring, uint4 *zeros, u32 vectors) {
    if (blockIdx.x) {
        stream_until_told(job, zeros, vectors);
    } else if (threadIdx.x == 0) {
        for (u64 began = sonde_ns(); sonde_ns() - began < HEAD_START_NS;) {
        }
        time_stretch<LoadPastL1>(job, ring);
        atomicExch(&job.records[0].value, 1);
    }
}
