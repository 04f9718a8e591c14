// Four-byte streaming stores that the warp coalesces, in place of vector stores.
#include "stream.cuh"

extern "C" __global__ void stream(SondeJob job, u32 *data) {
    uint4 words = stream_vector(job, first_in_tile(1));
    u32 *mine = data + first_in_tile(4);
    __stcs(mine, words.x);
    __stcs(mine + blockDim.x, words.y);
    __stcs(mine + 2 * blockDim.x, words.z);
    __stcs(mine + 3 * blockDim.x, words.w);
}
