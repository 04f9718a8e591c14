// One thread fetches each 32 by 32 tile through a tensor map, and the block waits on a memory barrier.
#include <cuda.h>

__global__ void transpose(const __grid_constant__ CUtensorMap map, float *y, int rows)
{
    __shared__ __align__(128) float tile[32][32];
    __shared__ __align__(8) unsigned long long arrived;
    int top = blockIdx.y * 32, left = blockIdx.x * 32;
    unsigned to = (unsigned)__cvta_generic_to_shared(tile), barrier = (unsigned)__cvta_generic_to_shared(&arrived);
    bool leader = threadIdx.x == 0 && threadIdx.y == 0;

    if (leader) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }
    __syncthreads();
    if (leader) {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 4096;" ::"r"(barrier) : "memory");
        // The coordinates go innermost first.
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3}], [%4];" ::"r"(to), "l"(&map), "r"(left), "r"(top), "r"(barrier)
                     : "memory");
    }
    unsigned ready = 0;
    while (!ready)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(ready)
                     : "r"(barrier)
                     : "memory");

    for (int r = threadIdx.y; r < 32; r += 8) y[(left + r) * rows + top + threadIdx.x] = tile[threadIdx.x][r];
}
