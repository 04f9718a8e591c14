// The tensor cores' loader: a warp fetches four 8x8 matrices at once.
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
