// The header that every probe includes. It defines the job that each kernel receives as its first
// argument, the records through which a kernel reports to the host, a timer, and helpers for
// checksums. docs/manifests.md is the reference.
//
// The layouts of SondeRecord and SondeJob must match Record and Workload in runtime/worker/job.h.
#pragma once

typedef unsigned int u32;
typedef unsigned long long u64;

// One row of a kernel's output. The worker zeroes all records before each repeat, and treats a
// record that is still all zero afterwards as not written.
struct SondeRecord {
    u64 sm, cycles, begin_ns, end_ns;
    u64 value; // a count that the kernel observed; the reducer "maximum" reads it
    u64 proof; // the checksum, which the host compares with the manifest's "proof" formula
};

// The first argument of every kernel. footprint, operations, ways and kind are the workload that
// the manifest declares, so a kernel that takes its sizes from here does the work that was
// declared.
struct SondeJob {
    SondeRecord *records;
    u64 record_count, footprint, operations, ways;
    u64 seed;  // from 1 to 9999; the same for all repeats with one set of parameters
    u64 round; // the number of this repeat, counted from 0
    char kind[32];
};

// The GPU's nanosecond timer. All SMs share it, but on many GPUs it ticks only once a microsecond.
__device__ inline u64 sonde_ns() {
    u64 now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
    return now;
}

// The cycle counter of this thread's SM. It keeps counting while another process has the GPU.
__device__ inline u64 sonde_cycles() {
    u64 now;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
    return now;
}

// The id of this thread's SM. The ids of a GPU's SMs need not be consecutive.
__device__ inline u32 sonde_sm() {
    u32 id;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
    return id;
}

// Times a region of a kernel in both cycles and nanoseconds. The cycle counter is read last in
// start() and first in stop(), so the time that it takes to read the slower nanosecond timer is not
// counted.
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
    // Writes the SM id and the times to one record. Only one thread should call it for each index.
    // An index past the last record is ignored.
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

// A texture object over a buffer of 32-bit words. A manifest passes one with the argument
// {"texture": BUFFER}, or with {"texture_2d": BUFFER} for rows of 1024 words.
typedef u64 SondeTexture;

// Fetches one word through a one-dimensional texture.
__device__ inline u32 sonde_fetch(SondeTexture texture, u32 index) {
    u32 word;
    asm volatile("{ .reg .b32 g, b, a; tex.1d.v4.u32.s32 {%0, g, b, a}, [%1, {%2}]; }"
                 : "=r"(word)
                 : "l"(texture), "r"(index));
    return word;
}

// Returns the sum of `part` over the warp, in every lane. All 32 lanes must call it.
__device__ inline u32 sonde_warp_sum(u32 part) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(~0u, part);
#else
    for (int distance = 16; distance; distance /= 2)
        part += __shfl_xor_sync(~0u, part, distance);
    return part;
#endif
}

// Sums `part` over the block, modulo 2^32, and adds the sum to the checksum of one record. Every
// thread must call it, and the block must consist of whole warps. It uses only one atomic for each
// block, so that it does not slow a bandwidth test.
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

// Converts a pointer into shared memory to the 32-bit address that PTX's shared instructions take.
__device__ inline u32 sonde_shared_address(const void *pointer) {
    return (u32)__cvta_generic_to_shared(pointer);
}
