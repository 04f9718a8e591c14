// Measures the latency and the rate of fetching one 32-bit texel that is in the cache. Every texel is
// 1, so the fetched values give the checksum.
#include "steps.cuh"

// Samples a two-dimensional texture at floating-point coordinates, with no filter.
__device__ inline u32 sample(SondeTexture texture, float x, float y) {
    u32 word;
    asm volatile("{ .reg .b32 g, b, a; tex.2d.v4.u32.f32 {%0, g, b, a}, [%1, {%2, %3}]; }"
                 : "=r"(word)
                 : "l"(texture), "f"(x), "f"(y));
    return word;
}

extern "C" __global__ void latency(SondeJob job, SondeTexture texture) {
    u32 at = threadIdx.x;
    SondeTimer timer = time_steps<64>(job, [&](u32) { at = sonde_fetch(texture, at); });
    report_steps(job, timer, at - 1);
}

// The compiler would merge equal fetches, so each of a trip has its own texel, and `zero` hides that
// the next trip has the same ones.
template <class Fetch>
__device__ inline void time_fetches(const SondeJob &job, u32 steps, u32 zero, Fetch fetch) {
    constexpr int UNROLL = 8;
    time_work(job, [&] {
        u32 seen = 0;
#pragma unroll 1
        for (; steps; steps -= UNROLL) {
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                seen += fetch(threadIdx.x % 32 + 32 * i + (steps & zero));
        }
        return seen;
    });
}

extern "C" __global__ void fetch_by_index(SondeJob job, SondeTexture texture, u32 steps, u32 zero) {
    time_fetches(job, steps, zero, [&](u32 index) { return sonde_fetch(texture, index); });
}

extern "C" __global__ void fetch_by_coordinates(SondeJob job, SondeTexture texture, u32 steps, u32 zero) {
    time_fetches(job, steps, zero, [&](u32 index) { return sample(texture, index + 0.5f, 0.5f); });
}
