// The grid is one cluster, whose first block reads the others' sums from their shared memory.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__device__ float warp_sum(float v)
{
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(0xffffffffu, v, d);
    return v;
}

// For a block of 256 threads. Every thread gets the sum.
__device__ float block_sum(float v)
{
    __shared__ float part[8];
    v = warp_sum(v);
    if (threadIdx.x % 32 == 0) part[threadIdx.x / 32] = v;
    __syncthreads();
    float total = 0.0f;
    for (int w = 0; w < 8; w++) total += part[w];
    __syncthreads();
    return total;
}

__global__ void sum_of_squares(const float *x, float *total, int n)
{
    __shared__ float mine;
    cg::cluster_group cluster = cg::this_cluster();
    float sum = 0.0f;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * x[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) mine = sum;
    cluster.sync();
    if (cluster.block_rank() == 0 && threadIdx.x == 0) {
        float all = 0.0f;
        for (unsigned b = 0; b < cluster.num_blocks(); b++) all += *cluster.map_shared_rank(&mine, b);
        *total = all;
    }
    cluster.sync(); // No block may end while its shared memory is being read.
}
