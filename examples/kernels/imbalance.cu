// Models a table with rows of uneven length, with one block for each row. In the slow kernel a few
// blocks have most of the work. In the fixed kernel every block has the same amount.
#include "common.cuh"

__global__ void imbalance_slow(float *data, int steps) {
    churn<8>(data, blockIdx.x % 512 ? steps / 2 : steps * 256);
}
__global__ void imbalance_fixed(float *data, int steps) { churn<8>(data, steps); }

void run_imbalance() {
    Buffer<float> data(8192 * 256);
    imbalance_slow<<<8192, 256>>>(data, 512);
    imbalance_fixed<<<8192, 256>>>(data, 512);
}
