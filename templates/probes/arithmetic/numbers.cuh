// Multiply-adds on whole numbers in each type: 0 FP32, 1 FP64, 2 pairs of FP16, 3 INT32, and 4 pairs of
// FP16 on one pipe only.
#pragma once
#include "chain.cuh"

template <class Type> struct Plain {
    using Value = Type;
    static constexpr bool IS_NARROW = false;
    static __device__ Value of(int whole) { return whole; }
    static __device__ u32 whole(Value x) { return x; }
    // A constant in the instruction spares a read from the register banks, which would be the limit.
    static __device__ Value constant(int whole, u32) { return whole; }
    static __device__ Value minus(Value x) { return -x; }
};

template <int TYPE> struct Number;
template <> struct Number<0> : Plain<float> {
    static __device__ float mad(float a, float b, float c) { return fmaf(a, b, c); }
};
template <> struct Number<1> : Plain<double> {
    static __device__ double mad(double a, double b, double c) { return fma(a, b, c); }
};
// It counts only to 2048, so a chain takes all but one of a leg's steps back, and counts legs.
template <> struct Number<2> {
    using Value = u32;
    static constexpr bool IS_NARROW = true;
    // The product hides that the halves are alike. Only one of the two FP16 pipes can spread a half.
    static __device__ u32 of(int whole) {
        unsigned short half;
        asm("cvt.rn.f16.s32 %0, %1;" : "=h"(half) : "r"(whole));
        return half * 0x10001u;
    }
    static __device__ u32 constant(int whole, u32) { return whole == 1 ? 0x3C003C00 : 0x40004000; }
    static __device__ u32 whole(u32 pair) {
        u32 low;
        asm("{.reg .f16 l, h; mov.b32 {l, h}, %1; cvt.rni.u32.f16 %0, l;}" : "=r"(low) : "r"(pair));
        return pair >> 16 == (pair & 0xFFFF) ? low : 0;
    }
    static __device__ u32 minus(u32 x) {
        asm("neg.f16x2 %0, %0;" : "+r"(x));
        return x;
    }
    static __device__ u32 mad(u32 a, u32 b, u32 c) {
        asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
        return a;
    }
};
template <> struct Number<3> : Plain<int> {
    static __device__ int constant(int whole, u32 one) { return whole * one; } // or it would shift and add
    static __device__ int mad(int a, int b, int c) {
        asm("mad.lo.s32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
        return a;
    }
};
// A chain that changes between the two pipes would wait for the change as well.
template <> struct Number<4> : Number<2> {
    static __device__ u32 of(int whole) {
        u32 pair;
        asm("{.reg .f16 h; cvt.rn.f16.s32 h, %1; mov.b32 %0, {h, h};}" : "=r"(pair) : "r"(whole));
        return pair;
    }
    static __device__ u32 constant(int whole, u32 one) { return of(whole * one); }
};

// Lanes differ, or the compiler would move the work to the warp's uniform unit.
__device__ inline int head_start(u32 id) { return threadIdx.x % 32 + id; }

template <class N, int STEPS> struct Counting {
    using Value = typename N::Value;
    Value x, one, gain, back;
    int start;

    __device__ Counting(const SondeJob &, u32 unit, u32 id)
        : x(N::of(head_start(id))), one(N::of(unit)), gain(N::constant(1, unit)), back(N::of(unit - STEPS)),
          start(head_start(id)) {}
    __device__ void step(int) { x = N::mad(x, one, gain); }
    __device__ void take_back(Value &value) const {
        if (N::IS_NARROW)
            value = N::mad(value, one, back);
    }
    __device__ void end_leg() { take_back(x); }
    __device__ u32 count(u32) const { return (N::whole(x) - start) * (N::IS_NARROW ? STEPS : 1); }
};
