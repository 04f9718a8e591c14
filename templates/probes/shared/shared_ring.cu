// Measures the latency of shared memory, and the cost of a bank conflict. One warp on every SM
// makes a pointer chase down the columns of a tile that is 32 words wide, so each column is one
// bank. job.ways lanes share a column, each on a different row. With one lane a column there is no
// conflict, and with 32 there is the worst. The cycles are divided by the hops, and the checksum is
// the row on which the first lane ends.
//
// The independent method is shared_list.cu for the latency, and bank_ladder.cu for the conflict.
#include "line.cuh"

extern __shared__ u32 tile[];

extern "C" __global__ void chase(SondeJob job) {
    u32 rows = line_count(job), lane = threadIdx.x, ways = job.ways;
    u32 base = sonde_shared_address(tile);
    for (u32 row = 0; row < rows; row++)
        tile[row * 32 + lane] = base + 4 * ((row + 1) % rows * 32 + lane);
    __syncwarp();

    u32 start =
        base + 4 * ((stretch_start(job, blockIdx.x) + lane % ways) % rows * 32 + lane / ways);
    u32 at;
    SondeTimer timer;
    // The first pass is short, and only warms the instruction cache.
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        at = start;
        u32 hops = pass ? (u32)job.operations : 64;
        timer.start();
#pragma unroll 1
        for (u32 done = 0; done < hops; done += 64) {
#pragma unroll
            for (int i = 0; i < 64; i++)
                asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at)::"memory");
        }
        timer.stop();
    }
    if (lane == 0) {
        timer.report(job, blockIdx.x);
        job.records[blockIdx.x].proof = (at - base) / 128;
    }
}
