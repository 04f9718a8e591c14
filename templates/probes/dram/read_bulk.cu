// Measures the bandwidth of asynchronous copies from DRAM with the bulk copy engine (TMA) of sm_90
// and later. One thread requests the block's whole tile. All threads wait on an mbarrier until its
// bytes have arrived in shared memory, and then sum them for the checksum. The whole launch is
// timed.
//
// The independent method is read_async.cu, where every thread issues its own 16-byte copies.
#include "stream.cuh"

constexpr int DEPTH = {{depth}};
extern __shared__ __align__(128) uint4 tile[];

extern "C" __global__ void stream(SondeJob job, const uint4 *data) {
    __shared__ u64 arrivals;
    u32 barrier = sonde_shared_address(&arrivals), has_landed = 0, sum = 0;
    if (threadIdx.x == 0)
        asm volatile(
            "mbarrier.init.shared::cta.b64 [%0], 1;\n"
            "fence.proxy.async.shared::cta;\n"
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %3;\n"
            "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%1], [%2], %3, [%0];"
            :
            : "r"(barrier), "r"(sonde_shared_address(tile)), "l"(data + first_in_tile(DEPTH)),
              "r"(blockDim.x * DEPTH * 16)
            : "memory");
    __syncthreads();
    while (!has_landed)
        asm volatile(
            "{.reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0; selp.u32 %0, 1, 0, done;}"
            : "=r"(has_landed)
            : "r"(barrier)
            : "memory");
#pragma unroll
    for (int i = 0; i < DEPTH; i++)
        sum += sum_of(tile[i * blockDim.x + threadIdx.x]);
    sonde_tally(job, sum);
}
