// Measures the latency and the rate of fetching one 32-bit texel that is in the cache. Every texel is
// 1, so the fetched values give the checksum.
//
// One method fetches by index, and the other samples at coordinates. The sample names its mipmap
// level, since one whose level the GPU must work out takes longer and has half the rate.
#include "steps.cuh"

// A user's folder may hold an older copy of sonde.cuh, so this file uses none of its texture helpers.
using Texture = u64;

__device__ inline u32 fetch(Texture texture, u32 index) {
    u32 word;
    asm volatile("{ .reg .b32 g, b, a; tex.1d.v4.u32.s32 {%0, g, b, a}, [%1, {%2}]; }"
                 : "=r"(word)
                 : "l"(texture), "r"(index));
    return word;
}

// Samples level 0 of a two-dimensional texture at floating-point coordinates, with no filter.
__device__ inline u32 sample(Texture texture, float x, float y) {
    u32 word;
    asm volatile("{ .reg .b32 g, b, a; tex.level.2d.v4.u32.f32 {%0, g, b, a}, [%1, {%2, %3}], 0f00000000; }"
                 : "=r"(word)
                 : "l"(texture), "f"(x), "f"(y));
    return word;
}

extern "C" __global__ void latency(SondeJob job, Texture texture) {
    u32 at = threadIdx.x;
    SondeTimer timer = time_steps<64>(job, [&](u32) { at = fetch(texture, at); });
    report_steps(job, timer, at - 1);
}

// A texel's bits, read as a float, are a coordinate inside the first texel.
extern "C" __global__ void latency_by_coordinates(SondeJob job, Texture texture, float y) {
    u32 at = threadIdx.x;
    SondeTimer timer = time_steps<64>(job, [&](u32) { at = sample(texture, __uint_as_float(at), y); });
    report_steps(job, timer, at - 1);
}

// The compiler would merge equal fetches, so each of a trip has its own texel, and `zero` hides that
// the next trip has the same ones.
template <class Fetch>
__device__ inline void time_fetches(const SondeJob &job, u32 steps, u32 zero, Fetch texel_at) {
    constexpr int UNROLL = 8;
    time_work(job, [&] {
        u32 seen = 0;
#pragma unroll 1
        for (; steps; steps -= UNROLL) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                seen += texel_at(threadIdx.x % 32 + 32 * i + (steps & zero));
        }
        return seen;
    });
}

extern "C" __global__ void fetch_by_index(SondeJob job, Texture texture, u32 steps, u32 zero) {
    time_fetches(job, steps, zero, [&](u32 index) { return fetch(texture, index); });
}

extern "C" __global__ void fetch_by_coordinates(SondeJob job, Texture texture, u32 steps, u32 zero) {
    time_fetches(job, steps, zero, [&](u32 index) { return sample(texture, index + 0.5f, 0.5f); });
}
