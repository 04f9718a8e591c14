// Each lane adds to its own word what the last atomic found there. The address never changes, so the
// chain runs through the data, and counts in Fibonacci numbers.
#include "chain.cuh"

__shared__ u32 words[32];

// By doubling, modulo 2^32.
__device__ inline u32 fibonacci(u32 n) {
    u32 a = 0, b = 1;
    for (int bit = 31; bit >= 0; bit--) {
        u32 even = a * (2 * b - a), odd = a * a + b * b;
        a = n >> bit & 1 ? odd : even;
        b = n >> bit & 1 ? even + odd : odd;
    }
    return a;
}

template <int STEPS> struct Sums {
    u32 found = 0, address;

    __device__ Sums(const SondeJob &, u32 one, u32) : address(sonde_shared_address(words + threadIdx.x)) {
        words[threadIdx.x] = one;
    }
    __device__ void step(int) { asm volatile("atom.shared.add.u32 %0, [%1], %0;" : "+r"(found) : "r"(address) : "memory"); }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return found == fibonacci(asked) ? asked : 0; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warms) { time_chain<Sums, 128>(job, one, warms); }
