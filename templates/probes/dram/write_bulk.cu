// Each block lays its tile out in shared memory, and the bulk copy engine writes it.
#include "stream.cuh"

extern __shared__ __align__(128) uint4 tile[];

extern "C" __global__ void stream(SondeJob job, uint4 *data) {
    tile[threadIdx.x] = stream_vector(job, first_in_tile(1));
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
                     "cp.async.bulk.commit_group;\n"
                     "cp.async.bulk.wait_group.read 0;"
                     :
                     : "l"(data + first_in_tile(1)), "r"(sonde_shared_address(tile)),
                       "r"(blockDim.x * 16)
                     : "memory");
}
