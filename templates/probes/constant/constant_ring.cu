// Measures the latency of an indexed load from constant memory, by a pointer chase in one thread of
// every SM. With 13 lines of 64 bytes the ring fits in the first constant cache, and with 251 only
// in the second. The cycles are divided by the hops, and the checksum is the offset at which the
// chase ends.
//
// The independent method is constant_list.cu, which visits the lines in order.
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

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Hops, 256>(job, one, warm_up);
}
