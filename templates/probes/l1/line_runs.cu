// The same bytes, which fill most of L1, scattered in runs of job.ways. A run shorter than a line still
// takes a whole line, so they fit only once the runs are as long as the lines.
#include "trail.cuh"

struct Layout {
    static __device__ u32 count(const SondeJob &job) { return job.footprint / 32; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        u32 length = job.ways, run = position * 32 / length;
        return run * 1024ull + scramble(run) % (1024 / length) * length + position * 32 % length;
    }
};

extern "C" __global__ void build(SondeJob job, char *ground) { lay_trail<Layout>(job, ground); }

extern "C" __global__ void chase(SondeJob job, char *ground) {
    warm_trail<Layout, CachedLoad>(job, ground);
    time_trail<Layout, CachedLoad>(job, ground);
}
