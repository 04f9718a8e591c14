// Every thread votes yes, and counts the votes that it can see.
#include "sonde.cuh"

extern "C" __global__ void look(SondeJob job) {
    atomicMax(&job.records[0].value, (u64)__popc(__ballot_sync(__activemask(), job.seed != 0)));
    atomicAdd(&job.records[0].proof, job.seed);
}
