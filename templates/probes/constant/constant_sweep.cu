// Measures the size of the first constant cache. One thread walks around the first job.footprint
// bytes of a constant array of zeros, one 64-byte line at a time. Each loaded zero is added to the
// next address, so every load waits for the one before. sonde varies the footprint, and finds where
// the cycles for each load step up. The address arithmetic is timed too, but it costs the same at
// every size.
//
// The checksum is the offset at which the walk ends. This quantity has no second method.
#include "constant.cuh"

__constant__ u32 zeros[8192];

template <int STEPS> struct Sweep {
    static constexpr u32 STRIDE = 64;
    u32 at, bytes;

    __device__ Sweep(const SondeJob &job, u32 one, u32) : at(own_zero(one)), bytes(job.footprint) {}
    __device__ void step(int) {
        // Moves on by one line, or back to the start, and adds the zero that lies at the old
        // offset.
        at = (at + STRIDE < bytes ? at + STRIDE : 0) + *(const u32 *)((const char *)zeros + at);
    }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return at == (u64)asked * STRIDE % bytes ? asked : 0; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Sweep, 128>(job, one, warm_up);
}
