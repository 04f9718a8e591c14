// Measures how many warp instructions an SM issues in a cycle, with a mix of FP32 multiply-adds and
// funnel shifts. issue.cuh has the timed loop and the checksum.
//
// The independent method is issue_permutes.cu, which uses two other instructions.
#include "issue.cuh"

struct Mix {
    float one;
    u32 bits;

    __device__ float count_on(float x) const { return fmaf(x, one, 1.0f); }
    __device__ u32 turn(u32 word) const { return __funnelshift_l(0, word, bits); }
};

// A funnel shift takes its distance modulo 32, so a shift by 32 bits leaves the word as it was.
extern "C" __global__ void load(SondeJob job, u32 one) {
    fill_schedulers(job, Mix{(float)one, 32 * one});
}
