// Shared parts of the probes for the number and the width of shared memory's banks. They load
// single bytes from an array of zeros, at an address that the probe chooses for each lane. Lanes
// that read different words of one bank are served in turn, so the time shows which addresses share
// a bank.
#pragma once
#include "chain.cuh"

// A multiple of any plausible number of banks times their width. Two addresses that lie this many
// bytes apart are therefore in the same bank, but not in the same word.
constexpr u32 FAR = 1024;
extern __shared__ u32 zeros[];

// Zeroes the first job.footprint bytes of the array, and returns its shared address.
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
