// Measures the DRAM latency. One thread of each block makes a pointer chase around a pseudo-random
// ring (see ring.cuh), with loads that bypass L1. The ring is several times as large as L2, so
// building it has already evicted the lines that are chased first. The cycles are divided by the
// hops, and the checksum is the position at which the chase ends.
//
// At most 32 SMs chase. If all did, their loads would queue behind each other and add over 1%. The
// independent method is dram_list.cu, which empties L2 explicitly.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
