// Loads the first bytes of many far-apart places, then chases through the bytes job.ways further on.
// They hit only if the first load brought them along.
#include "evict.cuh"
#include "trail.cuh"

template <bool IS_FURTHER> struct Places {
    static __device__ u32 count(const SondeJob &job) { return job.operations + 1; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        return position * 2048ull + scramble(position) % 3 * 512 + (IS_FURTHER ? job.ways : 0);
    }
};

extern "C" __global__ void build(SondeJob job, char *ground) {
    lay_trail<Places<false>>(job, ground);
    lay_trail<Places<true>>(job, ground);
}

template <class Hop> __device__ inline void visit(const SondeJob &job, char *ground) {
    warm_trail<Places<false>, Hop>(job, ground);
    time_trail<Places<true>, Hop>(job, ground);
}

// L2 is warmed here, since another process may empty it between two launches.
extern "C" __global__ void through_l1(SondeJob job, char *ground) {
    warm_trail<Places<true>, LoadPastL1>(job, ground);
    visit<CachedLoad>(job, ground);
}

extern "C" __global__ void past_l1(SondeJob job, char *ground) { visit<LoadPastL1>(job, ground); }
