// The code names each line in turn, and the data only the word within it. So no line depends on how a
// ring was laid out.
#include "constant.cuh"

constexpr u32 LINES = {{lines}}, WORDS = 16, CYCLE = 13;

struct Rows {
    u32 next[LINES][WORDS] = {};

    __device__ constexpr Rows() {
        for (u32 line = 0; line < LINES; line++)
            for (u32 word = 0; word < CYCLE; word++)
                next[line][word] = (word + 1) % CYCLE * sizeof(u32);
    }
};
__constant__ Rows rows = Rows();

template <int STEPS> struct Hops {
    u32 at;

    __device__ Hops(const SondeJob &, u32 one, u32) : at(own_zero(one)) {}
    __device__ void step(int i) { at = *(const u32 *)((const char *)rows.next[i % LINES] + at); }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return asked - asked % CYCLE + at / sizeof(u32); }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Hops, 256>(job, one, warms); }
