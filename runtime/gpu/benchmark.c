/* Every launch starts from the same contents and from cold caches, as it does under ncu. The two
 * kernels take turns, so that a drifting clock favours neither. */
#include "runtime/gpu/benchmark.h"

#include <math.h>
#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/buffer_data.h"
#include "runtime/gpu/execute.h"

enum { FEWEST_TIMINGS = 5, EVICTED_BYTES = 256 << 20, EVICTING_BLOCK = 256 };
static const double TIMING_S = 1.5;

/* Reading leaves the lines clean, so the timed kernel has nothing to write back. It also keeps the
 * GPU busy while the launch is queued, so the host's delay is not timed. */
static const char EVICTOR[] =
    "extern \"C\" __global__ void sonde_evict(uint4 *words) {\n"
    "    uint4 word = words[blockIdx.x * blockDim.x + threadIdx.x];\n"
    "    if (word.x == 1 && word.y == 2 && word.z == 3 && word.w == 4) words->x = 0;\n"
    "}\n";

typedef struct {
    CUdeviceptr address;
    unsigned char *before, *after[MAX_CONTENDERS];
    bool is_changed;
} DeviceBuffer;

typedef struct {
    Device *device;
    const Driver *driver;
    const KernelTrial *trial;
    Progress *progress;
    JobResult *result;
    CUmodule modules[MAX_CONTENDERS + 1];
    CUfunction functions[MAX_CONTENDERS], evictor;
    CUdeviceptr evicted; /* 0 if there is no room for it */
    DeviceBuffer held[MAX_KERNEL_PARAMETERS];
} Benchmark;

static bool check(Benchmark *benchmark, CUresult code, const char *doing) {
    return result_check(benchmark->result, benchmark->driver, code, doing);
}

static bool announce(Benchmark *benchmark, const char *stage, size_t contender) {
    json_t *message = json_pack("{ss sI}", "stage", stage, "contender", (json_int_t)contender);
    return benchmark->progress->tell(benchmark->progress, message);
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

static bool load_contender(Benchmark *benchmark, size_t index) {
    const KernelLaunchSpec *contender = &benchmark->trial->contenders[index];
    return announce(benchmark, "preparing", index) &&
           load(benchmark, index, contender->unit, &benchmark->functions[index]) &&
           (!contender->shared_bytes ||
            check(benchmark,
                  benchmark->driver->cuFuncSetAttribute(
                      benchmark->functions[index], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      (int)contender->shared_bytes),
                  "asking for that much shared memory"));
}

static size_t guarded_bytes(const Benchmark *benchmark, size_t index) {
    return buffer_bytes(&benchmark->trial->buffers[index]) + GUARD_BYTES;
}

static bool upload(Benchmark *benchmark, size_t index) {
    const DeviceBuffer *held = &benchmark->held[index];
    return check(benchmark,
                 benchmark->driver->cuMemcpyHtoD(held->address, held->before,
                                                 guarded_bytes(benchmark, index)),
                 "filling a buffer");
}

static bool make_buffer(Benchmark *benchmark, size_t index) {
    const TrialBuffer *buffer = &benchmark->trial->buffers[index];
    DeviceBuffer *held = &benchmark->held[index];
    char doing[64];
    snprintf(doing, sizeof doing, "allocating a buffer of %.0f MiB",
             ceil((double)buffer_bytes(buffer) / 0x1p20));
    if (!announce(benchmark, "preparing", MAX_CONTENDERS) ||
        !check(benchmark,
               benchmark->driver->cuMemAlloc(&held->address, guarded_bytes(benchmark, index)),
               doing))
        return false;
    Error error = {0};
    held->before = allocate(guarded_bytes(benchmark, index), 1);
    /* Unlike for each buffer, so that a copy which overruns two shows too. */
    memset(held->before + buffer_bytes(buffer), 0x31 + (int)index, GUARD_BYTES);
    if (!contents_fill(buffer, index, held->before, &error))
        job_result_fail(benchmark->result, OUTCOME_REFUSED, error.message);
    bool ok = !error_is_set(&error) && upload(benchmark, index);
    if (!buffer->is_written) {
        free(held->before);
        held->before = NULL;
    }
    return ok;
}

static bool restore(Benchmark *benchmark) {
    bool ok = announce(benchmark, "preparing", MAX_CONTENDERS);
    for (size_t i = 0; ok && i < benchmark->trial->buffer_count; i++)
        ok = !benchmark->held[i].is_changed || upload(benchmark, i);
    return ok;
}

static bool launch(Benchmark *benchmark, size_t index) {
    const KernelLaunchSpec *contender = &benchmark->trial->contenders[index];
    const uint32_t *grid = contender->grid, *block = contender->block;
    uint64_t values[MAX_KERNEL_PARAMETERS];
    void *parameters[MAX_KERNEL_PARAMETERS];
    for (size_t i = 0; i < contender->argument_count; i++) {
        TrialArgument argument = contender->arguments[i];
        values[i] = argument.is_buffer ? benchmark->held[argument.value].address : argument.value;
        parameters[i] = &values[i];
    }
    return check(benchmark,
                 benchmark->driver->cuLaunchKernel(benchmark->functions[index], grid[0], grid[1],
                                                   grid[2], block[0], block[1], block[2],
                                                   contender->shared_bytes, NULL, parameters, NULL),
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
    for (size_t i = 0; i < benchmark->trial->buffer_count; i++)
        benchmark->held[i].is_changed = benchmark->trial->buffers[i].is_written;
    return launched && finish(benchmark);
}

static bool read_back(Benchmark *benchmark, size_t contender, size_t index) {
    DeviceBuffer *held = &benchmark->held[index];
    size_t bytes = buffer_bytes(&benchmark->trial->buffers[index]);
    unsigned char *after = held->after[contender] = allocate(guarded_bytes(benchmark, index), 1);
    if (!check(
            benchmark,
            benchmark->driver->cuMemcpyDtoH(after, held->address, guarded_bytes(benchmark, index)),
            "reading a buffer"))
        return false;
    held->is_changed = held->is_changed || memcmp(held->before, after, bytes) != 0;
    if (memcmp(held->before + bytes, after + bytes, GUARD_BYTES) == 0)
        return true;
    char *news = format_string("it writes past the end of argument %zu",
                               argument_holding(&benchmark->trial->contenders[contender], index));
    job_result_fail(benchmark->result, OUTCOME_FAULT, news);
    free(news);
    return false;
}

static bool run_for_output(Benchmark *benchmark, size_t index) {
    bool ok = restore(benchmark) && announce(benchmark, "running", index) &&
              launch(benchmark, index) && finish(benchmark) &&
              announce(benchmark, "preparing", index);
    for (size_t i = 0; ok && i < benchmark->trial->buffer_count; i++)
        ok = !benchmark->trial->buffers[i].is_written || read_back(benchmark, index, i);
    return ok;
}

static json_t *compare_outputs(const Benchmark *benchmark) {
    const KernelTrial *trial = benchmark->trial;
    json_t *buffers = json_array();
    for (size_t i = 0; i < trial->buffer_count; i++) {
        const DeviceBuffer *held = &benchmark->held[i];
        json_array_append_new(
            buffers, held->is_changed && !trial->buffers[i].is_scratch
                         ? contents_compare(&trial->buffers[i],
                                            (Outputs){held->before, held->after[0], held->after[1]},
                                            trial->rtol, trial->atol)
                         : json_null());
    }
    return buffers;
}

static bool prepare_evictor(Benchmark *benchmark) {
    CompileUnit *unit = compile_unit_for_probe(EVICTOR);
    bool ok = load(benchmark, MAX_CONTENDERS, unit, &benchmark->evictor);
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

static bool time_once(Benchmark *benchmark, size_t index, json_t *times) {
    const Device *device = benchmark->device;
    int64_t ns = 0;
    bool ok =
        restore(benchmark) && announce(benchmark, "running", index) && evict(benchmark) &&
        check(benchmark, benchmark->driver->cuEventRecord(device->began, NULL), "timing") &&
        launch(benchmark, index) &&
        check(benchmark, benchmark->driver->cuEventRecord(device->ended, NULL), "timing") &&
        finish(benchmark) &&
        check(benchmark, device_elapsed_ns(device, device->began, device->ended, &ns), "timing");
    json_array_append_new(times, json_integer(ns));
    return ok;
}

static json_t *describe(const Benchmark *benchmark, size_t index) {
    static const struct {
        const char *name;
        CUfunction_attribute attribute;
    } traits[] = {{"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
                  {"local_bytes", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
                  {"static_shared_bytes", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
                  {"max_threads_per_block", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK}};
    const KernelLaunchSpec *contender = &benchmark->trial->contenders[index];
    const uint32_t *block = contender->block;
    json_t *json = json_pack("{s[]}", "times_ns");
    int value;
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (!benchmark->driver->cuFuncGetAttribute(&value, traits[i].attribute,
                                                   benchmark->functions[index]))
            put_number(json, traits[i].name, value);
    if (!benchmark->driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &value, benchmark->functions[index], (int)(block[0] * block[1] * block[2]),
            contender->shared_bytes))
        put_number(json, "blocks_per_sm", value);
    return json;
}

static void take_times(Benchmark *benchmark, json_t *contenders) {
    bool ok = prepare_evictor(benchmark);
    double enough = now_seconds() + TIMING_S;
    for (int round = 0;
         ok && round < MAX_TIMINGS && (round < FEWEST_TIMINGS || now_seconds() < enough); round++)
        for (size_t i = 0; ok && i < benchmark->trial->contender_count; i++)
            ok =
                time_once(benchmark, i, json_object_get(json_array_get(contenders, i), "times_ns"));
}

static void clean_up(Benchmark *benchmark) {
    for (DeviceBuffer *held = benchmark->held; held < benchmark->held + MAX_KERNEL_PARAMETERS;
         held++) {
        if (held->address)
            benchmark->driver->cuMemFree(held->address);
        free(held->before);
        for (size_t i = 0; i < MAX_CONTENDERS; i++)
            free(held->after[i]);
    }
    if (benchmark->evicted)
        benchmark->driver->cuMemFree(benchmark->evicted);
    for (size_t i = 0; i < COUNT_OF(benchmark->modules); i++)
        if (benchmark->modules[i])
            benchmark->driver->cuModuleUnload(benchmark->modules[i]);
}

json_t *benchmark_run(Device *device, const KernelTrial *trial, Progress *progress,
                      JobResult *result) {
    Benchmark benchmark = {.device = device,
                           .driver = &device->driver,
                           .trial = trial,
                           .progress = progress,
                           .result = result};
    json_t *contenders = json_array(), *found = json_pack("{so}", "contenders", contenders);
    bool ok = true;
    for (size_t i = 0; ok && i < trial->contender_count; i++)
        if ((ok = load_contender(&benchmark, i)))
            json_array_append_new(contenders, describe(&benchmark, i));
    for (size_t i = 0; ok && i < trial->buffer_count; i++)
        ok = make_buffer(&benchmark, i);
    for (size_t i = 0; ok && i < trial->contender_count; i++)
        ok = (trial->profiled ? run_for_profiler : run_for_output)(&benchmark, i);
    if (ok && !trial->profiled) {
        if (trial->contender_count == MAX_CONTENDERS)
            json_object_set_new(found, "buffers", compare_outputs(&benchmark));
        take_times(&benchmark, contenders);
        json_object_set_new(found, "cold_caches", json_boolean(benchmark.evicted));
    }
    clean_up(&benchmark);
    return found;
}
