// It needs so few registers that only the count of threads can be refused.
#include "sonde.cuh"

extern "C" __global__ void sign_in(SondeJob job) { atomicAdd(&job.records[0].proof, job.seed); }
