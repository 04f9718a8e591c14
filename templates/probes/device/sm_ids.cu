// Blocks linger so that the scheduler must use every SM that it may, and each signs in with its id.
#include "sonde.cuh"

extern "C" __global__ void sign_in(SondeJob job, u32 linger_ns) {
    if (threadIdx.x == 0) {
        SondeRecord &record = job.records[sonde_sm() % job.record_count];
        record.sm = sonde_sm();
        u32 ids; // how many the chip has, whatever the driver says
        asm("mov.u32 %0, %%nsmid;" : "=r"(ids));
        record.value = ids;
        atomicAdd(&record.proof, job.seed);
        for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;) {
        }
    }
    __syncthreads();
}
