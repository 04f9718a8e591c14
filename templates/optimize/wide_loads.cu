// y = 2x. Each thread issues four independent 16-byte loads before it uses the first.
__global__ void wide_loads(const float *__restrict__ x, float *__restrict__ y, int n) {
    const int vectors = n / 4, first = blockIdx.x * 4 * blockDim.x + threadIdx.x;
    float4 v[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (first + i * (int)blockDim.x < vectors)
            v[i] = reinterpret_cast<const float4 *>(x)[first + i * blockDim.x];
#pragma unroll
    for (int i = 0; i < 4; i++)
        if (first + i * (int)blockDim.x < vectors)
            reinterpret_cast<float4 *>(y)[first + i * blockDim.x] =
                make_float4(2 * v[i].x, 2 * v[i].y, 2 * v[i].z, 2 * v[i].w);
    if (first < n % 4) // the elements after the last whole vector
        y[4 * vectors + first] = 2 * x[4 * vectors + first];
}
