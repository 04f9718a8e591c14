// Counts float samples from a bell-shaped distribution on [0, 1) into 256 equal bins.
#include "common.cuh"

constexpr int SAMPLES = 48 << 20;
constexpr int BINS = 256;
constexpr int THREADS = BINS; // a thread clears and flushes one bin

__host__ __device__ inline int bin_of(float sample) {
    return int(fminf(fmaxf(sample * BINS, 0.0f), BINS - 1.0f));
}

// One thread and one global atomic per sample.
__global__ void histogram_1_global(const float *samples, int count, unsigned *bins) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        atomicAdd(&bins[bin_of(samples[i])], 1u);
}

__device__ __forceinline__ void clear_bins(unsigned *block_bins) {
    block_bins[threadIdx.x] = 0;
    __syncthreads();
}

__device__ __forceinline__ void flush_bins(const unsigned *block_bins, unsigned *bins) {
    __syncthreads();
    if (block_bins[threadIdx.x] != 0)
        atomicAdd(&bins[threadIdx.x], block_bins[threadIdx.x]);
}

// Counts each block's samples in shared memory first.
__global__ void histogram_2_shared(const float *samples, int count, unsigned *bins) {
    __shared__ unsigned block_bins[BINS];
    clear_bins(block_bins);
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        atomicAdd(&block_bins[bin_of(samples[i])], 1u);
    flush_bins(block_bins, bins);
}

// A few blocks per SM stride over the samples, so that there are few flushes.
__global__ void histogram_3_grid_stride(const float *samples, int count, unsigned *bins) {
    __shared__ unsigned block_bins[BINS];
    clear_bins(block_bins);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        atomicAdd(&block_bins[bin_of(samples[i])], 1u);
    flush_bins(block_bins, bins);
}

// Loads four samples at a time, with as many blocks as the SMs hold.
__global__ void histogram_4_vectors(const float4 *samples, int count, unsigned *bins) {
    __shared__ unsigned block_bins[BINS];
    clear_bins(block_bins);
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        const float4 four = samples[i];
        atomicAdd(&block_bins[bin_of(four.x)], 1u);
        atomicAdd(&block_bins[bin_of(four.y)], 1u);
        atomicAdd(&block_bins[bin_of(four.z)], 1u);
        atomicAdd(&block_bins[bin_of(four.w)], 1u);
    }
    flush_bins(block_bins, bins);
}

int main(int argc, char **argv) {
    std::vector<float> host_samples(SAMPLES);
    for (float &sample : host_samples)
        for (int term = 0; term < 4; term++)
            sample += random_between(0, 0.25f);
    DeviceArray<float> samples(host_samples);
    DeviceArray<unsigned> bins(BINS);

    Ladder<unsigned> ladder(argc, argv, bins, EXACT);
    ladder.expect_all([&] {
        std::vector<unsigned> counts(BINS);
        for (float sample : host_samples)
            counts[bin_of(sample)]++;
        return counts;
    });

    const int blocks = ceil_div(SAMPLES, THREADS), sms = sm_count();
    ACCUMULATING_RUNG(ladder, histogram_1_global, blocks, THREADS, samples.data, SAMPLES,
                      bins.data);
    ACCUMULATING_RUNG(ladder, histogram_2_shared, blocks, THREADS, samples.data, SAMPLES,
                      bins.data);
    ACCUMULATING_RUNG(ladder, histogram_3_grid_stride, 4 * sms, THREADS, samples.data, SAMPLES,
                      bins.data);
    ACCUMULATING_RUNG(ladder, histogram_4_vectors, 8 * sms, THREADS, (const float4 *)samples.data,
                      SAMPLES / 4, bins.data);
    return ladder.exit_status();
}
