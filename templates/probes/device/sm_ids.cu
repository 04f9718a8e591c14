// Counts the SMs that this process can use, by their ids. The grid has far more blocks than any GPU
// has SMs, and each block waits for a while, so the scheduler must use every SM that it may. Each
// block writes its SM's id to that SM's record, and the host counts the distinct ids. Nothing is
// timed. The checksum is the seed once for each block.
//
// The independent method is sm_residents.cu, which reads no SM id.
#include "sonde.cuh"

extern "C" __global__ void sign_in(SondeJob job, u32 linger_ns) {
    if (threadIdx.x == 0) {
        SondeRecord &record = job.records[sonde_sm() % job.record_count];
        record.sm = sonde_sm();
        // The hardware's own count of SM ids. sonde compares it with the usable SMs to detect a
        // mask.
        u32 ids;
        asm("mov.u32 %0, %%nsmid;" : "=r"(ids));
        record.value = ids;
        atomicAdd(&record.proof, job.seed);
        for (u64 began = sonde_ns(); sonde_ns() - began < linger_ns;) {
        }
    }
    __syncthreads();
}
