// A chain of dependent mma.sync products in one warp, for the probes of their latency. Every product
// has the same operands and adds to one accumulator, whose value therefore counts the products.
#pragma once
#include "mma.cuh"

template <int TYPE> struct ProductChain {
    u32 a[4], b[2], d[4] = {};

    __device__ explicit ProductChain(const SondeJob &job) {
#pragma unroll
        for (int i = 0; i < 4; i++)
            a[i] = Tensor<TYPE>::fragment(job, false, i);
#pragma unroll
        for (int i = 0; i < 2; i++)
            b[i] = Tensor<TYPE>::fragment(job, true, i);
    }
    __device__ void step() { mma<TYPE>(d, a, b); }
    // A product adds 1 to each of the four results for each element of two words.
    __device__ u32 count() const { return Tensor<TYPE>::sum(d) / (4 * 2 * 32 / Tensor<TYPE>::BITS); }
};
