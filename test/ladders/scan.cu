// The exclusive prefix sum of each row of an int matrix, one block per row.
#include "common.cuh"

constexpr int ROWS = 65536;
constexpr int COLS = 1024;

template <bool PADDED> __device__ __forceinline__ int slot(int i) {
    return PADDED ? i + i / 32 : i;
}

template <bool PADDED> __device__ __forceinline__ void tree_scan(const int *in, int *out) {
    __shared__ int tree[COLS + COLS / 32];
    const int t = threadIdx.x, row = blockIdx.x * COLS;
    tree[slot<PADDED>(t)] = in[row + t];
    tree[slot<PADDED>(t + COLS / 2)] = in[row + t + COLS / 2];

    int stride = 1;
    for (int active = COLS / 2; active > 0; active /= 2, stride *= 2) {
        __syncthreads();
        if (t < active)
            tree[slot<PADDED>(stride * (2 * t + 2) - 1)] +=
                tree[slot<PADDED>(stride * (2 * t + 1) - 1)];
    }
    if (t == 0)
        tree[slot<PADDED>(COLS - 1)] = 0;
    for (int active = 1; active < COLS; active *= 2) {
        stride /= 2;
        __syncthreads();
        if (t < active) {
            const int left = slot<PADDED>(stride * (2 * t + 1) - 1);
            const int right = slot<PADDED>(stride * (2 * t + 2) - 1);
            const int left_sum = tree[left], before = tree[right];
            tree[left] = before;
            tree[right] = before + left_sum;
        }
    }
    __syncthreads();
    out[row + t] = tree[slot<PADDED>(t)];
    out[row + t + COLS / 2] = tree[slot<PADDED>(t + COLS / 2)];
}

// Blelloch's up-sweep and down-sweep in shared memory, two elements per thread.
__global__ void scan_1_tree(const int *in, int *out) { tree_scan<false>(in, out); }

// Pads the tree with one word after every 32.
__global__ void scan_2_padded(const int *in, int *out) { tree_scan<true>(in, out); }

__device__ __forceinline__ int warp_inclusive_scan(int value) {
#pragma unroll
    for (unsigned offset = 1; offset < 32; offset *= 2) {
        const int below = __shfl_up_sync(ALL_LANES, value, offset);
        if (threadIdx.x % 32 >= offset)
            value += below;
    }
    return value;
}

// The sum of `value` over the threads before this one.
template <int WARPS> __device__ __forceinline__ int block_exclusive_scan(int value) {
    __shared__ int totals[WARPS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int inclusive = warp_inclusive_scan(value);
    if (lane == 31)
        totals[warp] = inclusive;
    __syncthreads();
    if (warp == 0) {
        const int total = lane < WARPS ? totals[lane] : 0;
        const int before = warp_inclusive_scan(total) - total;
        if (lane < WARPS)
            totals[lane] = before;
    }
    __syncthreads();
    return totals[warp] + inclusive - value;
}

// Scans within warps by shuffles, one element per thread, which leaves two barriers.
__global__ void scan_3_shuffles(const int *in, int *out) {
    const int i = blockIdx.x * COLS + threadIdx.x;
    out[i] = block_exclusive_scan<COLS / 32>(in[i]);
}

// Gives each thread four elements in one load and one store.
__global__ void scan_4_vectors(const int4 *in, int4 *out) {
    const int i = blockIdx.x * (COLS / 4) + threadIdx.x;
    const int4 v = in[i];
    const int before = block_exclusive_scan<COLS / 4 / 32>(v.x + v.y + v.z + v.w);
    out[i] = make_int4(before, before + v.x, before + v.x + v.y, before + v.x + v.y + v.z);
}

int main(int argc, char **argv) {
    const auto host_in = random_integers<int>(size_t(ROWS) * COLS, 0, 1000);
    DeviceArray<int> in(host_in), out(host_in.size());

    Ladder<int> ladder(argc, argv, out, EXACT);
    ladder.expect_all([&] {
        std::vector<int> sums(host_in.size());
        for (size_t i = 0; i < sums.size(); i++)
            sums[i] = i % COLS == 0 ? 0 : sums[i - 1] + host_in[i - 1];
        return sums;
    });

    RUNG(ladder, scan_1_tree, ROWS, COLS / 2, in.data, out.data);
    RUNG(ladder, scan_2_padded, ROWS, COLS / 2, in.data, out.data);
    RUNG(ladder, scan_3_shuffles, ROWS, COLS, in.data, out.data);
    RUNG(ladder, scan_4_vectors, ROWS, COLS / 4, (const int4 *)in.data, (int4 *)out.data);
    return ladder.exit_status();
}
