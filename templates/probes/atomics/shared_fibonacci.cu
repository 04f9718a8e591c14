// Measures the latency of a shared-memory atomic whose operand is the previous atomic's result.
// Each lane of one warp adds to a word of its own the value that its last atomic found there. Those
// values are the Fibonacci numbers, so the last one is a checksum of the number of steps. The
// latency is the slope of cycles against steps.
//
// This is the third method. In shared_add_ring.cu and shared_or_ring.cu, each atomic waits for its
// address instead.
#include "chain.cuh"

__shared__ u32 words[32];

// Returns the nth Fibonacci number modulo 2^32, by the doubling formulas. After each bit of n, a
// and b are the Fibonacci numbers at the index that the bits so far spell, and at the next index.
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

    __device__ Sums(const SondeJob &, u32 one, u32)
        : address(sonde_shared_address(words + threadIdx.x)) {
        words[threadIdx.x] = one;
    }
    __device__ void step(int) {
        asm volatile("atom.shared.add.u32 %0, [%1], %0;" : "+r"(found) : "r"(address) : "memory");
    }
    __device__ void end_leg() {}
    __device__ u32 count(u32 asked) const { return found == fibonacci(asked) ? asked : 0; }
};

extern "C" __global__ void latency(SondeJob job, u32 one, u32 warm_up) {
    time_chain<Sums, 128>(job, one, warm_up);
}
