// The driver makes the timed copy. Only the kernels that fill and check it are ours.
#include "stream.cuh"
