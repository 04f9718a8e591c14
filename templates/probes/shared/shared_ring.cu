// A whole warp chases shared addresses down the columns of a tile. A column is a bank, and
// job.ways lanes share each one, at different rows.
#include "line.cuh"

extern __shared__ u32 tile[];

extern "C" __global__ void chase(SondeJob job) {
    u32 rows = line_count(job), lane = threadIdx.x, ways = job.ways;
    u32 base = sonde_shared_address(tile);
    for (u32 row = 0; row < rows; row++)
        tile[row * 32 + lane] = base + 4 * ((row + 1) % rows * 32 + lane);
    __syncwarp();

    u32 start = base + 4 * ((stretch_start(job, blockIdx.x) + lane % ways) % rows * 32 + lane / ways);
    u32 at;
    SondeTimer timer;
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) { // the first warms the instruction cache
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
