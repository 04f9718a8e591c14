/* Each kernel is first launched once, and its output is read back and compared. Then it is timed
 * between CUDA events. Every timed launch starts from the same buffer contents and from cold
 * caches, as it does under ncu. Two kernels take turns, so that a drifting clock favours neither.
 */
#include "runtime/gpu/benchmark.h"

#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/buffer_data.h"
#include "runtime/gpu/execute.h"

enum { FEWEST_TIMINGS = 5, EVICTING_BLOCK = 256 };
/* Reading this much memory replaces all that is in the L2 cache of any current GPU. */
enum { EVICTED_BYTES = 256 << 20 };
/* After FEWEST_TIMINGS rounds, timing stops once it has taken this long. */
static const double TIMING_S = 1.5;
/* A "stage" message has this in place of a kernel's index while the buffers are prepared. */
enum { NO_KERNEL = MAX_COMPARED_KERNELS };

/* This kernel empties the caches before each timed launch. It only reads, which leaves the cache
 * lines clean, so the timed kernel has nothing to write back. Its store never happens, and only
 * keeps the compiler from removing the load. It also keeps the GPU busy while the host queues the
 * timed launch, so the host's delay is not timed. */
static const char EVICTOR[] =
    "extern \"C\" __global__ void sonde_evict(uint4 *words) {\n"
    "    uint4 word = words[blockIdx.x * blockDim.x + threadIdx.x];\n"
    "    if (word.x == 1 && word.y == 2 && word.z == 3 && word.w == 4) words->x = 0;\n"
    "}\n";

typedef struct {
    CUdeviceptr address;
    /* Host copies of a buffer that kernels may write: its first contents, and what each left. */
    unsigned char *before, *after[MAX_COMPARED_KERNELS];
    bool is_changed; /* a kernel changes it, so it must be restored before each launch */
} DeviceBuffer;

typedef struct {
    Device *device;
    const Driver *driver;
    const BenchmarkJob *job;
    const Replies *replies;
    JobResult *result;
    BenchmarkResult *found;
    CUmodule modules[MAX_COMPARED_KERNELS + 1]; /* the last is the evictor's */
    CUfunction functions[MAX_COMPARED_KERNELS], evictor;
    CUdeviceptr evicted; /* the memory that the evictor reads; 0 if the GPU has no room for it */
    DeviceBuffer buffers[MAX_KERNEL_PARAMETERS];
} Benchmark;

static bool check(Benchmark *benchmark, CUresult code, const char *doing) {
    return result_check(benchmark->result, benchmark->driver, code, doing);
}

/* The agent allows a "preparing" stage the compile timeout, and a "running" one the launch timeout.
 * Returns false if the agent has stopped listening. */
static bool announce(Benchmark *benchmark, const char *stage, size_t kernel) {
    replies_send(benchmark->replies,
                 json_pack("{ss sI}", "stage", stage, "contender", (json_int_t)kernel));
    return !replies_are_abandoned(benchmark->replies);
}

static bool load(Benchmark *benchmark, size_t slot, const CompileUnit *unit, CUfunction *function) {
    const Code *code = compile_pool_get(benchmark->device->pool, unit, benchmark->device->target);
    const char *symbol = string_at(code->symbols, 0) ? string_at(code->symbols, 0) : "sonde_evict";
    if (!code->image)
        job_result_fail(benchmark->result, OUTCOME_COMPILE_ERROR, code->log);
    return code->image &&
           check(benchmark,
                 benchmark->driver->cuModuleLoadData(&benchmark->modules[slot], code->image),
                 "loading the code") &&
           check(benchmark,
                 benchmark->driver->cuModuleGetFunction(function, benchmark->modules[slot], symbol),
                 "finding the kernel");
}

static bool load_kernel(Benchmark *benchmark, size_t index) {
    const KernelLaunchSpec *kernel = &benchmark->job->kernels[index];
    return announce(benchmark, "preparing", index) &&
           load(benchmark, index, kernel->unit, &benchmark->functions[index]) &&
           (!kernel->shared_bytes ||
            check(benchmark,
                  benchmark->driver->cuFuncSetAttribute(
                      benchmark->functions[index], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      (int)kernel->shared_bytes),
                  "asking for that much shared memory"));
}

static size_t guarded_bytes(const Benchmark *benchmark, size_t index) {
    return buffer_bytes(&benchmark->job->buffers[index]) + GUARD_BYTES;
}

static bool upload(Benchmark *benchmark, size_t index) {
    const DeviceBuffer *memory = &benchmark->buffers[index];
    return check(benchmark,
                 benchmark->driver->cuMemcpyHtoD(memory->address, memory->before,
                                                 guarded_bytes(benchmark, index)),
                 "filling a buffer");
}

static bool make_buffer(Benchmark *benchmark, size_t index) {
    const BenchmarkBuffer *buffer = &benchmark->job->buffers[index];
    DeviceBuffer *memory = &benchmark->buffers[index];
    char doing[64];
    snprintf(doing, sizeof doing, "allocating a buffer of %.0f MiB",
             ceil((double)buffer_bytes(buffer) / 0x1p20));
    if (!announce(benchmark, "preparing", NO_KERNEL) ||
        !check(benchmark,
               benchmark->driver->cuMemAlloc(&memory->address, guarded_bytes(benchmark, index)),
               doing))
        return false;
    Error error = {0};
    memory->before = allocate(guarded_bytes(benchmark, index), 1);
    /* Each buffer's guard has its own byte. Otherwise a kernel that copies past the ends of two
     * buffers would leave the guard looking unchanged. */
    memset(memory->before + buffer_bytes(buffer), 0x31 + (int)index, GUARD_BYTES);
    if (!buffer_fill(buffer, index, memory->before, &error))
        job_result_fail(benchmark->result, OUTCOME_REFUSED, error.message);
    bool ok = !error_is_set(&error) && upload(benchmark, index);
    if (!buffer->is_written) {
        free(memory->before);
        memory->before = NULL;
    }
    return ok;
}

static bool restore(Benchmark *benchmark) {
    bool ok = announce(benchmark, "preparing", NO_KERNEL);
    for (size_t i = 0; ok && i < benchmark->job->buffer_count; i++)
        ok = !benchmark->buffers[i].is_changed || upload(benchmark, i);
    return ok;
}

static bool launch(Benchmark *benchmark, size_t index) {
    const KernelLaunchSpec *kernel = &benchmark->job->kernels[index];
    const uint32_t *grid = kernel->grid, *block = kernel->block;
    uint64_t values[MAX_KERNEL_PARAMETERS];
    void *parameters[MAX_KERNEL_PARAMETERS];
    for (size_t i = 0; i < kernel->argument_count; i++) {
        KernelArgument argument = kernel->arguments[i];
        values[i] =
            argument.is_buffer ? benchmark->buffers[argument.value].address : argument.value;
        parameters[i] = &values[i];
    }
    return check(benchmark,
                 benchmark->driver->cuLaunchKernel(benchmark->functions[index], grid[0], grid[1],
                                                   grid[2], block[0], block[1], block[2],
                                                   kernel->shared_bytes, NULL, parameters, NULL),
                 "launching");
}

static bool finish(Benchmark *benchmark) {
    return check(benchmark, benchmark->driver->cuStreamSynchronize(NULL), "running");
}

static bool run_for_profiler(Benchmark *benchmark, size_t index) {
    if (!restore(benchmark) || !announce(benchmark, "running", index))
        return false;
    benchmark->driver->cuProfilerStart();
    bool launched = launch(benchmark, index);
    benchmark->driver->cuProfilerStop();
    for (size_t i = 0; i < benchmark->job->buffer_count; i++)
        benchmark->buffers[i].is_changed = benchmark->job->buffers[i].is_written;
    return launched && finish(benchmark);
}

static bool read_back(Benchmark *benchmark, size_t kernel, size_t index) {
    DeviceBuffer *memory = &benchmark->buffers[index];
    size_t bytes = buffer_bytes(&benchmark->job->buffers[index]);
    unsigned char *after = memory->after[kernel] = allocate(guarded_bytes(benchmark, index), 1);
    if (!check(benchmark,
               benchmark->driver->cuMemcpyDtoH(after, memory->address,
                                               guarded_bytes(benchmark, index)),
               "reading a buffer"))
        return false;
    memory->is_changed = memory->is_changed || memcmp(memory->before, after, bytes) != 0;
    if (memcmp(memory->before + bytes, after + bytes, GUARD_BYTES) == 0)
        return true;
    char *message = format_string("it writes past the end of argument %zu",
                                  argument_holding(&benchmark->job->kernels[kernel], index));
    job_result_fail(benchmark->result, OUTCOME_FAULT, message);
    free(message);
    return false;
}

static bool run_for_output(Benchmark *benchmark, size_t index) {
    bool ok = restore(benchmark) && announce(benchmark, "running", index) &&
              launch(benchmark, index) && finish(benchmark) &&
              announce(benchmark, "preparing", index);
    for (size_t i = 0; ok && i < benchmark->job->buffer_count; i++)
        ok = !benchmark->job->buffers[i].is_written || read_back(benchmark, index, i);
    return ok;
}

static void compare_outputs(Benchmark *benchmark) {
    const BenchmarkJob *job = benchmark->job;
    benchmark->found->buffer_count = job->buffer_count;
    for (size_t i = 0; i < job->buffer_count; i++) {
        const DeviceBuffer *memory = &benchmark->buffers[i];
        Outputs outputs = {memory->before, memory->after[0], memory->after[1]};
        if (memory->is_changed && !job->buffers[i].is_scratch)
            benchmark->found->buffers[i] =
                buffer_compare(&job->buffers[i], outputs, job->rtol, job->atol);
    }
}

static bool prepare_evictor(Benchmark *benchmark) {
    CompileUnit *unit = compile_unit_for_probe(EVICTOR);
    bool ok = load(benchmark, MAX_COMPARED_KERNELS, unit, &benchmark->evictor);
    compile_unit_free(unit);
    if (benchmark->driver->cuMemAlloc(&benchmark->evicted, EVICTED_BYTES) != CUDA_SUCCESS)
        benchmark->evicted = 0;
    return ok && (!benchmark->evicted || check(benchmark,
                                               benchmark->driver->cuMemsetD32Async(
                                                   benchmark->evicted, 0, EVICTED_BYTES / 4, NULL),
                                               "clearing a buffer"));
}

static bool evict(Benchmark *benchmark) {
    return !benchmark->evicted ||
           check(benchmark,
                 benchmark->driver->cuLaunchKernel(
                     benchmark->evictor, EVICTED_BYTES / 16 / EVICTING_BLOCK, 1, 1, EVICTING_BLOCK,
                     1, 1, 0, NULL, (void *[]){&benchmark->evicted}, NULL),
                 "emptying the caches");
}

static bool time_once(Benchmark *benchmark, size_t index) {
    KernelMeasurement *measurement = &benchmark->found->kernels[index];
    const Device *device = benchmark->device;
    int64_t ns = 0;
    bool ok =
        restore(benchmark) && announce(benchmark, "running", index) && evict(benchmark) &&
        check(benchmark, benchmark->driver->cuEventRecord(device->began, NULL), "timing") &&
        launch(benchmark, index) &&
        check(benchmark, benchmark->driver->cuEventRecord(device->ended, NULL), "timing") &&
        finish(benchmark) &&
        check(benchmark, device_elapsed_ns(device, device->began, device->ended, &ns), "timing");
    measurement->times_ns[measurement->time_count++] = (double)ns;
    return ok;
}

static double attribute_of(const Benchmark *benchmark, size_t index, CUfunction_attribute which) {
    int value;
    CUresult code =
        benchmark->driver->cuFuncGetAttribute(&value, which, benchmark->functions[index]);
    return code == CUDA_SUCCESS ? (double)value : (double)NAN;
}

static double blocks_per_sm(const Benchmark *benchmark, size_t index) {
    const KernelLaunchSpec *kernel = &benchmark->job->kernels[index];
    int threads = (int)(kernel->block[0] * kernel->block[1] * kernel->block[2]), blocks;
    CUresult code = benchmark->driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, benchmark->functions[index], threads, kernel->shared_bytes);
    return code == CUDA_SUCCESS ? (double)blocks : (double)NAN;
}

static KernelMeasurement resources_of(const Benchmark *benchmark, size_t index) {
    return (KernelMeasurement){
        .registers = attribute_of(benchmark, index, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .local_bytes = attribute_of(benchmark, index, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .static_shared_bytes = attribute_of(benchmark, index, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .max_threads_per_block =
            attribute_of(benchmark, index, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .blocks_per_sm = blocks_per_sm(benchmark, index)};
}

static void take_times(Benchmark *benchmark) {
    bool ok = prepare_evictor(benchmark);
    benchmark->found->cold_caches = benchmark->evicted != 0;
    double enough = now_seconds() + TIMING_S;
    for (int round = 0; ok && round < MAX_TIMINGS; round++) {
        if (round >= FEWEST_TIMINGS && now_seconds() >= enough)
            break;
        for (size_t i = 0; ok && i < benchmark->job->kernel_count; i++)
            ok = time_once(benchmark, i);
    }
}

static void clean_up(Benchmark *benchmark) {
    for (DeviceBuffer *memory = benchmark->buffers;
         memory < benchmark->buffers + MAX_KERNEL_PARAMETERS; memory++) {
        if (memory->address)
            benchmark->driver->cuMemFree(memory->address);
        free(memory->before);
        for (size_t i = 0; i < MAX_COMPARED_KERNELS; i++)
            free(memory->after[i]);
    }
    if (benchmark->evicted)
        benchmark->driver->cuMemFree(benchmark->evicted);
    for (size_t i = 0; i < COUNT_OF(benchmark->modules); i++)
        if (benchmark->modules[i])
            benchmark->driver->cuModuleUnload(benchmark->modules[i]);
}

JobResult benchmark_run(Device *device, const BenchmarkJob *job, const Replies *replies,
                        BenchmarkResult *found) {
    JobResult result = {0};
    *found = (BenchmarkResult){0};
    Benchmark benchmark = {.device = device,
                           .driver = &device->driver,
                           .job = job,
                           .replies = replies,
                           .result = &result,
                           .found = found};
    bool ok = true;
    for (size_t i = 0; ok && i < job->kernel_count; i++) {
        ok = load_kernel(&benchmark, i);
        if (ok)
            found->kernels[found->kernel_count++] = resources_of(&benchmark, i);
    }
    for (size_t i = 0; ok && i < job->buffer_count; i++)
        ok = make_buffer(&benchmark, i);
    for (size_t i = 0; ok && i < job->kernel_count; i++)
        ok = job->profiled ? run_for_profiler(&benchmark, i) : run_for_output(&benchmark, i);
    if (ok && !job->profiled) {
        if (job->kernel_count == MAX_COMPARED_KERNELS)
            compare_outputs(&benchmark);
        take_times(&benchmark);
    }
    clean_up(&benchmark);
    return result;
}
