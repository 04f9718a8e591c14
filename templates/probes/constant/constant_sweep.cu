// A walk over the first job.footprint bytes of constant zeros. Each is added to the next address, so the
// walk waits for it. The arithmetic costs the same at every size.
#include "constant.cuh"

__constant__ u32 zeros[8192];

template <int STEPS> struct Sweep {
    static constexpr u32 STRIDE = 64;
    u32 at, bytes;

    __device__ Sweep(const SondeJob &job, u32 one, u32) : at(own_zero(one)), bytes(job.footprint) {}
    __device__ void step(int) {
        at = (at + STRIDE < bytes ? at + STRIDE : 0) + *(const u32 *)((const char *)zeros + at);
    }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return at == (u64)asked * STRIDE % bytes ? asked : 0; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Sweep, 128>(job, one, warms); }
