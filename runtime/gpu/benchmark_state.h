/* What the worker keeps for benchmarks, and the steps that its modules offer each other. Only the
 * benchmark's own modules include this header. A step that returns false has put its failure in
 * `result`, unless the agent has stopped listening. */
#ifndef SONDE_BENCHMARK_STATE_H
#define SONDE_BENCHMARK_STATE_H

#include "runtime/gpu/benchmark.h"
#include "runtime/gpu/cupti.h"
#include "runtime/gpu/gemm.h"
#include "runtime/gpu/guarded_memory.h"
#include "runtime/gpu/harness.h"
#include "runtime/program/memory_file.h"

/* A buffer's memory stays from one job to the next, and is replaced only if it is too small. */
typedef struct {
    GuardedMemory memory;
    CUdeviceptr address; /* where the buffer lies in that memory, for the launch at hand */
    /* Each of these is allocated when it is first needed. */
    GuardedMemory file, expected_file; /* the data of the job's array files */
    GuardedMemory expected;            /* the reference's output, scrambled */
    GuardedMemory suspect;             /* an output that differed, while that is looked into */
    GuardedMemory noise;               /* how far rounding moves each of the reference's results */
    FilePart loaded_file, loaded_expected_file;
} DeviceBuffer;

typedef struct {
    const Code *code; /* the pool may free it between jobs */
    uint64_t serial;  /* of that code */
    CUmodule module;
    CUfunction functions[MAX_KERNEL_STEPS];
    bool has_globals;
    bool has_run; /* since it was loaded, so its globals may have changed */
} LoadedContender;

/* What the reference wrote for one seed, which a screening keeps for the next. */
typedef struct {
    uint64_t seed;
    bool is_filled;
    size_t buffer_count;
    uint64_t element_counts[MAX_BENCHMARK_BUFFERS];
    BufferTally *tallies;
    GuardedMemory expected[MAX_BENCHMARK_BUFFERS];
} KeptOutput;

struct Benchmark {
    Device *device;
    const Driver *driver;
    const CompileUnit *harness_unit;
    Harness harness;
    DeviceBuffer buffers[MAX_BENCHMARK_BUFFERS];
    LoadedContender contenders[MAX_COMPARED_KERNELS];
    GuardedMemory tally_memory;
    BufferTally tallies[MAX_BENCHMARK_BUFFERS]; /* as they were last read from the GPU */
    Bits key;                                   /* scrambles the reference's output */
    KeptOutput *kept_outputs;
    size_t kept_count;
    Python *python;
    /* Python writes every tensor to this one file, because new pages cost more than the copying. */
    MemoryFile module_file;
    bool has_module_file;
    char *module_inputs; /* tells which of a module's inputs and outputs the buffers' files hold */
    Gemm *gemm;          /* NULL until a step calls cuBLAS */

    /* These belong to the job at hand. */
    KeptOutput *kept; /* NULL unless it is a screening */
    const BenchmarkJob *job;
    const Replies *replies;
    JobResult *result;
    BenchmarkResult *found;
    bool is_in_doubt; /* an output has differed, and the reference is being run again because of it
                       */
};

/* How one launch is set up. */
typedef struct {
    Inputs inputs;
    size_t reseeded_buffer;    /* counting from 1, a buffer that gets other values; 0 for none */
    uint64_t jitter_seed;      /* if not 0, float inputs are changed by about their rounding */
    bool keeps_globals;        /* they are left as the contender's last launch left them */
    bool is_only_library;      /* only the steps that call cuBLAS are launched */
    KernelMeasurement *timing; /* gets the launch's time; may be NULL */
} LaunchPlan;

/* These are in benchmark.c. */

/* A "stage" message has this in place of a contender's index while the buffers are prepared. */
enum { NO_CONTENDER = MAX_COMPARED_KERNELS };
bool benchmark_check(Benchmark *benchmark, CUresult code, const char *doing);
/* The agent allows a "preparing" stage the compile timeout, and a "running" one the launch timeout.
 */
bool benchmark_announce(Benchmark *benchmark, const char *stage, size_t contender, uint64_t seed);

/* These are in benchmark_buffers.c. */

/* Allocates the job's buffers, and loads its array files. */
bool buffers_prepare(Benchmark *benchmark);
void buffers_free(Benchmark *benchmark);
/* Makes one of a buffer's further allocations at least this large. */
bool buffers_reserve(Benchmark *benchmark, GuardedMemory *memory, size_t bytes);
/* Returns a task on the buffer where it now lies, with the contents that these inputs give it. */
BufferTask buffer_task(const Benchmark *benchmark, size_t index, TaskKind kind, Inputs inputs);
/* Returns a task that compares the buffer's `suspect`. */
BufferTask buffer_task_on_suspect(const Benchmark *benchmark, size_t index, Inputs inputs);
bool buffers_enqueue(Benchmark *benchmark, BufferTask task);
void buffers_place(Benchmark *benchmark, Placement placement);
/* Places and fills every buffer. */
bool buffers_fill(Benchmark *benchmark, const LaunchPlan *plan);
/* Fills every buffer from the host, and leaves those that would be poisoned uninitialised. */
bool buffers_fill_from_host(Benchmark *benchmark);
/* Waits for the queued tasks, reads what they found into `tallies`, and clears that on the GPU. */
bool buffers_read_tallies(Benchmark *benchmark);
/* Fails as a fault if the contender has changed a guard byte. */
bool buffers_check_guards(Benchmark *benchmark, size_t contender, const LaunchPlan *plan);

/* These are in contender.c. */

/* Compiles and loads the contender, and notes the resources that it uses. */
bool contender_load(Benchmark *benchmark, size_t index);
void contender_unload(Benchmark *benchmark, size_t index);
KernelMeasurement contender_resources(const Benchmark *benchmark, size_t index, size_t step_index);
/* Sets up the buffers and the caches, and launches its steps as one pass of a reading. A failure of
 * CUPTI's goes to `error`, and is not the job's. */
bool contender_count_pass(Benchmark *benchmark, size_t index, Cupti *cupti, bool *needs_another,
                          Error *error);
/* Launches its steps on the buffers as they are, and waits for them. */
bool contender_launch_bare(Benchmark *benchmark, size_t index);
/* Sets up the buffers, the globals, the caches and shared memory, launches its steps, waits for
 * them and checks the guard bytes. */
bool contender_run(Benchmark *benchmark, size_t index, const LaunchPlan *plan);

/* Makes its calls of cuBLAS once, since cuBLAS loads its kernels on first use. */
bool contender_warm_library(Benchmark *benchmark, size_t index);

/* These are in module_reference.c. */

/* Puts the module's inputs in the buffers' `file`, and its outputs in their `expected_file`. */
bool module_load_inputs(Benchmark *benchmark, Inputs inputs);
void module_forget_inputs(Benchmark *benchmark);
/* Leaves the buffers as if the job's module had been launched on them. */
bool module_run(Benchmark *benchmark, const LaunchPlan *plan);

/* These are in kept_outputs.c. */

/* Sets `kept` for the job's seed, and lends its memory to the buffers as their `expected`. */
void kept_output_begin(Benchmark *benchmark);
/* Notes that the buffers' `expected` now hold the output that `tallies` describes. */
void kept_output_fill(Benchmark *benchmark);
/* Sets `tallies` as they were then. Returns false if there is no such output. */
bool kept_output_recall(Benchmark *benchmark);
void kept_output_end(Benchmark *benchmark);
void kept_outputs_free(Benchmark *benchmark);

/* This is in benchmark_round.c. */

/* Runs both sides on these inputs, compares them, and puts what it finds in `found`. */
bool benchmark_round(Benchmark *benchmark, Inputs inputs);

#endif
