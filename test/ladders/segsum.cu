// Sums segments of an array of halves; their lengths vary widely, and the longest come first.
#include "common.cuh"

constexpr int SEGMENTS = 98304;
constexpr int SHORTEST = 1024, LONGEST = 17408;
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / 32;

__device__ __forceinline__ void sum_segment(const half *values, const int *starts, int segment,
                                            float *sums) {
    const int lane = threadIdx.x % 32, end = starts[segment + 1];
    float sum = 0;
    for (int i = starts[segment] + lane; i < end; i += 32)
        sum += __half2float(values[i]);
    sum = warp_sum(sum);
    if (lane == 0)
        sums[segment] = sum;
}

// As many blocks as the SMs hold, each with an equal run of segments for its warps to sum.
__global__ void segsum_1_equal_runs(const half *values, const int *starts, int count, float *sums) {
    const int run = (count + gridDim.x - 1) / gridDim.x;
    const int first = blockIdx.x * run, last = min(first + run, count);
    for (int segment = first + threadIdx.x / 32; segment < last; segment += WARPS)
        sum_segment(values, starts, segment, sums);
}

// One warp per segment, so that an SM takes new segments whenever it has room.
__global__ void segsum_2_warp_per_segment(const half *values, const int *starts, float *sums) {
    sum_segment(values, starts, blockIdx.x * WARPS + threadIdx.x / 32, sums);
}

__device__ __forceinline__ float sum_of_eight(uint4 packed) {
    const half *halves = (const half *)&packed;
    float sum = 0;
#pragma unroll
    for (int j = 0; j < 8; j++)
        sum += __half2float(halves[j]);
    return sum;
}

// Loads the aligned middle of a segment in batches of 16-byte pieces, and its ends singly.
__global__ void segsum_3_vectors(const half *__restrict__ values, const int *__restrict__ starts,
                                 float *__restrict__ sums) {
    static_assert(SHORTEST >= 8, "the two ends do not overlap");
    const int segment = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    const int start = starts[segment], end = starts[segment + 1];
    const int first = (start + 7) / 8, last = end / 8;
    const half zero = __float2half(0);
    const half head = start + lane < first * 8 ? values[start + lane] : zero;
    const half tail = last * 8 + lane < end ? values[last * 8 + lane] : zero;
    const uint4 *vectors = (const uint4 *)values;
    float sum = 0;
    for (int i = first + lane; i < last; i += 4 * 32) {
        uint4 packed[4];
#pragma unroll
        for (int b = 0; b < 4; b++)
            packed[b] = i + b * 32 < last ? vectors[i + b * 32] : make_uint4(0, 0, 0, 0);
#pragma unroll
        for (int b = 0; b < 4; b++)
            sum += sum_of_eight(packed[b]);
    }
    sum = warp_sum(sum + __half2float(head) + __half2float(tail));
    if (lane == 0)
        sums[segment] = sum;
}

int main(int argc, char **argv) {
    std::vector<int> lengths(SEGMENTS), host_starts = {0};
    for (int &length : lengths)
        length = SHORTEST + int((LONGEST - SHORTEST) * pow(double(random_between(0, 1)), 16.0));
    std::sort(lengths.rbegin(), lengths.rend());
    for (int length : lengths)
        host_starts.push_back(host_starts.back() + length);
    const auto host_values = random_halves(host_starts.back());
    DeviceArray<half> values(host_values);
    DeviceArray<int> starts(host_starts);
    DeviceArray<float> sums(SEGMENTS);

    Ladder<float> ladder(argc, argv, sums, {2e-3, 1e-4});
    ladder.expect_sample(4000, [&](size_t segment) {
        double sum = 0;
        for (int i = host_starts[segment]; i < host_starts[segment + 1]; i++)
            sum += to_double(host_values[i]);
        return sum;
    });

    const int resident = 8 * sm_count(), blocks = SEGMENTS / WARPS;
    RUNG(ladder, segsum_1_equal_runs, resident, THREADS, values.data, starts.data, SEGMENTS,
         sums.data);
    RUNG(ladder, segsum_2_warp_per_segment, blocks, THREADS, values.data, starts.data, sums.data);
    RUNG(ladder, segsum_3_vectors, blocks, THREADS, values.data, starts.data, sums.data);
    return ladder.exit_status();
}
