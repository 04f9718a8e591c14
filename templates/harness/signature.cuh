// sonde appends this to a user's file, to learn a kernel's parameter types from the compiler. It
// asks NVRTC for the mangled name of sonde_describe<decltype(sonde_codes(KERNEL))>, which holds one
// number for each parameter. Every name here has a prefix, so that no macro of the user's changes it.
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

// SondeLane gives a type's scalar element type, as a number of Element in runtime/worker/dtype.h.
// An enum counts as a 32-bit integer (7), and any other type that is not listed is unknown (15).
template <class SondeT> struct SondeLane {
    enum { sonde_type = __is_enum(SondeT) ? 7 : 15 };
};
#define SONDE_LANE(sonde_name, sonde_number) \
    template <> struct SondeLane<sonde_name> { enum { sonde_type = sonde_number }; };
#define SONDE_LANES(sonde_name, sonde_stem, sonde_number) \
    SONDE_LANE(sonde_name, sonde_number) SONDE_LANE(sonde_stem##1, sonde_number) \
    SONDE_LANE(sonde_stem##2, sonde_number) SONDE_LANE(sonde_stem##3, sonde_number) \
    SONDE_LANE(sonde_stem##4, sonde_number)
// CUDA 13 warns that some of these vector types are deprecated.
#pragma nv_diag_suppress 1444, 1215
SONDE_LANES(double, double, 0)
SONDE_LANES(float, float, 1)
SONDE_LANE(__half, 2)
SONDE_LANE(__half2, 2)
SONDE_LANE(__nv_bfloat16, 3)
SONDE_LANE(__nv_bfloat162, 3)
#ifdef SONDE_TORCH_TYPES
SONDE_LANE(c10::Half, 2)
SONDE_LANE(c10::BFloat16, 3)
#endif
SONDE_LANE(__nv_fp8_e4m3, 4)
SONDE_LANE(__nv_fp8_e5m2, 5)
SONDE_LANES(long long, longlong, 6)
SONDE_LANES(long, long, 6)
SONDE_LANES(int, int, 7)
SONDE_LANES(short, short, 8)
SONDE_LANES(signed char, char, 9)
SONDE_LANE(char, 9)
SONDE_LANES(unsigned long long, ulonglong, 10)
SONDE_LANES(unsigned long, ulong, 10)
SONDE_LANES(unsigned, uint, 11)
SONDE_LANES(unsigned short, ushort, 12)
SONDE_LANES(unsigned char, uchar, 13)
SONDE_LANE(bool, 14)
template <class SondeT> struct SondeLane<const SondeT> : SondeLane<SondeT> {};
template <class SondeT> struct SondeLane<volatile SondeT> : SondeLane<SondeT> {};
template <class SondeT> struct SondeLane<const volatile SondeT> : SondeLane<SondeT> {};

// SondeSize gives a type's size in bytes, or 0 for void and for a type that is only declared.
template <class SondeT, class = void> struct SondeSize {
    static constexpr unsigned long long sonde_bytes = 0;
};
template <class SondeT> struct SondeSize<SondeT, decltype(void(sizeof(SondeT[1])))> {
    static constexpr unsigned long long sonde_bytes = sizeof(SondeT);
};

// A parameter's code packs its size, its element type and how it is passed: by value (0), by
// pointer (1) or by pointer to const (2). agent/kernel/build.c unpacks it.
template <class SondeT, int sonde_passing> struct SondeCoded {
    static constexpr unsigned long long sonde_code =
        (SondeSize<SondeT>::sonde_bytes * 16 + SondeLane<SondeT>::sonde_type) * 4 + sonde_passing;
};
template <class SondeT> struct SondeCode : SondeCoded<SondeT, 0> {};
template <class SondeT> struct SondeCode<SondeT *> : SondeCoded<SondeT, 1> {};
template <class SondeT> struct SondeCode<const SondeT *> : SondeCoded<SondeT, 2> {};

template <unsigned long long...> struct SondeCodes {};
template <class... SondeT>
__device__ SondeCodes<SondeCode<SondeT>::sonde_code...> sonde_codes(void (*)(SondeT...));
template <class> __global__ void sonde_describe() {}
