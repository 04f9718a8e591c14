// Measures the DRAM write bandwidth with the bulk copy engine (TMA) of sm_90 and later. Each block
// builds its tile in shared memory, and one thread has the engine write it out. The whole launch is
// timed, and check_stream then sums the buffer for the checksum.
//
// The independent method is write_vector.cu, which stores from registers.
#include "stream.cuh"

extern __shared__ __align__(128) uint4 tile[];

extern "C" __global__ void stream(SondeJob job, uint4 *data) {
    tile[threadIdx.x] = stream_vector(job, first_in_tile(1));
    // The fence makes this thread's store to shared memory visible to the copy engine.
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
