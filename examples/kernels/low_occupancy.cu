// Scales a vector. The slow launch reserves shared memory that it never uses, so only a few blocks
// fit on an SM.
#include "common.cuh"

__device__ void scale_one(float4 *data) {
    float4 &mine = data[blockIdx.x * blockDim.x + threadIdx.x];
    mine = twice(mine);
}

__global__ void low_occupancy_slow(float4 *data) { scale_one(data); }
__global__ void low_occupancy_fixed(float4 *data) { scale_one(data); }

void run_low_occupancy() {
    Buffer<float4> data(1 << 24);
    low_occupancy_slow<<<(1 << 24) / 64, 64, 48 << 10>>>(data);
    low_occupancy_fixed<<<(1 << 24) / 256, 256>>>(data);
}
