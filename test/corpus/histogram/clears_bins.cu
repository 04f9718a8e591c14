// Clears the bins itself, and counts once the whole grid has seen that.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

__global__ void histogram(const unsigned char *x, unsigned *bins, int n)
{
    if (blockIdx.x == 0) bins[threadIdx.x] = 0;
    cg::this_grid().sync();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&bins[x[i]], 1u);
}
