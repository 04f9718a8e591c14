// Measures how many bytes one miss brings into a cache: L1's sector size, or L2's fetch
// granularity. The block first loads the start of many places that lie far apart. One thread then
// makes a timed pointer chase through the addresses job.ways bytes after those. These hit only if
// the first loads brought them along, so the latency jumps once job.ways reaches the size of a
// fetch. The checksum is the link on which the chase ends.
//
// The independent method is cold_stride.cu, which makes a single walk with no first pass, and
// times another kind of load.
#include "evict.cuh"
#include "trail.cuh"

// One place in every 2 KiB, at an irregular offset so that the places spread over the cache's sets.
// With IS_FURTHER, each is moved on by job.ways bytes.
template <bool IS_FURTHER> struct Places {
    static __device__ u32 count(const SondeJob &job) { return job.operations + 1; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        return position * 2048ull + scramble(position) % 3 * 512 + (IS_FURTHER ? job.ways : 0);
    }
};

extern "C" __global__ void build(SondeJob job, char *buffer) {
    lay_trail<Places<false>>(job, buffer);
    lay_trail<Places<true>>(job, buffer);
}

template <class FirstHop, class TimedHop>
__device__ inline void visit(const SondeJob &job, char *buffer) {
    warm_trail<Places<false>, FirstHop>(job, buffer);
    time_trail<Places<true>, TimedHop>(job, buffer);
}

// The kernel for L1. It brings the timed addresses into L2 first, so that a miss in L1 always costs
// an L2 hit. That is done in the same launch, since another process may empty L2 between two
// launches.
extern "C" __global__ void through_l1(SondeJob job, char *buffer) {
    warm_trail<Places<true>, LoadPastL1>(job, buffer);
    visit<ReadOnlyLoad, ReadOnlyLoad>(job, buffer);
}

// The kernel for L2. The first loads bypass L1, so the timed ones find it empty. The manifest runs
// `evict` before it.
extern "C" __global__ void past_l1(SondeJob job, char *buffer) {
    visit<LoadPastL1, CachedLoad>(job, buffer);
}
