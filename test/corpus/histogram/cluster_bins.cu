// The two blocks of a cluster each hold half of the bins in shared memory.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void histogram(const unsigned char *x, unsigned *bins, int n)
{
    __shared__ unsigned local[128];
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x < 128) local[threadIdx.x] = 0;
    cluster.sync();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(cluster.map_shared_rank(&local[x[i] % 128], x[i] / 128), 1u);
    cluster.sync();
    if (threadIdx.x < 128) atomicAdd(&bins[cluster.block_rank() * 128 + threadIdx.x], local[threadIdx.x]);
}
