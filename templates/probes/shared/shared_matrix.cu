// Measures the bandwidth of shared memory with ldmatrix, the instruction that loads operands for
// the tensor cores. Each one fetches four 8 x 8 matrices for a warp. shared_stream.cuh has the
// timed loop and the checksum.
//
// The independent method is shared_vector.cu, which uses ordinary loads.
#include "shared_stream.cuh"

struct MatrixLoad {
    static __device__ uint4 from(u32 address) {
        uint4 words;
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "r"(address));
        return words;
    }
};

extern "C" __global__ void stream(SondeJob job, u32 zero) { read_tile<MatrixLoad>(job, zero); }
