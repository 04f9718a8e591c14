// Measures the bandwidth of shared memory with ordinary loads of 16 bytes a lane. shared_stream.cuh
// has the timed loop and the checksum.
//
// The independent method is shared_matrix.cu, which uses the tensor cores' load instruction.
#include "shared_stream.cuh"

struct VectorLoad {
    static __device__ uint4 from(u32 address) {
        uint4 words;
        asm volatile("ld.volatile.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "r"(address));
        return words;
    }
};

extern "C" __global__ void stream(SondeJob job, u32 zero) { read_tile<VectorLoad>(job, zero); }
