// Building a ring several times the L2's size has pushed out the lines that are chased first.
// Only some SMs chase: all of them at once would queue behind each other, and add over 1%.
#include "ring.cuh"

extern "C" __global__ void chase(SondeJob job, Line *ring) { time_stretch<LoadPastL1>(job, ring); }
