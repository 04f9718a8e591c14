// A pointer chase through links at addresses that the probe chooses (a trail). It serves the probes
// that learn from the pattern of addresses: those for line, sector and fetch sizes, and for the
// TLB. A link is the first 16 bytes of a Line, so links may lie as little as 16 bytes apart.
//
// The probe supplies a Layout class with two static functions. count(job) gives the number of
// links, and offset(job, position) gives a link's offset in bytes in the buffer `ground`.
#pragma once
#include "line.cuh"

// A hash, with which a layout can place its links irregularly.
__device__ inline u32 scramble(u32 x) {
    x = (x + 1) * 0x9E3779B1u;
    x = (x ^ x >> 15) * 0x85EBCA6Bu;
    return x ^ x >> 13;
}

template <class Layout>
__device__ inline Line *place(const SondeJob &job, char *ground, u32 position) {
    return (Line *)(ground + Layout::offset(job, position));
}

// Writes the links. The last one points back at the first.
template <class Layout> __device__ inline void lay_trail(const SondeJob &job, char *ground) {
    u32 count = Layout::count(job);
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        *(ulonglong2 *)place<Layout>(job, ground, i) =
            make_ulonglong2((u64)place<Layout>(job, ground, (i + 1) % count), i);
}

// Loads every link once with the whole block, to bring it into the caches that Hop uses.
template <class Layout, class Hop>
__device__ inline void warm_trail(const SondeJob &job, char *ground) {
#pragma unroll 4
    for (u32 i = threadIdx.x, count = Layout::count(job); i < count; i += blockDim.x)
        touch<Hop>(job, place<Layout>(job, ground, i));
    __syncthreads();
}

// Times job.operations hops in the block's first thread, and writes record 0. The checksum is the
// seed plus the number of hops, provided that the chase ended on the right link.
//
// The loop resembles those in shared_list.cu and bank_ladder.cu. Those chase 32-bit addresses and
// indices in shared memory, and each keeps its own loop in order to stay an independent method.
template <class Layout, class Hop>
__device__ inline void time_trail(const SondeJob &job, char *ground) {
    if (threadIdx.x)
        return;
    Line *at = place<Layout>(job, ground, 0);
    SondeTimer timer;
    timer.start();
#pragma unroll 1
    for (u32 left = job.operations / 32; left; left--) {
#pragma unroll
        for (int i = 0; i < 32; i++)
            at = Hop::from(at);
    }
    timer.stop();
    timer.report(job, 0);
    job.records[0].proof =
        job.seed + job.operations - job.operations % Layout::count(job) + at->position;
}
