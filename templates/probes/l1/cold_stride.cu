// One walk through cold memory, job.ways bytes a hop. Hops that share a fetch hit after the first.
#include "evict.cuh"
#include "trail.cuh"

struct Stride {
    static __device__ u32 count(const SondeJob &job) { return job.operations + 1; }
    static __device__ u64 offset(const SondeJob &job, u32 position) { return position * job.ways; }
};

extern "C" __global__ void build(SondeJob job, char *ground) { lay_trail<Stride>(job, ground); }

// L2 is warmed here, since another process may empty it between two launches.
extern "C" __global__ void through_l1(SondeJob job, char *ground) {
    warm_trail<Stride, LoadPastL1>(job, ground);
    time_trail<Stride, CachedLoad>(job, ground);
}

extern "C" __global__ void past_l1(SondeJob job, char *ground) { time_trail<Stride, LoadPastL1>(job, ground); }
