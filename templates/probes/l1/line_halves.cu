// Measures L1's line size. A buffer of 1.4 times L1's size is divided into pieces of job.ways
// bytes, and a pointer chase visits one piece, picked at random, of each adjacent pair. While the
// pieces are smaller than a line, the chase touches every line and overflows L1. Once they are as
// large as a line, it touches only half of the lines and fits, so the cycles for each hop drop. The
// checksum is the link on which the chase ends.
//
// The independent method is line_runs.cu, which scatters a fixed number of bytes instead.
#include "trail.cuh"

struct Layout {
    static __device__ u32 count(const SondeJob &job) { return job.footprint / (2 * job.ways); }
    static __device__ u64 offset(const SondeJob &job, u32 position) {
        return (2 * position + scramble(position) % 2) * job.ways;
    }
};

extern "C" __global__ void build(SondeJob job, char *buffer) { lay_trail<Layout>(job, buffer); }

extern "C" __global__ void chase(SondeJob job, char *buffer) {
    warm_trail<Layout, ReadOnlyLoad>(job, buffer);
    time_trail<Layout, ReadOnlyLoad>(job, buffer);
}
