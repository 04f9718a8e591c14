// One thread chases words through constant memory.
#include "constant.cuh"

using Ring = ConstantRing<u32, {{lines}}>;
__constant__ Ring ring = Ring();

template <int STEPS> struct Hops {
    u32 at;

    __device__ Hops(const SondeJob &, u32 one, u32) : at(own_zero(one)) {}
    __device__ void step(int) { at = ring.after(at); }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return at == Ring::offset_after(asked) ? asked : 0; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Hops, 256>(job, one, warms); }
