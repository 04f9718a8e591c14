// Asks for its shared memory in two ways, a static array and a dynamic rest, and shows that the
// parts do not overlap: every byte is cleared, then added to once.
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
