// Measures the warp size with a ballot. Every thread votes yes, and counts the votes that it sees.
// The largest count is the warp size. Nothing is timed, and the checksum is the seed once for each
// thread.
//
// The independent method is warp_lanes.cu, which reads lane ids.
#include "sonde.cuh"

extern "C" __global__ void look(SondeJob job) {
    atomicMax(&job.records[0].value, (u64)__popc(__ballot_sync(__activemask(), job.seed != 0)));
    atomicAdd(&job.records[0].proof, job.seed);
}
