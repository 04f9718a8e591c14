// A block takes each row, and sums it as a tree. That is more accurate than the reference's serial sum.
template <bool IS_MAXIMUM> __device__ float reduce(float value) {
    __shared__ float parts[256];
    __syncthreads();
    parts[threadIdx.x] = value;
    for (int half = 128; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) {
            float own = parts[threadIdx.x], other = parts[threadIdx.x + half];
            parts[threadIdx.x] = IS_MAXIMUM ? fmaxf(own, other) : own + other;
        }
    }
    __syncthreads();
    return parts[0];
}

__global__ void softmax(const float *x, float *y, int rows, int columns) {
    const float *in = x + blockIdx.x * columns;
    float largest = in[0], sum = 0;
    for (int i = threadIdx.x; i < columns; i += 256)
        largest = fmaxf(largest, in[i]);
    largest = reduce<true>(largest);
    for (int i = threadIdx.x; i < columns; i += 256)
        sum += expf(in[i] - largest);
    sum = reduce<false>(sum);
    for (int i = threadIdx.x; i < columns; i += 256)
        y[blockIdx.x * columns + i] = expf(in[i] - largest) / sum;
}
