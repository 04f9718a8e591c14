// Measures L1's line size. A pointer chase visits data that would fill 70% of L1 if it were packed,
// but which is scattered in runs of job.ways bytes. A run that is shorter than a line still
// occupies a whole line, so the data overflows L1. Once the runs are as long as a line it fits, and
// the cycles for each hop drop. The checksum is the link on which the chase ends.
//
// The independent method is line_halves.cu, which skips half of a buffer of fixed size instead.
#include "trail.cuh"

// There is a link every 32 bytes of a run, and each run lies at a random place in a KiB of its own.
struct Layout {
    static __device__ u32 count(const SondeJob &job) { return job.footprint / 32; }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        u32 length = job.ways, run = position * 32 / length;
        return run * 1024ull + scramble(run) % (1024 / length) * length + position * 32 % length;
    }
};

extern "C" __global__ void build(SondeJob job, char *buffer) { lay_trail<Layout>(job, buffer); }

extern "C" __global__ void chase(SondeJob job, char *buffer) {
    warm_trail<Layout, CachedLoad>(job, buffer);
    time_trail<Layout, CachedLoad>(job, buffer);
}
