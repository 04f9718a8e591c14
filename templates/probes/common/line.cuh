// The building blocks of every pointer chase through global memory: a 128-byte cache line that
// holds the address of the next line, and the load instructions that can follow such a link.
// ring.cuh, list.cuh and trail.cuh lay the links out in different orders and time the chase.
#pragma once
#include "sonde.cuh"

struct __align__(128) Line {
    Line *next;
    u64 position; // its number along the chain; the last line's position is the checksum
    u64 unused[14];
};

// The number of hops that are unrolled between two branches. It is large because the compiler may
// put a register move into the chain of loads at each branch.
constexpr int LEG = 128;

__device__ inline u32 line_count(const SondeJob &job) { return job.footprint / sizeof(Line); }

// The position at which a block starts its chase. Each block of each repeat chases its own stretch
// of job.operations lines, which begins where the previous stretch ends. So no chase is helped by
// lines that an earlier one has just brought into a cache.
__device__ inline u32 stretch_start(const SondeJob &job, u32 block) {
    return (job.seed + job.round * job.record_count + block) * job.operations % line_count(job);
}

// Writes one link. It fills a whole 32-byte sector, so the cache need not first read the sector
// from memory.
__device__ inline void link(Line *line, Line *next, u32 position) {
    ulonglong2 *halves = (ulonglong2 *)line;
    halves[0] = make_ulonglong2((u64)next, position);
    halves[1] = make_ulonglong2(0, 0);
}

// Defines a kind of hop, with the given PTX instruction. The loaded value is itself the next
// address, so there is no address arithmetic between two loads.
#define HOP(name, instruction)                                                                     \
    struct name {                                                                                  \
        static __device__ Line *from(Line *line) {                                                 \
            asm volatile(instruction : "+l"(line)::"memory");                                      \
            return line;                                                                           \
        }                                                                                          \
    }
HOP(CachedLoad, "ld.global.ca.u64 %0, [%0];");          // an ordinary load, cached in L1 and L2
HOP(ReadOnlyLoad, "ld.global.nc.u64 %0, [%0];");        // the read-only path, as __ldg takes
HOP(LoadPastL1, "ld.global.cg.u64 %0, [%0];");          // cached in L2 only
HOP(AtomicAddZero, "atom.global.add.u64 %0, [%0], 0;"); // runs in L2, and changes nothing

// Loads one line in order to bring it into the caches. No link is null, so the store never happens.
// It only keeps the compiler from deleting the load.
template <class Hop> __device__ inline void touch(const SondeJob &job, Line *line) {
    if (!Hop::from(line))
        job.records[0].proof = ~0ull;
}
