// Measures how many bytes one miss brings into a cache: L1's sector size, or L2's fetch
// granularity. One thread makes a pointer chase through memory that the cache does not hold,
// job.ways bytes a hop. Of the hops that fall in one fetch, only the first misses. So the cycles
// for each hop rise with the stride until it reaches the size of a fetch, and then stay level. The
// checksum is the link on which the chase ends.
//
// The independent method is cold_neighbour.cu, where either all timed hops hit or none does.
#include "evict.cuh"
#include "trail.cuh"

struct Stride {
    static __device__ u32 count(const SondeJob &job) { return job.operations + 1; }
    static __device__ u64 offset(const SondeJob &job, u32 position) { return position * job.ways; }
};

extern "C" __global__ void build(SondeJob job, char *buffer) { lay_trail<Stride>(job, buffer); }

// The kernel for L1. It brings the links into L2 first, so that a miss in L1 always costs an L2
// hit. That is done in the same launch, since another process may empty L2 between two launches.
extern "C" __global__ void through_l1(SondeJob job, char *buffer) {
    warm_trail<Stride, LoadPastL1>(job, buffer);
    time_trail<Stride, CachedLoad>(job, buffer);
}

// The kernel for L2. Its loads bypass L1, and the manifest runs `evict` before it.
extern "C" __global__ void past_l1(SondeJob job, char *buffer) {
    time_trail<Stride, LoadPastL1>(job, buffer);
}
