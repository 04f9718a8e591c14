// Permutes a half tensor from [batch][token][head][dim] to [batch][head][token][dim]. The kernels
// learn the shape at run time, as a tensor library's do.
#include "common.cuh"

constexpr int BATCH = 12;
constexpr int TOKENS = 1500;
constexpr int HEADS = 40;
constexpr int DIM = 96;
constexpr int RANK = 4;
constexpr int THREADS = 256;

// For each axis of the output, its size and its stride in the input.
template <typename Size, typename Stride> struct Layout {
    Size sizes[RANK];
    Stride strides[RANK];
};

// Divides numbers below 2^31 with a multiplication and a shift (Granlund and Montgomery).
struct Divisor {
    uint32_t value, multiplier, shift = 0;

    Divisor(uint32_t divisor) : value(divisor) {
        while ((1ull << shift) < value)
            shift++;
        multiplier = uint32_t((((1ull << shift) - value) << 32) / value + 1);
    }

    __device__ uint32_t divide(uint32_t n) const { return (__umulhi(n, multiplier) + n) >> shift; }
};

// One thread per element, for any rank, with 64-bit sizes and strides in device memory.
__global__ void permute_1_any_rank(const half *in, half *out, const int64_t *sizes,
                                   const int64_t *strides, int rank, int64_t count) {
    const int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    int64_t rest = i, source = 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        source += rest % sizes[axis] * strides[axis];
        rest /= sizes[axis];
    }
    out[i] = in[source];
}

// Fixes the rank, and passes a 32-bit layout as an argument.
__global__ void permute_2_narrow(const half *in, half *out, Layout<int, int> layout, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    int rest = i, source = 0;
#pragma unroll
    for (int axis = RANK - 1; axis > 0; axis--) {
        source += rest % layout.sizes[axis] * layout.strides[axis];
        rest /= layout.sizes[axis];
    }
    out[i] = in[source + rest * layout.strides[0]];
}

using FastLayout = Layout<Divisor, uint32_t>;

__device__ __forceinline__ uint32_t source_of(uint32_t rest, const FastLayout &layout) {
    uint32_t source = 0;
#pragma unroll
    for (int axis = RANK - 1; axis > 0; axis--) {
        const uint32_t quotient = layout.sizes[axis].divide(rest);
        source += (rest - quotient * layout.sizes[axis].value) * layout.strides[axis];
        rest = quotient;
    }
    return source + rest * layout.strides[0];
}

// Replaces the divisions with multipliers that the host computes.
__global__ void permute_3_multipliers(const half *in, half *out, FastLayout layout, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = in[source_of(i, layout)];
}

// Moves 16 bytes per thread, since the innermost axis stays innermost.
__global__ void permute_4_vectors(const uint4 *in, uint4 *out, FastLayout layout, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        out[i] = in[source_of(i, layout)];
}

template <typename Size, typename Stride> static Layout<Size, Stride> make_layout(int dim) {
    return {{Size(BATCH), Size(HEADS), Size(TOKENS), Size(dim)},
            {Stride(TOKENS * HEADS * dim), Stride(dim), Stride(HEADS * dim), 1}};
}

int main(int argc, char **argv) {
    static_assert(DIM % 8 == 0, "a row is whole vectors");
    const int count = BATCH * TOKENS * HEADS * DIM;
    const auto wide = make_layout<int64_t, int64_t>(DIM);
    const auto narrow = make_layout<int, int>(DIM);
    const auto fast = make_layout<Divisor, uint32_t>(DIM);
    const auto by_vector = make_layout<Divisor, uint32_t>(DIM / 8);
    const auto host_in = random_reals<half>(count, -1, 1);
    DeviceArray<half> in(host_in), out(count);
    DeviceArray<int64_t> sizes(std::vector<int64_t>(wide.sizes, wide.sizes + RANK));
    DeviceArray<int64_t> strides(std::vector<int64_t>(wide.strides, wide.strides + RANK));

    Ladder<half> ladder(argc, argv, out, EXACT);
    ladder.expect_sample(1000000, [&](size_t i) {
        const size_t d = i % DIM, token = i / DIM % TOKENS;
        const size_t head = i / DIM / TOKENS % HEADS, batch = i / DIM / TOKENS / HEADS;
        return to_double(host_in[((batch * TOKENS + token) * HEADS + head) * DIM + d]);
    });

    const int blocks = ceil_div(count, THREADS);
    RUNG(ladder, permute_1_any_rank, blocks, THREADS, in.data, out.data, sizes.data, strides.data,
         RANK, count);
    RUNG(ladder, permute_2_narrow, blocks, THREADS, in.data, out.data, narrow, count);
    RUNG(ladder, permute_3_multipliers, blocks, THREADS, in.data, out.data, fast, count);
    RUNG(ladder, permute_4_vectors, ceil_div(count / 8, THREADS), THREADS, (const uint4 *)in.data,
         (uint4 *)out.data, by_vector, count / 8);
    return ladder.exit_status();
}
