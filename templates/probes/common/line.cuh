// A 128-byte cache line as a link in a chain, and the ways to follow one.
#pragma once
#include "sonde.cuh"

struct __align__(128) Line {
    Line *next;
    u64 position; // along the chain: where a chase ends proves how far it went
    u64 unused[14];
};

// Hops between two branches. The compiler may put a register move into the chain at each branch.
constexpr int LEG = 128;

__device__ inline u32 line_count(const SondeJob &job) { return job.footprint / sizeof(Line); }

// Every block of every repeat gets a stretch of its own, and each begins where the last one ends.
__device__ inline u32 stretch_start(const SondeJob &job, u32 block) {
    return (job.seed + job.round * job.record_count + block) * job.operations % line_count(job);
}

// Fills a whole 32-byte sector, so that the write needs no read from memory.
__device__ inline void link(Line *line, Line *next, u32 position) {
    ulonglong2 *halves = (ulonglong2 *)line;
    halves[0] = make_ulonglong2((u64)next, position);
    halves[1] = make_ulonglong2(0, 0);
}

// The loaded value is the next address, so the chain holds nothing but the load.
#define HOP(name, instruction)                                                                     \
    struct name {                                                                                  \
        static __device__ Line *from(Line *line) {                                                 \
            asm volatile(instruction : "+l"(line)::"memory");                                      \
            return line;                                                                           \
        }                                                                                          \
    }
HOP(CachedLoad, "ld.global.ca.u64 %0, [%0];");
HOP(ReadOnlyLoad, "ld.global.nc.u64 %0, [%0];");
HOP(LoadPastL1, "ld.global.cg.u64 %0, [%0];");
HOP(AtomicAddZero, "atom.global.add.u64 %0, [%0], 0;");

// Brings lines in from a whole block at once. The loads are tied to a store that never happens.
template <class Hop> __device__ inline void touch(const SondeJob &job, Line *line) {
    if (!Hop::from(line))
        job.records[0].proof = ~0ull;
}
