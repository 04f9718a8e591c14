// Rotary position embedding of halves: turns elements d and d + DIM / 2 of each head by an angle.
#include "common.cuh"

constexpr int LENGTH = 2048; // tokens in a sequence
constexpr int TOKENS = 12 * LENGTH;
constexpr int HEADS = 32;
constexpr int DIM = 128;
constexpr int PAIRS = DIM / 2;
constexpr int THREADS = 256;

__device__ __forceinline__ void turn(const half *in, half *out, int first, int second, float cosine,
                                     float sine) {
    const float x = __half2float(in[first]), y = __half2float(in[second]);
    out[first] = __float2half(x * cosine - y * sine);
    out[second] = __float2half(y * cosine + x * sine);
}

// One thread per pair, with the formula as the paper gives it.
__global__ void rope_1_formula(const half *in, int length, int heads, int dim, half *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int head = i / (dim / 2), pair = i % (dim / 2), position = head / heads % length;
    const auto angle = position * pow(10000.0, -2.0 * pair / dim);
    turn(in, out, head * dim + pair, head * dim + pair + dim / 2, cos(angle), sin(angle));
}

// The same in single precision.
__global__ void rope_2_float(const half *in, int length, int heads, int dim, half *out) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int head = i / (dim / 2), pair = i % (dim / 2), position = head / heads % length;
    const float angle = position * powf(10000.0f, -2.0f * pair / dim);
    turn(in, out, head * dim + pair, head * dim + pair + dim / 2, cosf(angle), sinf(angle));
}

// Looks the cosine and the sine up in tables, with the sizes known to the compiler.
__global__ void rope_3_tables(const half *in, const half *cosines, const half *sines, half *out) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned head = i / PAIRS, pair = i % PAIRS;
    const unsigned entry = head / HEADS % LENGTH * PAIRS + pair;
    turn(in, out, head * DIM + pair, head * DIM + pair + PAIRS, __half2float(cosines[entry]),
         __half2float(sines[entry]));
}

__device__ __forceinline__ void unpack(uint4 packed, float (&values)[8]) {
    const half *halves = (const half *)&packed;
#pragma unroll
    for (int j = 0; j < 8; j++)
        values[j] = __half2float(halves[j]);
}

// Each thread turns eight pairs, with 16-byte loads and stores.
__global__ void rope_4_vectors(const uint4 *__restrict__ in, const uint4 *__restrict__ cosines,
                               const uint4 *__restrict__ sines, uint4 *__restrict__ out) {
    constexpr unsigned GROUPS = PAIRS / 8;
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned head = i / GROUPS, group = i % GROUPS;
    const unsigned entry = head / HEADS % LENGTH * GROUPS + group;
    const unsigned first = head * 2 * GROUPS + group, second = first + GROUPS;
    float x[8], y[8], cosine[8], sine[8];
    unpack(in[first], x);
    unpack(in[second], y);
    unpack(cosines[entry], cosine);
    unpack(sines[entry], sine);
    uint4 new_x, new_y;
#pragma unroll
    for (int j = 0; j < 8; j++) {
        ((half *)&new_x)[j] = __float2half(x[j] * cosine[j] - y[j] * sine[j]);
        ((half *)&new_y)[j] = __float2half(y[j] * cosine[j] + x[j] * sine[j]);
    }
    out[first] = new_x;
    out[second] = new_y;
}

static double angle_of(int position, int pair) {
    return position * pow(10000.0, -2.0 * pair / DIM);
}

int main(int argc, char **argv) {
    const auto host_in = random_halves(size_t(TOKENS) * HEADS * DIM);
    std::vector<half> host_cosines(LENGTH * PAIRS), host_sines(LENGTH * PAIRS);
    for (int i = 0; i < LENGTH * PAIRS; i++) {
        host_cosines[i] = __float2half(float(cos(angle_of(i / PAIRS, i % PAIRS))));
        host_sines[i] = __float2half(float(sin(angle_of(i / PAIRS, i % PAIRS))));
    }
    DeviceArray<half> in(host_in), cosines(host_cosines), sines(host_sines), out(host_in.size());

    Ladder<half> ladder(argc, argv, out, {4e-3, 2e-3});
    ladder.expect_sample(20000, [&](size_t i) {
        const int d = i % DIM;
        const double angle = angle_of(i / DIM / HEADS % LENGTH, d % PAIRS);
        const double other =
            d < PAIRS ? -to_double(host_in[i + PAIRS]) : to_double(host_in[i - PAIRS]);
        return to_double(host_in[i]) * cos(angle) + other * sin(angle);
    });

    const int blocks = TOKENS * HEADS * PAIRS / THREADS;
    RUNG(ladder, rope_1_formula, blocks, THREADS, in.data, LENGTH, HEADS, DIM, out.data);
    RUNG(ladder, rope_2_float, blocks, THREADS, in.data, LENGTH, HEADS, DIM, out.data);
    RUNG(ladder, rope_3_tables, blocks, THREADS, in.data, cosines.data, sines.data, out.data);
    RUNG(ladder, rope_4_vectors, blocks / 8, THREADS, (const uint4 *)in.data,
         (const uint4 *)cosines.data, (const uint4 *)sines.data, (uint4 *)out.data);
    return ladder.exit_status();
}
