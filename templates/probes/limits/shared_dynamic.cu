// Finds the most shared memory that a block can have. sonde launches this kernel with more and more
// dynamic shared memory, and bisects to the size at which the driver refuses. The kernel writes
// every byte, and reads them back in reverse order. The checksum is the number of bytes that were
// right, which shows that a launch really had the memory.
//
// The independent method is shared_mixed.cu, which declares part of its memory statically.
#include "sonde.cuh"

extern __shared__ volatile unsigned char bytes[];

extern "C" __global__ void occupy(SondeJob job) {
    u32 size = job.footprint, right = 0;
    for (u32 i = threadIdx.x; i < size; i += blockDim.x)
        bytes[i] = (i + job.seed) % 251;
    __syncthreads();
    for (u32 i = threadIdx.x; i < size; i += blockDim.x)
        right += bytes[size - 1 - i] == (size - 1 - i + job.seed) % 251;
    atomicAdd(&job.records[0].proof, right + (threadIdx.x ? 0 : job.seed));
}
