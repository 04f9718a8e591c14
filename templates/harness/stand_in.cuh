// This stub replaces each host header that a user's file includes and that NVRTC lacks. It defines
// the integer types, limits and math names that kernels commonly take from those headers.
#ifndef SONDE_STAND_IN
#define SONDE_STAND_IN
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;
typedef unsigned uint;

// On Linux int64_t is a long, but here it is a long long, to agree with NVRTC's own libraries. These
// overloads keep a call such as min(size_t, uint64_t) from becoming ambiguous.
#define SONDE_MIXED(SondeT, SondeU) \
    __device__ inline SondeT min(SondeT _a, SondeU _b) { return _a < (SondeT)_b ? _a : _b; } \
    __device__ inline SondeT max(SondeT _a, SondeU _b) { return _a > (SondeT)_b ? _a : _b; }
SONDE_MIXED(long, long long)
SONDE_MIXED(long long, long)
SONDE_MIXED(unsigned long, unsigned long long)
SONDE_MIXED(unsigned long long, unsigned long)

namespace std {
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::intptr_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t, ::uintptr_t;
using ::abs, ::ceil, ::cos, ::erf, ::exp, ::fabs, ::floor, ::fma, ::fmax, ::fmin, ::isinf, ::isnan;
using ::acos, ::asin, ::atan, ::atan2, ::cbrt, ::copysign, ::cosh, ::exp2, ::expm1, ::fmod, ::hypot;
using ::isfinite, ::log10, ::log1p, ::log2, ::nearbyint, ::rint, ::sinh, ::trunc;
using ::log, ::max, ::min, ::pow, ::printf, ::round, ::sin, ::sqrt, ::tan, ::tanh;
} // namespace std

#ifndef INT_MAX
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295U
#endif
#ifndef INT32_MAX
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX 9223372036854775807LL
#define UINT64_MAX 18446744073709551615ULL
#endif
#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define NAN __int_as_float(0x7fffffff)
#endif
#ifndef M_PI
#define M_E 2.71828182845904523536
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_LOG2E 1.44269504088896340736
#define M_LN2 0.69314718055994530942
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#endif
#endif
