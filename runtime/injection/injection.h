/* A small shared library that the CUDA driver loads into a profiled program, because
 * CUDA_INJECTION64_PATH names it. It has CUPTI record every kernel, and appends the records to a
 * file, one on each line. Several processes may share the file. The lines are:
 *
 *     N PID HASH SYMBOL                                       a kernel's mangled name
 *     K PID CALL START END HASH BLOCKS THREADS SHARED_BYTES   a launch
 *     P PID CALL 1|0                                          cudaProfilerStart or Stop
 *     C PID CALL TIME                                         a call of CUDA's
 *     M PID ID TIME 1|0                                       an NVTX range starts or ends
 *     B PID, E PID                                            recording begins; it ends in order
 *     F PID                                                   further records were dropped
 *
 * CALL numbers a process's calls of CUDA in order. Times are in nanoseconds. C and M lines are
 * written only if a range is named, and a start only for that range. */
#ifndef SONDE_INJECTION_H
#define SONDE_INJECTION_H

#include <stddef.h>

#define TRACE_FILE_VARIABLE "SONDE_TRACE_FILE"
#define TRACE_CUPTI_VARIABLE "SONDE_TRACE_CUPTI" /* used unless the program has loaded its own */
#define TRACE_RANGE_VARIABLE "SONDE_TRACE_RANGE"

enum { MAX_TRACE_RECORDS = 4000000 }; /* of one process */

/* The library's file, which the build compiles into sonde. */
extern const unsigned char INJECTION_LIBRARY[];
extern const size_t INJECTION_LIBRARY_BYTES;

#endif
