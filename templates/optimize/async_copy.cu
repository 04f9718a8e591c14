// A block of 256 threads reverses each tile of 1024 floats. While it works on one tile, cp.async
// copies the next into shared memory, with no registers in between.
__device__ void copy_16_bytes(void *shared, const void *global) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :: "r"((unsigned)__cvta_generic_to_shared(shared)), "l"(global) : "memory");
}

__global__ void async_copy(const float4 *__restrict__ x, float4 *__restrict__ y, int tiles) {
    __shared__ float4 stage[2][256];
    if (blockIdx.x < tiles)
        copy_16_bytes(&stage[0][threadIdx.x], &x[blockIdx.x * 256 + threadIdx.x]);
    for (int tile = blockIdx.x, now = 0; tile < tiles; tile += gridDim.x, now ^= 1) {
        asm volatile("cp.async.wait_all;" ::: "memory");
        __syncthreads(); // this tile has arrived, and no thread still reads the other stage
        if (tile + gridDim.x < tiles)
            copy_16_bytes(&stage[now ^ 1][threadIdx.x], &x[(tile + gridDim.x) * 256 + threadIdx.x]);
        float4 v = stage[now][255 - threadIdx.x];
        y[tile * 256 + threadIdx.x] = make_float4(v.w, v.z, v.y, v.x);
    }
}
