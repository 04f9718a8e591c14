// Keeps the compiler from merging the matrix products of mma.cuh. It is a header of its own, so that
// the probes still compile with a user's copy of mma.cuh that lacks it.
#pragma once
#include "sonde.cuh"

// From sm_90 to below sm_120 there is no FP8 mma.sync. The compiler emulates it with FP16 products,
// and computes equal products only once. Adding a zero that it cannot see makes a fragment of A
// look new, so that every product is computed.
template <int TYPE> __device__ inline void renew_fragment(u32 *a, u32 zero) {
#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200
#pragma unroll
    for (int i = 0; i < 4 && TYPE == 4; i++)
        a[i] += zero;
#endif
}
