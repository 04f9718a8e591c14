// FP4 (E2M1) operands for the tensor-core probes. Every element and every scale factor is 1, so the
// results add up to half of the operations.
#pragma once
#include "tensor_variants.cuh"

constexpr int FP4 = 8;
// Four scale factors of 1, as powers of two (UE8M0) and as FP8 numbers (UE4M3).
constexpr u32 MXFP4_SCALES = 0x7F7F7F7F, NVFP4_SCALES = 0x38383838;

template <> struct Tensor<FP4> : TensorOfOnes<0, 0x22222222> {};
