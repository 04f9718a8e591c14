// The slow launch has a few more long blocks than fit at once. The fixed one has many short blocks.
#include "common.cuh"

__global__ void __launch_bounds__(1024, 1) tail_effect_slow(float *data, int steps) {
    churn<40>(data, steps);
}
__global__ void __launch_bounds__(1024, 1) tail_effect_fixed(float *data, int steps) {
    churn<40>(data, steps);
}

void run_tail_effect() {
    int blocks = sm_count() + 6;
    Buffer<float> data(blocks * 32 * 1024);
    tail_effect_slow<<<blocks, 1024>>>(data, 32 * 128);
    tail_effect_fixed<<<blocks * 32, 1024>>>(data, 128);
}
