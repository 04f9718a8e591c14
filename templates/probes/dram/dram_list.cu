// Before each chase, a stream through another buffer replaces all that L2 holds with clean lines.
#include "evict.cuh"
#include "list.cuh"

extern "C" __global__ void chase(SondeJob job, Line *list) { time_list<CachedLoad>(job, list); }
