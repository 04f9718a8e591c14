/* A user's kernel, or an old and a new one, on the same buffers: what the worker is asked to do
 * with them, and what it finds. */
#ifndef SONDE_BENCHMARK_JOB_H
#define SONDE_BENCHMARK_JOB_H

#include "runtime/base/json.h"
#include "runtime/worker/compile_unit.h"
#include "runtime/worker/dtype.h"

enum { MAX_KERNEL_PARAMETERS = 64, MAX_CONTENDERS = 2, MAX_TIMINGS = 31 };
/* Each buffer is followed by this much, which no kernel may change. */
enum { GUARD_BYTES = 4096 };

typedef enum { FILL_RANDOM, FILL_INTEGERS, FILL_CONSTANT, FILL_FILE } Fill;

typedef struct {
    Element type;
    uint64_t count;
    Fill fill;
    double low, high; /* a constant is `low` */
    const char *path; /* borrowed */
    uint64_t offset;
    bool is_written, is_scratch; /* the latter is not compared */
} TrialBuffer;

typedef struct {
    bool is_buffer;
    uint64_t value; /* the buffer's index, or the scalar's bytes */
} TrialArgument;

typedef struct {
    /* Borrowed. Its first expression is the kernel, whose symbol may differ from process to
     * process. */
    CompileUnit *unit;
    uint32_t grid[3], block[3], shared_bytes;
    TrialArgument arguments[MAX_KERNEL_PARAMETERS];
    size_t argument_count;
} KernelLaunchSpec;

typedef struct {
    TrialBuffer buffers[MAX_KERNEL_PARAMETERS];
    KernelLaunchSpec contenders[MAX_CONTENDERS]; /* the old one first */
    size_t buffer_count, contender_count;
    double rtol, atol; /* NaN for each type's own */
    bool profiled;     /* each kernel is launched once, for a profiler, and nothing is timed */
} KernelTrial;

/* Counting from 1. */
size_t argument_holding(const KernelLaunchSpec *contender, size_t buffer);
json_t *trial_to_json(const KernelTrial *trial);
bool trial_from_json(json_t *json, KernelTrial *trial, Error *error);

/* Frees the units that trial_from_json made, whether or not it succeeded. */
void trial_free_units(KernelTrial *trial);

#endif
