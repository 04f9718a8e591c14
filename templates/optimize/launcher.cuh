// A size as sonde's formulas work it out: exactly, and also with C's integer division, which is used
// where the exact value is not whole.
struct Number {
    double exact, as_in_c;
    explicit Number(double value) : exact(value), as_in_c(value) {}
    Number(double exact_value, double value_in_c) : exact(exact_value), as_in_c(value_in_c) {}
    long long size() const { return (long long)(exact == ::floor(exact) ? exact : as_in_c); }
};
#define SONDE_OF_TWO(name, value) \
    inline Number name(Number x, Number y) { \
        auto of = [](double a, double b) -> double { return value; }; \
        return Number(of(x.exact, y.exact), of(x.as_in_c, y.as_in_c)); \
    }
SONDE_OF_TWO(operator+, a + b) SONDE_OF_TWO(operator-, a - b) SONDE_OF_TWO(operator*, a * b)
SONDE_OF_TWO(operator%, ::fmod(a, b)) SONDE_OF_TWO(operator->*, ::pow(a, b))
SONDE_OF_TWO(operator<<, ::ldexp(a, (int)b)) SONDE_OF_TWO(operator>>, ::floor(::ldexp(a, -(int)b)))
SONDE_OF_TWO(operator<, a < b) SONDE_OF_TWO(operator<=, a <= b) SONDE_OF_TWO(operator==, a == b)
SONDE_OF_TWO(operator>, a > b) SONDE_OF_TWO(operator>=, a >= b) SONDE_OF_TWO(operator!=, a != b)
SONDE_OF_TWO(operator&&, a != 0 && b != 0) SONDE_OF_TWO(operator||, a != 0 || b != 0)
SONDE_OF_TWO(min, ::fmin(a, b)) SONDE_OF_TWO(max, ::fmax(a, b))
#undef SONDE_OF_TWO
inline Number operator-(Number x) { return Number(-x.exact, -x.as_in_c); }
inline Number operator!(Number x) { return Number(x.exact == 0, x.as_in_c == 0); }
inline Number floor(Number x) { return Number(::floor(x.exact), ::floor(x.as_in_c)); }
inline Number ceil(Number x) { return Number(::ceil(x.exact), ::ceil(x.as_in_c)); }
inline Number operator/(Number x, Number y) {
    bool are_whole = x.as_in_c == ::floor(x.as_in_c) && y.as_in_c == ::floor(y.as_in_c);
    double quotient = x.as_in_c / y.as_in_c;
    return Number(x.exact / y.exact, are_whole ? ::trunc(quotient) : quotient);
}
// The formula "a // b" is written a / Floored() / b, and "a ** b" is written a ->* b.
struct Floored {};
struct Dividend { Number value; };
inline Dividend operator/(Number x, Floored) { return {x}; }
inline Number operator/(Dividend x, Number y) { return floor(x.value / y); }

// These become whatever type the kernel's parameter has.
struct Scalar {
    Number value;
    template <class T, class = ::std::enable_if_t<!::std::is_aggregate_v<T> && !::std::is_pointer_v<T>>>
    operator T() const {
        if constexpr (::std::is_integral_v<T> || ::std::is_enum_v<T>)
            return static_cast<T>(value.size());
        else
            return static_cast<T>(value.exact);
    }
};
struct Pointer {
    const void *address;
    template <class T> operator T *() const { return (T *)address; }
};

// The new kernel has been checked only on buffers that are aligned to this.
inline bool is_aligned(const void *address) { return (unsigned long long)address % 32 == 0; }

inline bool is_among(double value, double low, double high, double multiple) {
    return value >= low && value <= high && (low == high || ::fmod(value, multiple) == 0);
}

struct Shape {
    dim3 grid, block, cluster; // a cluster of 0 blocks stands for none
    long long shared_bytes;
    bool is_cooperative;
};

inline dim3 extent(Number x, Number y = Number(1), Number z = Number(1)) {
    return dim3((unsigned)x.size(), (unsigned)y.size(), (unsigned)z.size());
}

template <class T> struct Exactly { using type = T; };

template <class... Parameters>
cudaError_t run(void (*kernel)(Parameters...), Shape shape, cudaStream_t stream,
                typename Exactly<Parameters>::type... arguments) {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config = {shape.grid, shape.block, (size_t)shape.shared_bytes, stream, attributes, 0};
    cudaError_t status = cudaSuccess;
    if (shape.shared_bytes > 0)
        status = cudaFuncSetAttribute((const void *)kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)shape.shared_bytes);
    if (!status && shape.cluster.x * shape.cluster.y * shape.cluster.z > 8)
        status = cudaFuncSetAttribute((const void *)kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
    if (shape.cluster.x) {
        attributes[config.numAttrs].id = cudaLaunchAttributeClusterDimension;
        attributes[config.numAttrs++].val.clusterDim = {shape.cluster.x, shape.cluster.y, shape.cluster.z};
    }
    if (shape.is_cooperative) {
        attributes[config.numAttrs].id = cudaLaunchAttributeCooperative;
        attributes[config.numAttrs++].val.cooperative = 1;
    }
    void *addresses[] = {(void *)&arguments..., nullptr};
    return status ? status : cudaLaunchKernelExC(&config, (const void *)kernel, addresses);
}
