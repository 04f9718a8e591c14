// Transposes a matrix. One thread has the tensor memory accelerator fetch a tile of 32 x 32, and a
// barrier in shared memory counts its bytes as they arrive. Parts outside the matrix read as zeros.
#include <cuda.h>

__global__ void tma(const __grid_constant__ CUtensorMap x, float *y, int rows) {
    __shared__ alignas(128) float tile[32][32];
    __shared__ unsigned long long arrival;
    const unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrival);
    const int column = 32 * blockIdx.x, row = 32 * blockIdx.y;
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1;" :: "r"(barrier) : "memory");
        asm volatile("fence.proxy.async;" ::: "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 4096;" :: "r"(barrier) : "memory");
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                     "[%0], [%1, {%2, %3}], [%4];" // the innermost coordinate comes first
                     :: "r"((unsigned)__cvta_generic_to_shared(tile)), "l"(&x), "r"(column), "r"(row),
                        "r"(barrier) : "memory");
    }
    __syncthreads();
    for (unsigned done = 0; !done;) // the last operand is the phase, which flips with each use
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done) : "r"(barrier) : "memory");
    // Reading a column conflicts in the banks. A swizzled map avoids that.
    for (int i = threadIdx.x; i < 1024; i += blockDim.x)
        y[(column + i / 32) * rows + row + i % 32] = tile[i % 32][i / 32];
}
