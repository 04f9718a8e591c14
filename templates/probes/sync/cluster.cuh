// The barrier of a cluster of two blocks, and the way from one block's shared memory to the other's.
#pragma once
#include "steps.cuh"

__device__ inline void sync_cluster() {
    asm volatile("barrier.cluster.arrive.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
}

// Returns the address that the same variable has in the other block.
__device__ inline u32 in_other_block(const void *own) {
    u32 other;
    asm volatile("mapa.shared::cluster.u32 %0, %1, %2;"
                 : "=r"(other)
                 : "r"(sonde_shared_address(own)), "r"(blockIdx.x ^ 1));
    return other;
}
