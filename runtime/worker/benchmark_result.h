/* What the worker finds in a benchmark, with the JSON in which that crosses the pipe. */
#ifndef SONDE_BENCHMARK_RESULT_H
#define SONDE_BENCHMARK_RESULT_H

#include "runtime/worker/benchmark_job.h"

/* What the worker found about one contender. The resources are those of its first step, and one
 * that the driver would not give is NaN. */
typedef struct {
    double registers, local_bytes; /* for each thread */
    double static_shared_bytes, max_threads_per_block, blocks_per_sm;
    double times_ns[MAX_TIMINGS];
    size_t time_count;
} KernelMeasurement;

/* How what a kernel left in one buffer differs from the reference's output. */
typedef struct {
    bool was_changed; /* false for scratch, and for a buffer that neither side changed */
    Element type;
    uint64_t count;     /* elements in the buffer */
    uint64_t written;   /* elements that the reference changed */
    uint64_t differing; /* elements that differ by more than the tolerance */
    uint64_t unchanged; /* of those, the ones that the kernel left as it found them */
    uint64_t nans;      /* of those, the ones that are NaN on either side */
    uint64_t reference_nans, reference_infinities;
    double largest_difference;
    /* The largest of the differences beyond the tolerance, as a fraction of the element's expected
     * magnitude plus `typical`. */
    double largest_relative_difference;
    double rtol, atol; /* the tolerances that were used */
    double typical;    /* the median magnitude of the reference's finite, non-zero results, or 0 */
    double smallest;   /* the least of those magnitudes that were sampled, or 0 */
    bool needed_allowance; /* some elements matched only with the allowance for rounding */
    struct {
        uint64_t index;
        char old[32], new[32]; /* as text, because JSON has no NaN or infinity */
    } first_difference;
} BufferComparison;

/* What else went on while the kernels were timed, and how fast the GPU can be. */
typedef struct {
    StringList throttling;   /* NVML's reasons */
    double longest_pause_ns; /* that a running kernel was kept waiting */
    double other_mps_clients;
    double dram_bytes, fp32_flops; /* per second, from the worker's own kernels; NaN if unknown */
} TimingConditions;

typedef enum { BASELINE_EAGER, BASELINE_COMPILED, BASELINE_COUNT } Baseline;
extern const char *const BASELINE_NAMES[];

typedef struct {
    KernelMeasurement kernels[MAX_COMPARED_KERNELS]; /* for the contenders that were loaded */
    size_t kernel_count;
    /* These have only times: those of the job's module, and of the last contender's cuBLAS steps.
     */
    KernelMeasurement baselines[BASELINE_COUNT], library;
    char *compile_error; /* why torch.compile gave no baseline, or NULL */
    bool module_fails;   /* it raises an exception on this kind of input */
    /* These are from the first round in which a buffer differed, or else from the last round with
     * the largest difference of any. If `reference_varies`, they compare the reference with itself.
     */
    BufferComparison buffers[MAX_BENCHMARK_BUFFERS];
    size_t buffer_count;
    uint64_t seed;   /* of that round */
    uint64_t rounds; /* that were compared */
    bool reference_varies;
    bool is_ignored[MAX_BENCHMARK_BUFFERS]; /* other values in it left the reference's output alone
                                             */
    bool is_out_of_bounds;                  /* that is why the job ended in a fault */
    bool has_unmapped_guards;               /* each buffer had unmapped addresses around it */
    bool cold_caches;                       /* the caches were emptied before each timed launch */
    StringList filled_variables;            /* the constants that some contender has */
    TimingConditions conditions;
    /* If the job names metrics: an object of their values for each step of each contender, or else
     * NULL. Each also has the step's "registers" and "blocks_per_sm". */
    json_t *counters;
} BenchmarkResult;

/* Whether any of the result's buffers has an element that differs. */
bool benchmark_result_differs(const BenchmarkResult *result);
json_t *buffer_comparison_to_json(const BufferComparison *comparison);
json_t *benchmark_result_to_json(const BenchmarkResult *result);
/* Free the result whether or not this succeeds. */
bool benchmark_result_from_json(json_t *json, BenchmarkResult *result, Error *error);
void benchmark_result_free(BenchmarkResult *result);

/* What compute-sanitizer made of a kernel. */
typedef enum {
    SANITIZER_NOT_ASKED,
    SANITIZER_CLEAN,
    SANITIZER_COULD_NOT_RUN,
    SANITIZER_BAD_ACCESS,
    SANITIZER_RACE, /* or a barrier that is misused */
    SANITIZER_UNINITIALISED
} SanitizerFinding;
extern const char *const SANITIZER_FINDING_NAMES[];

#endif
