// Measures the DRAM latency. Before each repeat, the kernel `evict` reads another large buffer,
// which pushes the list out of L2. One thread of each block then makes a pointer chase along a
// strided list (see list.cuh) with ordinary loads. The latency is the slope of cycles against hops,
// and the checksum is the position at which the chase ends.
//
// The independent method is dram_ring.cu, which relies on the ring's own size to miss L2.
#include "evict.cuh"
#include "list.cuh"

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
