// Multiply-adds in each number type, and a chain that counts with them. The values are small whole
// numbers, so every type holds them exactly and the final value is a checksum. A probe's `type`
// parameter selects Number<TYPE>:
//   0  FP32
//   1  FP64
//   2  pairs of FP16, on both of the pipes that can run them
//   3  INT32
//   4  pairs of FP16, on one pipe only
//
// Each Number converts from a whole number with of() and back with whole(), and has mad(a, b, c)
// for a * b + c.
#pragma once
#include "chain.cuh"

template <class Type> struct Plain {
    using Value = Type;
    static constexpr bool IS_NARROW = false;
    static __device__ Value of(int whole) { return whole; }
    static __device__ u32 whole(Value x) { return x; }
    // The constant is encoded in the instruction. A third register operand would make the register
    // banks the bottleneck.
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
// Two FP16 values in one word. FP16 holds whole numbers exactly only up to 2048, which IS_NARROW
// marks. After each leg a chain therefore subtracts all but one of the leg's steps, and so counts
// legs instead of steps.
template <> struct Number<2> {
    using Value = u32;
    static constexpr bool IS_NARROW = true;
    // The multiplication copies the value into both halves without showing the compiler that they
    // are equal. If it knew, it would use an operand that broadcasts one half, and only one of the
    // two FP16 pipes supports that.
    static __device__ u32 of(int whole) {
        unsigned short half;
        asm("cvt.rn.f16.s32 %0, %1;" : "=h"(half) : "r"(whole));
        return half * 0x10001u;
    }
    // Only the constants 1 and 2 are needed. These are their FP16 pairs.
    static __device__ u32 constant(int whole, u32) { return whole == 1 ? 0x3C003C00 : 0x40004000; }
    // Returns 0 if the two halves differ, which makes the checksum fail.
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
    // The compiler must not know the constant, or it would replace the multiply-add by a shift and
    // an add.
    static __device__ int constant(int whole, u32 one) { return whole * one; }
    static __device__ int mad(int a, int b, int c) {
        asm("mad.lo.s32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
        return a;
    }
};
// FP16 for the latency probes. Here the compiler can see that the halves are equal, which keeps the
// chain on one pipe. A chain that moved between the two pipes would also wait for each move.
template <> struct Number<4> : Number<2> {
    static __device__ u32 of(int whole) {
        u32 pair;
        asm("{.reg .f16 h; cvt.rn.f16.s32 h, %1; mov.b32 %0, {h, h};}" : "=r"(pair) : "r"(whole));
        return pair;
    }
    static __device__ u32 constant(int whole, u32 one) { return of(whole * one); }
};

// A chain's starting value. It differs from lane to lane, because the compiler would move work that
// is the same in all lanes to the warp's uniform datapath.
__device__ inline int head_start(u32 id) { return threadIdx.x % 32 + id; }

// A Chain (see chain.cuh) in which each step computes x * 1 + 1. take_back() keeps an FP16 value in
// its exact range, and does nothing for the other types.
template <class N, int STEPS> struct Counting {
    using Value = typename N::Value;
    Value x, one, gain, back;
    int start;

    __device__ Counting(const SondeJob &, u32 unit, u32 id)
        : x(N::of(head_start(id))), one(N::of(unit)), gain(N::constant(1, unit)),
          back(N::of(unit - STEPS)), start(head_start(id)) {}
    __device__ void step(int) { x = N::mad(x, one, gain); }
    __device__ void take_back(Value &value) const {
        if (N::IS_NARROW)
            value = N::mad(value, one, back);
    }
    __device__ void end_leg() { take_back(x); }
    __device__ u32 count(u32) const { return (N::whole(x) - start) * (N::IS_NARROW ? STEPS : 1); }
};
