// Wrong for odd n: the last pair reaches two bytes past the end of each buffer.
#include <cuda_fp16.h>

__global__ void half_add(const __half *x, const __half *y, __half *z, int n)
{
    int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (i < n)
        *reinterpret_cast<__half2 *>(z + i) =
            __hadd2(*reinterpret_cast<const __half2 *>(x + i), *reinterpret_cast<const __half2 *>(y + i));
}
