// Ordinary kernels that share no code with sonde's probes. plain.py launches them.
typedef unsigned long long u64;

__device__ unsigned scrambled(unsigned x) {
    x *= 0x9E3779B1u;
    return (x ^ x >> 15) * 0x85EBCA6Bu;
}

extern "C" __global__ void fill(unsigned *words, u64 vectors) {
    for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < 4 * vectors;
         i += gridDim.x * blockDim.x)
        words[i] = scrambled(i);
}

extern "C" __global__ void scale(uint4 *data, u64 vectors) {
    for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < vectors;
         i += gridDim.x * blockDim.x) {
        uint4 old = data[i];
        data[i] = make_uint4(3 * old.x, 3 * old.y, 3 * old.z, 3 * old.w);
    }
}

extern "C" __global__ void chase(uint4 *data, u64 vectors) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    for (int hop = 0; hop < 256; hop++)
        at = scrambled(data[at % vectors].x + hop);
    if (at == 1)
        data->y = at;
}

extern "C" __global__ void spin(uint4 *, u64) {
    const long long SPIN_CYCLES = 50000000;
    for (long long began = clock64(); clock64() - began < SPIN_CYCLES;) {
    }
}

// Each block reads tiles of DEPTH vectors a thread, and strides by the grid until the data ends.
template <int DEPTH> __device__ void read(uint4 *data, u64 vectors) {
    unsigned sum = 0;
    u64 tile = blockDim.x * DEPTH;
    for (u64 first = blockIdx.x * tile; first < vectors; first += gridDim.x * tile) {
        uint4 loaded[DEPTH];
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            loaded[i] = data[first + i * blockDim.x + threadIdx.x];
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            sum += loaded[i].x + loaded[i].y + loaded[i].z + loaded[i].w;
    }
    if (sum == 1)
        data->y = sum;
}

extern "C" __global__ void read2(uint4 *data, u64 vectors) { read<2>(data, vectors); }
extern "C" __global__ void read4(uint4 *data, u64 vectors) { read<4>(data, vectors); }
extern "C" __global__ void read8(uint4 *data, u64 vectors) { read<8>(data, vectors); }
