// Measures the tensor cores' rate with mma.sync, with A loaded from shared memory by ldmatrix. Each
// warp multiplies one fragment of A by eight of B, and the whole launch is timed. On Hopper a load
// takes the time of more than one product, so each loaded fragment is used for 64 products. The
// checksum is the sum of the results (see tensor.cuh).
//
// The other probe is mma_registers.cu, which loads nothing in its loop.
#include "mma.cuh"
#include "renew_fragment.cuh"

constexpr int TYPE = {{type}};

extern "C" __global__ void multiply(SondeJob job, u32 laps, u32 zero) {
    __shared__ uint4 chunks[16][32];
    Tensor<TYPE>::lay_out(job, false, (u32 *)chunks, sizeof chunks / 4);
    __syncthreads();
    u32 b[16];
#pragma unroll
    for (int i = 0; i < 16; i++)
        b[i] = Tensor<TYPE>::fragment(job, true, i);
    u32 a[4] = {};
    run_laps<TYPE>(job, laps, zero, [&](u32 *results, u32 turn) {
        if (turn % 2 == 0)
            asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                         : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                         : "r"(sonde_shared_address(&chunks[turn / 2][threadIdx.x % 32]))
                         : "memory");
#pragma unroll
        for (int i = 0; i < 32; i++) {
            if (i % 8 == 0)
                renew_fragment<TYPE>(a, zero);
            mma<TYPE>(results + i % 8 * 4, a, b + i % 8 * 2);
        }
    });
}
