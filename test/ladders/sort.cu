// Sorts each segment of 256 int keys in ascending order.
#include "common.cuh"

constexpr int SEGMENTS = 98304;
constexpr int LOG_KEYS = 8;
constexpr int KEYS = 1 << LOG_KEYS;

// One thread per segment: an insertion sort in a private array.
__global__ void sort_1_insertion(const int *in, int *out) {
    const int segment = (blockIdx.x * blockDim.x + threadIdx.x) * KEYS;
    int keys[KEYS];
    for (int i = 0; i < KEYS; i++) {
        const int key = in[segment + i];
        int j = i;
        for (; j > 0 && keys[j - 1] > key; j--)
            keys[j] = keys[j - 1];
        keys[j] = key;
    }
    for (int i = 0; i < KEYS; i++)
        out[segment + i] = keys[i];
}

// One block per segment and one thread per key: a bitonic network in shared memory.
__global__ void sort_2_bitonic(const int *in, int *out) {
    __shared__ int keys[KEYS];
    const unsigned t = threadIdx.x;
    keys[t] = in[blockIdx.x * KEYS + t];
    __syncthreads();
    for (unsigned run = 2; run <= blockDim.x; run *= 2) {
        for (unsigned stride = run / 2; stride > 0; stride /= 2) {
            const unsigned partner = t ^ stride;
            if (partner > t) {
                const int mine = keys[t], theirs = keys[partner];
                if ((t & run) == 0 ? mine > theirs : mine < theirs) {
                    keys[t] = theirs;
                    keys[partner] = mine;
                }
            }
            __syncthreads();
        }
    }
    out[blockIdx.x * KEYS + t] = keys[t];
}

// One thread per pair, so that none idles, in an unrolled network with no branches.
__global__ void sort_3_pairs(const int *in, int *out) {
    __shared__ int keys[KEYS];
    const int t = threadIdx.x, segment = blockIdx.x * KEYS;
    keys[t] = in[segment + t];
    keys[t + KEYS / 2] = in[segment + t + KEYS / 2];
    __syncthreads();
#pragma unroll
    for (int level = 1; level <= LOG_KEYS; level++) {
#pragma unroll
        for (int step = level - 1; step >= 0; step--) {
            const int stride = 1 << step, low = 2 * t - (t & (stride - 1));
            const bool ascending = (low & (1 << level)) == 0;
            const int a = keys[low], b = keys[low + stride];
            keys[low] = ascending ? min(a, b) : max(a, b);
            keys[low + stride] = ascending ? max(a, b) : min(a, b);
            __syncthreads();
        }
    }
    out[segment + t] = keys[t];
    out[segment + t + KEYS / 2] = keys[t + KEYS / 2];
}

// One warp per segment with eight keys in each lane's registers, exchanged by shuffles.
__global__ void sort_4_registers(const int4 *in, int4 *out) {
    constexpr int PER_LANE = 8;
    static_assert(KEYS == 32 * PER_LANE, "a warp holds one segment");
    const int thread = blockIdx.x * blockDim.x + threadIdx.x;
    const int first = threadIdx.x % 32 * PER_LANE;
    const int4 low = in[2 * thread], high = in[2 * thread + 1];
    int keys[PER_LANE] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int level = 1; level <= LOG_KEYS; level++) {
#pragma unroll
        for (int step = level - 1; step >= 0; step--) {
            const int stride = 1 << step;
#pragma unroll
            for (int i = 0; i < PER_LANE; i++) {
                const bool ascending = ((first | i) & (1 << level)) == 0;
                if (stride >= PER_LANE) {
                    const int theirs = __shfl_xor_sync(ALL_LANES, keys[i], stride / PER_LANE);
                    const bool keep_less = ((first & stride) == 0) == ascending;
                    keys[i] = keep_less ? min(keys[i], theirs) : max(keys[i], theirs);
                } else if ((i & stride) == 0) {
                    const int a = keys[i], b = keys[i | stride];
                    keys[i] = ascending ? min(a, b) : max(a, b);
                    keys[i | stride] = ascending ? max(a, b) : min(a, b);
                }
            }
        }
    }
    out[2 * thread] = make_int4(keys[0], keys[1], keys[2], keys[3]);
    out[2 * thread + 1] = make_int4(keys[4], keys[5], keys[6], keys[7]);
}

int main(int argc, char **argv) {
    const auto host_in = random_integers<int>(size_t(SEGMENTS) * KEYS, 0, 1 << 30);
    DeviceArray<int> in(host_in), out(host_in.size());

    Ladder<int> ladder(argc, argv, out, EXACT);
    ladder.expect_all([&] {
        std::vector<int> sorted = host_in;
        for (auto segment = sorted.begin(); segment != sorted.end(); segment += KEYS)
            std::sort(segment, segment + KEYS);
        return sorted;
    });

    RUNG(ladder, sort_1_insertion, SEGMENTS / 128, 128, in.data, out.data);
    RUNG(ladder, sort_2_bitonic, SEGMENTS, KEYS, in.data, out.data);
    RUNG(ladder, sort_3_pairs, SEGMENTS, KEYS / 2, in.data, out.data);
    RUNG(ladder, sort_4_registers, SEGMENTS / 4, 128, (const int4 *)in.data, (int4 *)out.data);
    return ladder.exit_status();
}
