// 'sonde tune' puts this before a file that has no macros to tune. It gives every kernel in the file
// either __launch_bounds__, for SONDE_MIN_BLOCKS blocks of SONDE_THREADS threads, or a limit of
// SONDE_MAX_REGISTERS registers for each thread. With both at 0, the kernel stays as it is.
#if SONDE_MIN_BLOCKS
#undef __global__
#define __global__ __attribute__((global)) __launch_bounds__(SONDE_THREADS, SONDE_MIN_BLOCKS)
#elif SONDE_MAX_REGISTERS
#undef __global__
#define __global__ __attribute__((global)) __maxnreg__(SONDE_MAX_REGISTERS)
#endif
