// Finds the most shared memory that a block can have, as a static array of 1 KiB plus dynamic
// memory. sonde bisects to the size at which the driver refuses the launch. Three passes clear
// every byte, add 1 to it, and sum the bytes. That sum is the checksum. It equals the size only if
// all the memory is there and the two parts do not overlap.
//
// The independent method is shared_dynamic.cu, which uses only dynamic memory.
#include "sonde.cuh"

constexpr u32 STATIC_BYTES = 1024;
extern __shared__ volatile unsigned char rest[];

extern "C" __global__ void occupy(SondeJob job) {
    __shared__ volatile unsigned char fixed[STATIC_BYTES];
    u64 sum = threadIdx.x ? 0 : job.seed;
    for (int pass = 0; pass < 3; pass++) {
        for (u32 i = threadIdx.x; i < job.footprint; i += blockDim.x) {
            volatile unsigned char &byte = i < STATIC_BYTES ? fixed[i] : rest[i - STATIC_BYTES];
            if (pass < 2)
                byte = pass ? byte + 1 : 0;
            else
                sum += byte;
        }
        __syncthreads();
    }
    atomicAdd(&job.records[0].proof, sum);
}
