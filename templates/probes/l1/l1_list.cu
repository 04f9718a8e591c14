// Measures the latency and the size of L1 with read-only loads, which use the same cache as
// ordinary ones. One thread loads every line once, and then makes a timed pointer chase along a
// strided list (see list.cuh). The checksum is the position at which the chase ends.
//
// l1_list takes the slope of cycles against hops on a small list, and l1_curve_list grows the list
// until the latency steps up. The independent method is l1_ring.cu, which uses ordinary loads in
// pseudo-random order.
#include "list.cuh"

extern "C" __global__ void chase(SondeJob job, Line *list) {
    for (u32 i = 0; i < line_count(job); i++)
        touch<ReadOnlyLoad>(job, list + i);
    time_list<ReadOnlyLoad>(job, list);
}
