// Measures the latency of a hit on the read-only path, with loads that ask L1 to keep their lines. One
// thread loads every line of a small strided list (see list.cuh), and then makes a timed pointer chase
// along it. The latency is the slope of cycles against hops, and the checksum is the position at which
// the chase ends.
//
// The independent method is readonly_ring.cu, which gives no such hint and goes in pseudo-random
// order. Both load 64 bits, because a narrower load returns a cycle sooner.
#include "list.cuh"

HOP(ReadOnlyKept, "ld.global.nc.L1::evict_last.u64 %0, [%0];");

extern "C" __global__ void chase(SondeJob job, Line *list) {
    for (u32 i = 0; i < line_count(job); i++)
        touch<ReadOnlyKept>(job, list + i);
    time_list<ReadOnlyKept>(job, list);
}
