// The read-only path ends in the same L1 as ordinary loads.
#include "list.cuh"

extern "C" __global__ void chase(SondeJob job, Line *list) {
    for (u32 i = 0; i < line_count(job); i++)
        touch<ReadOnlyLoad>(job, list + i);
    time_list<ReadOnlyLoad>(job, list);
}
