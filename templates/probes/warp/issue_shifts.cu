// Multiply-adds among funnel shifts by a whole word, which is by none.
#include "issue.cuh"

struct Mix {
    float one;
    u32 bits;

    __device__ float count_on(float x) const { return fmaf(x, one, 1.0f); }
    __device__ u32 turn(u32 word) const { return __funnelshift_l(0, word, bits); }
};

extern "C" __global__ void load(SondeJob job, u32 one) { fill_schedulers(job, Mix{(float)one, 32 * one}); }
