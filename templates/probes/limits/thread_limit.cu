// Finds the most threads that a block can have. sonde launches this kernel with larger and larger
// blocks, and bisects to the size at which the driver refuses. The kernel needs so few registers
// that the number of threads is the only possible reason for a refusal. The checksum is the seed
// once for each thread, which shows that all of them ran.
//
// A limit needs no second method.
#include "sonde.cuh"

extern "C" __global__ void sign_in(SondeJob job) { atomicAdd(&job.records[0].proof, job.seed); }
