// y = A x for a CSR matrix shaped like a graph: short rows near the diagonal, and a few hubs.
#include "common.cuh"

constexpr int ROWS = 524288;
constexpr int HUBS = 16;   // the nth hub has ROWS / 4 / n entries
constexpr int PIECE = 256; // most entries in one piece of a split row
constexpr int THREADS = 256;

struct Csr {
    const int *starts, *columns;
    const float *values;
};

// Some consecutive entries of one row.
struct __align__(16) Piece {
    int row, begin, end, is_whole_row;
};

// One thread per row.
__global__ void spmv_1_thread_per_row(Csr a, const float *x, float *y) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    const int end = a.starts[row + 1];
    float sum = 0;
    for (int i = a.starts[row]; i < end; i++)
        sum += a.values[i] * x[a.columns[i]];
    y[row] = sum;
}

// One warp per row.
__global__ void spmv_2_warp_per_row(Csr a, const float *x, float *y) {
    const int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    const int end = a.starts[row + 1];
    float sum = 0;
    for (int i = a.starts[row] + lane; i < end; i += 32)
        sum += a.values[i] * x[a.columns[i]];
    sum = warp_sum(sum);
    if (lane == 0)
        y[row] = sum;
}

__device__ __forceinline__ void store_sum(const Piece &piece, float sum, float *y) {
    if (piece.is_whole_row)
        y[piece.row] = sum;
    else
        atomicAdd(&y[piece.row], sum);
}

// Splits long rows into pieces on the host, and gives each piece a warp.
__global__ void spmv_3_split_rows(Csr a, const Piece *pieces, const float *x, float *y) {
    const Piece piece = pieces[(blockIdx.x * blockDim.x + threadIdx.x) / 32];
    const int lane = threadIdx.x % 32;
    float sum = 0;
    for (int i = piece.begin + lane; i < piece.end; i += 32)
        sum += a.values[i] * x[a.columns[i]];
    sum = warp_sum(sum);
    if (lane == 0)
        store_sum(piece, sum, y);
}

// Gives each piece 16 lanes, each of which loads four entries before it uses the first.
__global__ void spmv_4_batched_loads(Csr a, const Piece *pieces, const float *x, float *y) {
    constexpr int LANES = 16, BATCH = 4;
    const Piece piece = pieces[(blockIdx.x * blockDim.x + threadIdx.x) / LANES];
    const int lane = threadIdx.x % LANES;
    float sum = 0;
    for (int first = piece.begin + lane; first < piece.end; first += LANES * BATCH) {
        int columns[BATCH];
        float values[BATCH];
#pragma unroll
        for (int j = 0; j < BATCH; j++) {
            const int i = first + j * LANES;
            columns[j] = i < piece.end ? a.columns[i] : piece.row;
            values[j] = i < piece.end ? a.values[i] : 0.0f;
        }
#pragma unroll
        for (int j = 0; j < BATCH; j++)
            sum += values[j] * x[columns[j]];
    }
    sum = warp_sum<LANES>(sum);
    if (lane == 0)
        store_sum(piece, sum, y);
}

static void make_pattern(std::vector<int> &starts, std::vector<int> &columns) {
    constexpr int MOST_GAP = 3;
    std::vector<int> lengths = random_integers<int>(ROWS, 16, 113);
    for (int hub = 1; hub <= HUBS; hub++)
        lengths[random_below(ROWS)] = ROWS / 4 / hub;
    starts = {0};
    for (int row = 0; row < ROWS; row++) {
        int column = std::max(0, std::min(row - lengths[row], ROWS - MOST_GAP * lengths[row]));
        for (int i = 0; i < lengths[row]; i++) {
            columns.push_back(column);
            column += 1 + random_below(MOST_GAP);
        }
        starts.push_back(int(columns.size()));
    }
}

// Ends with empty pieces, so that every thread of the last block has one.
static std::vector<Piece> split_rows(const std::vector<int> &starts) {
    std::vector<Piece> pieces;
    for (int row = 0; row < ROWS; row++) {
        const int end = starts[row + 1];
        for (int begin = starts[row]; begin < end; begin += PIECE)
            pieces.push_back(
                {row, begin, std::min(begin + PIECE, end), end - starts[row] <= PIECE});
    }
    while (pieces.size() % (THREADS / 16) != 0)
        pieces.push_back({0, 0, 0, false});
    return pieces;
}

int main(int argc, char **argv) {
    std::vector<int> host_starts, host_columns;
    make_pattern(host_starts, host_columns);
    const auto host_values = random_reals<float>(host_columns.size(), 0, 1);
    const auto host_x = random_reals<float>(ROWS, 0, 1);
    DeviceArray<int> starts(host_starts), columns(host_columns);
    DeviceArray<float> values(host_values), x(host_x), y(ROWS);
    DeviceArray<Piece> pieces(split_rows(host_starts));

    Ladder<float> ladder(argc, argv, y, {1e-5, 2e-4});
    ladder.expect_all([&] {
        std::vector<double> sums(ROWS);
        for (int row = 0; row < ROWS; row++)
            for (int i = host_starts[row]; i < host_starts[row + 1]; i++)
                sums[row] += double(host_values[i]) * host_x[host_columns[i]];
        return sums;
    });

    const Csr a = {starts.data, columns.data, values.data};
    const int count = int(pieces.count);
    RUNG(ladder, spmv_1_thread_per_row, ROWS / THREADS, THREADS, a, x.data, y.data);
    RUNG(ladder, spmv_2_warp_per_row, ROWS * 32 / THREADS, THREADS, a, x.data, y.data);
    ACCUMULATING_RUNG(ladder, spmv_3_split_rows, count * 32 / THREADS, THREADS, a, pieces.data,
                      x.data, y.data);
    ACCUMULATING_RUNG(ladder, spmv_4_batched_loads, count * 16 / THREADS, THREADS, a, pieces.data,
                      x.data, y.data);
    return ladder.exit_status();
}
