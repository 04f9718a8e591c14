// Shared parts of the constant-cache probes. A kernel cannot write constant memory, so the links of
// a pointer chase through it are computed at compile time.
#pragma once
#include "chain.cuh"

// A ring through LINES cache lines of 64 bytes. The first word of each line holds the offset in
// bytes of the next line. LINES must be prime, so that the stride reaches every line.
template <class Link, u32 LINES> struct ConstantRing {
    static constexpr u32 LINE = 64, STRIDE = LINES * 5 / 8;
    Link links[LINES * LINE / sizeof(Link)] = {};

    __device__ constexpr ConstantRing() {
        for (u32 line = 0; line < LINES; line++)
            links[line * LINE / sizeof(Link)] = (line + STRIDE) % LINES * LINE;
    }
    __device__ u32 after(u32 offset) const { return *(const Link *)((const char *)links + offset); }
    // Where a chase from offset 0 stands after that many hops.
    static __device__ u32 offset_after(u32 hops) { return hops % LINES * STRIDE % LINES * LINE; }
};

// Returns zero, but the compiler can know neither that nor that all lanes get the same value. It
// would use another kind of load for an address that it knew to be the same in all lanes.
__device__ inline u32 own_zero(u32 one) { return threadIdx.x * (one - 1); }
