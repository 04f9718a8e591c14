// What every probe gets: its job, timers, and the records through which it reports.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

// Zeroed before each repeat. A record left all zero counts as not written.
struct SondeRecord {
    u64 sm, cycles, begin_ns, end_ns;
    u64 value; // a count that the probe observed, if it observes one
    u64 proof; // checked by the host against the manifest's formula
};

// The first argument of every kernel. The sizes are the manifest's declared workload.
struct SondeJob {
    SondeRecord *records;
    u64 record_count, footprint, operations, ways;
    u64 seed;  // 1 to 9999, the same for all repeats of one point
    u64 round; // the repeat, from 0
    char kind[32];
};

__device__ inline u64 sonde_ns() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
}

__device__ inline u64 sonde_cycles() {
    u64 now;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
    return now;
}

__device__ inline u32 sonde_sm() {
    u32 id;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    return id;
}

// The cycle counter is read innermost, so the slower nanosecond timer stays out of the count.
struct SondeTimer {
    u64 begin_ns, end_ns, cycles;

    __device__ void start() {
        begin_ns = sonde_ns();
        cycles = sonde_cycles();
    }
    __device__ void stop() {
        cycles = sonde_cycles() - cycles;
        end_ns = sonde_ns();
    }
    // Call from one thread for each index. An index past the last record is ignored.
    __device__ void report(const SondeJob &job, u32 index) const {
        if (index >= job.record_count)
            return;
        SondeRecord &record = job.records[index];
        record.sm = sonde_sm();
        record.cycles = cycles;
        record.begin_ns = begin_ns;
        record.end_ns = end_ns;
    }
};

__device__ inline u32 sonde_warp_sum(u32 part) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, part);
#else
    for (int distance = 16; distance; distance /= 2)
        part += __shfl_xor_sync(~0u, part, distance);
    return part;
#endif
}

// Adds the block's sum of `part`, modulo 2^32, to the proofs. Every thread must call it, in a block
// of whole warps. One atomic a block keeps it from slowing a stream.
__device__ inline void sonde_tally(const SondeJob &job, u32 part) {
    __shared__ u32 warp_sums[32];
    part = sonde_warp_sum(part);
    if (threadIdx.x % 32 == 0)
        warp_sums[threadIdx.x / 32] = part;
    __syncthreads();
    if (threadIdx.x >= 32)
        return;
    part = sonde_warp_sum(threadIdx.x < blockDim.x / 32 ? warp_sums[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        atomicAdd(&job.records[blockIdx.x % (u32)job.record_count].proof, (u64)part);
}

__device__ inline u32 sonde_shared_address(const void *pointer) {
    return (u32)__cvta_generic_to_shared(pointer);
}
