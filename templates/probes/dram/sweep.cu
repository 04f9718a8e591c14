// Measures bandwidths that depend on how memory is swept: by how many SMs, over what footprint, with
// what stride and with how many bytes in flight. Long-lived threads each issue DEPTH accesses of
// WIDTH bytes, wait for them, and move on. Loads bypass L1. Every word of the buffer is 1, so the sum
// of the loaded words counts the loads for the checksum.
//
// A quantity's two methods use accesses of different widths, or with different cache operators.
#include "steps.cuh"

enum Access { READ, WRITE, COPY, SCATTERED_READ, VOLATILE_READ };
constexpr Access ACCESS = Access({{access}});
constexpr int WIDTH = {{width}}, DEPTH = {{depth}};

__device__ inline uint4 load(const char *from) {
    uint4 words = {};
    if (ACCESS == VOLATILE_READ)
        asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "l"(from));
    else if (WIDTH == 16)
        asm volatile("ld.global.cg.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "l"(from));
    else
        asm volatile("ld.global.cg.v2.u32 {%0, %1}, [%2];" : "=r"(words.x), "=r"(words.y) : "l"(from));
    return words;
}

__device__ inline void store(char *to, uint4 words) {
    if (WIDTH == 16)
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words.x), "r"(words.y),
                     "r"(words.z), "r"(words.w));
    else
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(words.x), "r"(words.y));
}

// Returns a pseudo-random number below `count`.
__device__ inline u32 scattered(u32 index, u32 count) {
    index *= 0x9E3779B1u;
    return __umulhi((index ^ index >> 15) * 0x85EBCA6Bu, count);
}

extern "C" __global__ void fill_ones(SondeJob job, u32 *words) {
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < job.footprint / 4;
         i += gridDim.x * blockDim.x)
        words[i] = 1;
}

// Moving ones would draw less power than moving real data. Each pair of these words adds up to 2.
extern "C" __global__ void fill_noise(SondeJob job, uint2 *pairs) {
    for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < job.footprint / 8;
         i += gridDim.x * blockDim.x) {
        const u32 noise = scattered(i + job.seed, ~0u);
        pairs[i] = make_uint2(noise, 2 - noise);
    }
}

// A lap covers the footprint once, with `stride` bytes from one thread's access to the next's. Each
// access counts as `counted` bytes.
extern "C" __global__ void __launch_bounds__(1024, 1)
    sweep(SondeJob job, const char *from, char *to, u32 stride, u32 trips, u32 laps, u32 counted) {
    const u32 threads = gridDim.x * blockDim.x, sectors = job.footprint / 32;
    const u32 first = blockIdx.x * blockDim.x * DEPTH + threadIdx.x;
    time_work(job, [&] {
        u32 words_seen = 0;
#pragma unroll 1
        for (u32 lap = 0; lap < laps; lap++) {
#pragma unroll 1
            for (u32 trip = 0; trip < trips; trip++) {
                u64 offsets[DEPTH];
                uint4 words[DEPTH];
#pragma unroll
                for (int i = 0; i < DEPTH; i++) {
                    u32 index = first + trip * threads * DEPTH + i * blockDim.x;
                    if (ACCESS == SCATTERED_READ)
                        index = scattered(index + lap * trips * threads * DEPTH, sectors);
                    offsets[i] = (u64)index * stride;
                    words[i] = ACCESS == WRITE ? make_uint4(1, 1, WIDTH / 16, WIDTH / 16)
                                               : load(from + offsets[i]);
                }
#pragma unroll
                for (int i = 0; i < DEPTH; i++) {
                    if (ACCESS == WRITE || ACCESS == COPY)
                        store(to + offsets[i], words[i]);
                    words_seen += words[i].x + words[i].y + words[i].z + words[i].w;
                }
            }
        }
        return (u64)words_seen / (WIDTH / 4) * counted;
    });
}
