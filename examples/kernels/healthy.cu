// These three kernels are each at a limit of the hardware: DRAM, FP32 FMAs and the tensor cores.
#include "common.cuh"

__global__ void healthy_memory(const float4 *__restrict__ in, float4 *__restrict__ out) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = twice(in[blockIdx.x * blockDim.x + threadIdx.x]);
}

__global__ void healthy_fma(float *data, int steps) { churn<8>(data, steps); }

__global__ void healthy_tensor(float4 *data, unsigned a, unsigned b, int steps) {
    float4 &kept = data[blockIdx.x * blockDim.x + threadIdx.x], tiles[4];
#pragma unroll
    for (int j = 0; j < 4; j++)
        tiles[j] = {kept.x + j, kept.y, kept.z, kept.w};
#pragma unroll 8
    for (int i = 0; i < steps; i++) {
#pragma unroll
        for (int j = 0; j < 4; j++)
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, "
                         "{%5}, {%0,%1,%2,%3};"
                         : "+f"(tiles[j].x), "+f"(tiles[j].y), "+f"(tiles[j].z), "+f"(tiles[j].w)
                         : "r"(a), "r"(b));
    }
    kept = {tiles[0].x, tiles[1].y, tiles[2].z, tiles[3].w};
}

void run_healthy() {
    Buffer<float4> in(1 << 24), out(1 << 24);
    healthy_memory<<<(1 << 24) / 256, 256>>>(in, out);
    healthy_fma<<<16384, 256>>>((float *)in.data, 512);
    healthy_tensor<<<8192, 256>>>(in, 0x2E662E66, 0xAE662E66, 512);
}
