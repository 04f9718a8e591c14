// A ring in constant memory, laid out by the compiler. Each link is the next one's offset in bytes.
#pragma once
#include "chain.cuh"

// LINES is prime, so any stride reaches them all.
template <class Link, u32 LINES> struct ConstantRing {
    static constexpr u32 LINE = 64, STRIDE = LINES * 5 / 8;
    Link links[LINES * LINE / sizeof(Link)] = {};

    __device__ constexpr ConstantRing() {
        for (u32 line = 0; line < LINES; line++)
            links[line * LINE / sizeof(Link)] = (line + STRIDE) % LINES * LINE;
    }
    __device__ u32 after(u32 offset) const { return *(const Link *)((const char *)links + offset); }
    static __device__ u32 offset_after(u32 hops) { return hops % LINES * STRIDE % LINES * LINE; }
};

// Zero, though not as far as the compiler knows, and not known to be the same in every lane. A load from
// a uniform address would take another path.
__device__ inline u32 own_zero(u32 one) { return threadIdx.x * (one - 1); }
