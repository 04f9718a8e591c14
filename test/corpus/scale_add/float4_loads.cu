// Four elements for each thread. The last thread takes the tail one element at a time.
__global__ void scale_add(const float *x, const float *y, float *z, float a, int n)
{
    int i = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 p = *reinterpret_cast<const float4 *>(x + i), q = *reinterpret_cast<const float4 *>(y + i);
        *reinterpret_cast<float4 *>(z + i) =
            make_float4(fmaf(a, p.x, q.x), fmaf(a, p.y, q.y), fmaf(a, p.z, q.z), fmaf(a, p.w, q.w));
    } else {
        for (; i < n; i++) z[i] = fmaf(a, x[i], y[i]);
    }
}
