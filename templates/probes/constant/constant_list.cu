// Measures the latency of an indexed load from constant memory. With 16 lines of 64 bytes the loads
// hit the first constant cache, and with 256 they hit the second. The code names each line in turn,
// and the loaded value selects only the word within the next line. The latency is the slope of
// cycles against loads, and the checksum is the word on which the walk ends.
//
// The independent method is constant_ring.cu. That loads 32 bits where this loads 16, and its data
// selects the line, so a mistake in laying out that ring cannot affect this probe.
#include "constant.cuh"

// A line has WORDS words, and the walk cycles through the first CYCLE of them. CYCLE is prime, so
// that a walk which skips whole legs ends on a different word.
constexpr u32 LINES = {{lines}}, WORDS = 32, CYCLE = 13;
using Word = unsigned short;

struct Rows {
    Word next[LINES][WORDS] = {};

    __device__ constexpr Rows() {
        for (u32 line = 0; line < LINES; line++)
            for (u32 word = 0; word < CYCLE; word++)
                next[line][word] = (word + 1) % CYCLE * sizeof(Word);
    }
};
__constant__ Rows rows = Rows();

template <int STEPS> struct Hops {
    u32 at;

    __device__ Hops(const SondeJob &, u32 one, u32) : at(own_zero(one)) {}
    __device__ void step(int i) { at = *(const Word *)((const char *)rows.next[i % LINES] + at); }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return asked - asked % CYCLE + at / sizeof(Word); }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Hops, 256>(job, one, warm_up);
}
