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
} Held;

typedef struct {
    Device *device;
    const Driver *driver;
    const KernelTrial *trial;
    Progress *progress;
    JobResult *result;
    CUmodule modules[MAX_CONTENDERS + 1];
    CUfunction functions[MAX_CONTENDERS], evictor;
    CUdeviceptr evicted; /* 0 if there is no room for it */
    Held held[MAX_KERNEL_PARAMETERS];
} Contest;

static bool check(Contest *contest, CUresult code, const char *doing) {
    return result_check(contest->result, contest->driver, code, doing);
}

static bool announce(Contest *contest, const char *stage, size_t contender) {
    json_t *message = json_pack("{ss sI}", "stage", stage, "contender", (json_int_t)contender);
    return contest->progress->tell(contest->progress, message);
}

static bool load(Contest *contest, size_t slot, json_t *unit, CUfunction *function) {
    const Code *code = compile_pool_get(contest->device->pool, unit, contest->device->target);
    const char *symbol = string_at(code->symbols, 0) ? string_at(code->symbols, 0) : "sonde_evict";
    if (!code->image)
        job_result_fail(contest->result, OUTCOME_COMPILE_ERROR, code->log);
    return code->image &&
           check(contest, contest->driver->cuModuleLoadData(&contest->modules[slot], code->image),
                 "loading the code") &&
           check(contest,
                 contest->driver->cuModuleGetFunction(function, contest->modules[slot], symbol),
                 "finding the kernel");
}

static bool load_contender(Contest *contest, size_t index) {
    const Contender *contender = &contest->trial->contenders[index];
    return announce(contest, "preparing", index) &&
           load(contest, index, contender->unit, &contest->functions[index]) &&
           (!contender->shared_bytes ||
            check(contest,
                  contest->driver->cuFuncSetAttribute(
                      contest->functions[index], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      (int)contender->shared_bytes),
                  "asking for that much shared memory"));
}

static size_t guarded_bytes(const Contest *contest, size_t index) {
    return buffer_bytes(&contest->trial->buffers[index]) + GUARD_BYTES;
}

static bool upload(Contest *contest, size_t index) {
    const Held *held = &contest->held[index];
    return check(
        contest,
        contest->driver->cuMemcpyHtoD(held->address, held->before, guarded_bytes(contest, index)),
        "filling a buffer");
}

static bool make_buffer(Contest *contest, size_t index) {
    const TrialBuffer *buffer = &contest->trial->buffers[index];
    Held *held = &contest->held[index];
    char doing[64];
    snprintf(doing, sizeof doing, "allocating a buffer of %.0f MiB",
             ceil((double)buffer_bytes(buffer) / 0x1p20));
    if (!announce(contest, "preparing", MAX_CONTENDERS) ||
        !check(contest, contest->driver->cuMemAlloc(&held->address, guarded_bytes(contest, index)),
               doing))
        return false;
    Error error = {0};
    held->before = allocate(guarded_bytes(contest, index), 1);
    /* Unlike for each buffer, so that a copy which overruns two shows too. */
    memset(held->before + buffer_bytes(buffer), 0x31 + (int)index, GUARD_BYTES);
    if (!contents_fill(buffer, index, held->before, &error))
        job_result_fail(contest->result, OUTCOME_REFUSED, error.message);
    bool ok = !error_is_set(&error) && upload(contest, index);
    if (!buffer->is_written) {
        free(held->before);
        held->before = NULL;
    }
    return ok;
}

static bool restore(Contest *contest) {
    bool ok = announce(contest, "preparing", MAX_CONTENDERS);
    for (size_t i = 0; ok && i < contest->trial->buffer_count; i++)
        ok = !contest->held[i].is_changed || upload(contest, i);
    return ok;
}

static bool launch(Contest *contest, size_t index) {
    const Contender *contender = &contest->trial->contenders[index];
    const uint32_t *grid = contender->grid, *block = contender->block;
    uint64_t values[MAX_KERNEL_PARAMETERS];
    void *parameters[MAX_KERNEL_PARAMETERS];
    for (size_t i = 0; i < contender->argument_count; i++) {
        TrialArgument argument = contender->arguments[i];
        values[i] = argument.is_buffer ? contest->held[argument.value].address : argument.value;
        parameters[i] = &values[i];
    }
    return check(contest,
                 contest->driver->cuLaunchKernel(contest->functions[index], grid[0], grid[1],
                                                 grid[2], block[0], block[1], block[2],
                                                 contender->shared_bytes, NULL, parameters, NULL),
                 "launching");
}

static bool finish(Contest *contest) {
    return check(contest, contest->driver->cuStreamSynchronize(NULL), "running");
}

static bool run_for_profiler(Contest *contest, size_t index) {
    if (!restore(contest) || !announce(contest, "running", index))
        return false;
    contest->driver->cuProfilerStart();
    bool launched = launch(contest, index);
    contest->driver->cuProfilerStop();
    for (size_t i = 0; i < contest->trial->buffer_count; i++)
        contest->held[i].is_changed = contest->trial->buffers[i].is_written;
    return launched && finish(contest);
}

static bool read_back(Contest *contest, size_t contender, size_t index) {
    Held *held = &contest->held[index];
    size_t bytes = buffer_bytes(&contest->trial->buffers[index]);
    unsigned char *after = held->after[contender] = allocate(guarded_bytes(contest, index), 1);
    if (!check(contest,
               contest->driver->cuMemcpyDtoH(after, held->address, guarded_bytes(contest, index)),
               "reading a buffer"))
        return false;
    held->is_changed = held->is_changed || memcmp(held->before, after, bytes) != 0;
    if (memcmp(held->before + bytes, after + bytes, GUARD_BYTES) == 0)
        return true;
    char *news = format_string("it writes past the end of argument %zu",
                               argument_holding(&contest->trial->contenders[contender], index));
    job_result_fail(contest->result, OUTCOME_FAULT, news);
    free(news);
    return false;
}

static bool run_for_output(Contest *contest, size_t index) {
    bool ok = restore(contest) && announce(contest, "running", index) && launch(contest, index) &&
              finish(contest) && announce(contest, "preparing", index);
    for (size_t i = 0; ok && i < contest->trial->buffer_count; i++)
        ok = !contest->trial->buffers[i].is_written || read_back(contest, index, i);
    return ok;
}

static json_t *compare_outputs(const Contest *contest) {
    const KernelTrial *trial = contest->trial;
    json_t *buffers = json_array();
    for (size_t i = 0; i < trial->buffer_count; i++) {
        const Held *held = &contest->held[i];
        json_array_append_new(
            buffers, held->is_changed && !trial->buffers[i].is_scratch
                         ? contents_compare(&trial->buffers[i],
                                            (Outputs){held->before, held->after[0], held->after[1]},
                                            trial->rtol, trial->atol)
                         : json_null());
    }
    return buffers;
}

static bool prepare_evictor(Contest *contest) {
    json_t *unit = json_pack("{ss}", "source", EVICTOR);
    bool ok = load(contest, MAX_CONTENDERS, unit, &contest->evictor);
    json_decref(unit);
    if (contest->driver->cuMemAlloc(&contest->evicted, EVICTED_BYTES) != CUDA_SUCCESS)
        contest->evicted = 0;
    return ok &&
           (!contest->evicted ||
            check(contest,
                  contest->driver->cuMemsetD32Async(contest->evicted, 0, EVICTED_BYTES / 4, NULL),
                  "clearing a buffer"));
}

static bool evict(Contest *contest) {
    return !contest->evicted ||
           check(contest,
                 contest->driver->cuLaunchKernel(
                     contest->evictor, EVICTED_BYTES / 16 / EVICTING_BLOCK, 1, 1, EVICTING_BLOCK, 1,
                     1, 0, NULL, (void *[]){&contest->evicted}, NULL),
                 "emptying the caches");
}

static bool time_once(Contest *contest, size_t index, json_t *times) {
    const Device *device = contest->device;
    int64_t ns = 0;
    bool ok =
        restore(contest) && announce(contest, "running", index) && evict(contest) &&
        check(contest, contest->driver->cuEventRecord(device->began, NULL), "timing") &&
        launch(contest, index) &&
        check(contest, contest->driver->cuEventRecord(device->ended, NULL), "timing") &&
        finish(contest) &&
        check(contest, device_elapsed_ns(device, device->began, device->ended, &ns), "timing");
    json_array_append_new(times, json_integer(ns));
    return ok;
}

static json_t *describe(const Contest *contest, size_t index) {
    static const struct {
        const char *name;
        CUfunction_attribute attribute;
    } traits[] = {{"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
                  {"local_bytes", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
                  {"static_shared_bytes", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
                  {"max_threads_per_block", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK}};
    const Contender *contender = &contest->trial->contenders[index];
    const uint32_t *block = contender->block;
    json_t *json = json_pack("{s[]}", "times_ns");
    int value;
    for (size_t i = 0; i < COUNT_OF(traits); i++)
        if (!contest->driver->cuFuncGetAttribute(&value, traits[i].attribute,
                                                 contest->functions[index]))
            put_number(json, traits[i].name, value);
    if (!contest->driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &value, contest->functions[index], (int)(block[0] * block[1] * block[2]),
            contender->shared_bytes))
        put_number(json, "blocks_per_sm", value);
    return json;
}

static void take_times(Contest *contest, json_t *contenders) {
    bool ok = prepare_evictor(contest);
    double enough = now_seconds() + TIMING_S;
    for (int round = 0;
         ok && round < MAX_TIMINGS && (round < FEWEST_TIMINGS || now_seconds() < enough); round++)
        for (size_t i = 0; ok && i < contest->trial->contender_count; i++)
            ok = time_once(contest, i, json_object_get(json_array_get(contenders, i), "times_ns"));
}

static void clean_up(Contest *contest) {
    for (Held *held = contest->held; held < contest->held + MAX_KERNEL_PARAMETERS; held++) {
        if (held->address)
            contest->driver->cuMemFree(held->address);
        free(held->before);
        for (size_t i = 0; i < MAX_CONTENDERS; i++)
            free(held->after[i]);
    }
    if (contest->evicted)
        contest->driver->cuMemFree(contest->evicted);
    for (size_t i = 0; i < COUNT_OF(contest->modules); i++)
        if (contest->modules[i])
            contest->driver->cuModuleUnload(contest->modules[i]);
}

json_t *contest_run(Device *device, const KernelTrial *trial, Progress *progress,
                    JobResult *result) {
    Contest contest = {.device = device,
                       .driver = &device->driver,
                       .trial = trial,
                       .progress = progress,
                       .result = result};
    json_t *contenders = json_array(), *found = json_pack("{so}", "contenders", contenders);
    bool ok = true;
    for (size_t i = 0; ok && i < trial->contender_count; i++)
        if ((ok = load_contender(&contest, i)))
            json_array_append_new(contenders, describe(&contest, i));
    for (size_t i = 0; ok && i < trial->buffer_count; i++)
        ok = make_buffer(&contest, i);
    for (size_t i = 0; ok && i < trial->contender_count; i++)
        ok = (trial->profiled ? run_for_profiler : run_for_output)(&contest, i);
    if (ok && !trial->profiled) {
        if (trial->contender_count == MAX_CONTENDERS)
            json_object_set_new(found, "buffers", compare_outputs(&contest));
        take_times(&contest, contenders);
        json_object_set_new(found, "cold_caches", json_boolean(contest.evicted));
    }
    clean_up(&contest);
    return found;
}
