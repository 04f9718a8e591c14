// One load from a random half of the pieces, job.ways bytes each, of a buffer that overflows L1. That
// spares half of the lines only once the pieces are as long as the lines.
#include "trail.cuh"

struct Layout {
    static __device__ u32 count(const SondeJob &job) { return job.footprint / (2 * job.ways); }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        return (2 * position + scramble(position) % 2) * job.ways;
    }
};

extern "C" __global__ void build(SondeJob job, char *ground) { lay_trail<Layout>(job, ground); }

extern "C" __global__ void chase(SondeJob job, char *ground) {
    warm_trail<Layout, ReadOnlyLoad>(job, ground);
    time_trail<Layout, ReadOnlyLoad>(job, ground);
}
