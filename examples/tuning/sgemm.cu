// C = A * B for square matrices of floats, stored by rows. Each thread keeps TM x TN results in
// registers, so a block computes a tile of BM x BN. It goes along the shared dimension in steps of BK.
// VECTOR is the type that loads from global memory: float, float2 or float4.
constexpr int BM = BLOCK_Y * TM, BN = BLOCK_X * TN;
constexpr int THREADS = BLOCK_X * BLOCK_Y, WIDTH = sizeof(VECTOR) / sizeof(float);

union Loaded {
    VECTOR vector;
    float lanes[WIDTH];
};

extern "C" __global__ void __launch_bounds__(THREADS)
    sgemm(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
    __shared__ __align__(16) float a_tile[BK][BM + PAD], b_tile[BK][BN];
    a += blockIdx.y * BM * n;
    b += blockIdx.x * BN;
    // A thread's results lie in groups of four, so that a warp reads shared memory without conflicts.
    int row = threadIdx.y * 4, column = threadIdx.x * 4, thread = threadIdx.y * BLOCK_X + threadIdx.x;
    constexpr int ROW_STEP = BLOCK_Y * 4, COLUMN_STEP = BLOCK_X * 4;
    float sums[TM][TN] = {};

    for (int start = 0; start < n; start += BK) {
#pragma unroll
        for (int first = 0; first < BM * BK; first += THREADS * WIDTH) {
            int i = first + thread * WIDTH;
            Loaded loaded = {*(const VECTOR *)&a[i / BK * n + start + i % BK]};
            for (int lane = 0; lane < WIDTH; lane++) a_tile[i % BK + lane][i / BK] = loaded.lanes[lane];
        }
#pragma unroll
        for (int first = 0; first < BK * BN; first += THREADS * WIDTH) {
            int i = first + thread * WIDTH;
            *(VECTOR *)&b_tile[i / BN][i % BN] = *(const VECTOR *)&b[(start + i / BN) * n + i % BN];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
#pragma unroll
            for (int i = 0; i < TM; i++)
#pragma unroll
                for (int j = 0; j < TN; j++)
                    sums[i][j] += a_tile[k][row + i / 4 * ROW_STEP + i % 4] *
                                  b_tile[k][column + j / 4 * COLUMN_STEP + j % 4];
        __syncthreads();
    }

    c += (blockIdx.y * BM + row) * n + blockIdx.x * BN + column;
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j += 4)
            *(float4 *)&c[(i / 4 * ROW_STEP + i % 4) * n + j / 4 * COLUMN_STEP] =
                make_float4(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]);
}
