// This follows the stub that replaces PyTorch's headers. It defines the two 16-bit types that kernels
// take from them. As in PyTorch, each converts to and from float, and computes in float.
#ifndef SONDE_TORCH_TYPES
#define SONDE_TORCH_TYPES
namespace c10 {
template <class SondeT> struct alignas(2) SondeNarrow {
    SondeT sonde_value;
    SondeNarrow() = default;
    __device__ SondeNarrow(float _v) : sonde_value(_v) {}
    template <class SondeU, class = cuda::std::enable_if_t<cuda::std::is_same_v<SondeU, SondeT>>>
    __device__ SondeNarrow(SondeU _v) : sonde_value(_v) {}
    __device__ operator float() const { return float(sonde_value); }
    __device__ explicit operator SondeT() const { return sonde_value; }
    __device__ SondeNarrow &operator+=(float _v) { return *this = float(*this) + _v; }
    __device__ SondeNarrow &operator-=(float _v) { return *this = float(*this) - _v; }
    __device__ SondeNarrow &operator*=(float _v) { return *this = float(*this) * _v; }
    __device__ SondeNarrow &operator/=(float _v) { return *this = float(*this) / _v; }
};
using Half = SondeNarrow<__half>;
using BFloat16 = SondeNarrow<__nv_bfloat16>;
} // namespace c10
namespace at { using c10::BFloat16, c10::Half; }
namespace torch { using c10::BFloat16, c10::Half; }
#endif
