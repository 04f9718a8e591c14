// Byte loads from shared zeros, at an address that each probe chooses for each lane.
#pragma once
#include "chain.cuh"

// A multiple of any row of banks, so that lanes this far apart are in one bank, but not in one word.
constexpr u32 FAR = 1024;
extern __shared__ u32 zeros[];

__device__ inline u32 clear_zeros(const SondeJob &job) {
    for (u32 i = threadIdx.x; i < job.footprint / 4; i += blockDim.x)
        zeros[i] = 0;
    __syncthreads();
    return sonde_shared_address(zeros);
}

__device__ inline u32 load_byte(u32 address) {
    asm volatile("ld.volatile.shared.u8 %0, [%0];" : "+r"(address)::"memory");
    return address;
}
