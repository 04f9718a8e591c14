// Measures the DRAM write bandwidth with 4-byte stores, which each warp coalesces into whole lines.
// They are streaming stores (__stcs), whose lines the cache evicts first. The whole launch is
// timed, and check_stream then sums the buffer for the checksum.
//
// It is independent of write_vector.cu, which uses ordinary 16-byte stores.
#include "stream.cuh"

extern "C" __global__ void stream(SondeJob job, u32 *data) {
    uint4 words = stream_vector(job, first_in_tile(1));
    u32 *mine = data + first_in_tile(4);
    __stcs(mine, words.x);
    __stcs(mine + blockDim.x, words.y);
    __stcs(mine + 2 * blockDim.x, words.z);
    __stcs(mine + 3 * blockDim.x, words.w);
}
