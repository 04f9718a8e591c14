// Measures how many warp instructions an SM issues in a cycle, with a mix of FP32 additions and
// byte permutations. issue.cuh has the timed loop and the checksum.
//
// The independent method is issue_shifts.cu, which uses two other instructions.
#include "issue.cuh"

struct Mix {
    float one;
    u32 order;

    __device__ float count_on(float x) const { return __fadd_rn(x, one); }
    __device__ u32 turn(u32 word) const {
        asm volatile("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(order));
        return word;
    }
};

// The selector 0x2103 rotates a word by one byte, so four permutations restore it.
extern "C" __global__ void load(SondeJob job, u32 one) {
    fill_schedulers(job, Mix{(float)one, 0x2103 * one});
}
