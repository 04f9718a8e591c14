/* A benchmark runs a user's kernel, or an old and a new one on the same buffers. This header has
 * what the agent asks for and what the worker finds, with the JSON in which both cross the pipe.
 * The protocol calls the request "trial", and its kernels "contenders". */
#ifndef SONDE_BENCHMARK_JOB_H
#define SONDE_BENCHMARK_JOB_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"
#include "runtime/worker/dtype.h"

enum { MAX_KERNEL_PARAMETERS = 64, MAX_COMPARED_KERNELS = 2, MAX_TIMINGS = 31 };
/* Each buffer is followed by this many extra bytes. A kernel that changes them has overrun it. */
enum { GUARD_BYTES = 4096 };

typedef enum { FILL_RANDOM, FILL_INTEGERS, FILL_CONSTANT, FILL_FILE } Fill;

typedef struct {
    Element type;
    uint64_t count;
    Fill fill;
    double low, high; /* the range of random values; for FILL_CONSTANT, both are the constant */
    char *path;       /* for FILL_FILE, the file that holds the data; the job owns the string */
    uint64_t offset;  /* where the data starts in that file */
    bool is_written;  /* a kernel takes it through a pointer that is not const */
    bool is_scratch;  /* the two kernels may leave different contents in it */
} BenchmarkBuffer;

typedef struct {
    bool is_buffer;
    uint64_t value; /* the buffer's index in the job, or the bytes of a scalar */
} KernelArgument;

typedef struct {
    /* The job owns the unit. Its first expression names the kernel. A mangled symbol would not do,
     * because a kernel in an anonymous namespace gets another one in each process. */
    CompileUnit *unit;
    uint32_t grid[3], block[3], shared_bytes;
    KernelArgument arguments[MAX_KERNEL_PARAMETERS];
    size_t argument_count;
} KernelLaunchSpec;

typedef struct {
    BenchmarkBuffer buffers[MAX_KERNEL_PARAMETERS];
    KernelLaunchSpec kernels[MAX_COMPARED_KERNELS]; /* if there are two, the old one is first */
    size_t buffer_count, kernel_count;
    double rtol, atol; /* the tolerances for floats; NaN chooses them from the type and the data */
    bool profiled;     /* each kernel is launched once for a profiler, and nothing is timed */
} BenchmarkJob;

/* What the worker found about one kernel. A figure that the driver would not give is NaN. */
typedef struct {
    double registers, local_bytes; /* for each thread */
    double static_shared_bytes, max_threads_per_block, blocks_per_sm;
    double times_ns[MAX_TIMINGS];
    size_t time_count;
} KernelMeasurement;

/* How the contents that the two kernels left in one buffer differ. */
typedef struct {
    bool was_compared; /* false for scratch, and for a buffer that neither kernel changed */
    Element type;
    uint64_t count;     /* elements in the buffer */
    uint64_t written;   /* elements that the old kernel changed */
    uint64_t differing; /* elements that differ by more than the tolerance */
    uint64_t nans;      /* elements that are NaN after either kernel */
    double largest_difference;
    double rtol, atol; /* the tolerances that were used */
    double typical;    /* the median magnitude of the old kernel's finite, non-zero results, or 0 */
    struct {
        uint64_t index;
        char old[32], new[32]; /* as text, because JSON has no NaN or infinity */
    } first_difference;
} BufferComparison;

typedef struct {
    KernelMeasurement kernels[MAX_COMPARED_KERNELS]; /* for the kernels that were loaded */
    BufferComparison buffers[MAX_KERNEL_PARAMETERS]; /* only if two kernels ran */
    size_t kernel_count, buffer_count;
    bool cold_caches; /* false if the GPU had no room for the buffer that empties the caches */
} BenchmarkResult;

size_t buffer_bytes(const BenchmarkBuffer *buffer);
/* Returns the position of the argument that passes this buffer, counting from 1. */
size_t argument_holding(const KernelLaunchSpec *kernel, size_t buffer);

json_t *benchmark_job_to_json(const BenchmarkJob *job);
/* Free the job whether or not this succeeds. */
bool benchmark_job_from_json(json_t *json, BenchmarkJob *job, Error *error);
void benchmark_job_free(BenchmarkJob *job);

json_t *buffer_comparison_to_json(const BufferComparison *comparison);
json_t *benchmark_result_to_json(const BenchmarkResult *result);
bool benchmark_result_from_json(json_t *json, BenchmarkResult *result, Error *error);

#endif
