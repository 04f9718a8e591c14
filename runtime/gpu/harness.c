/* The kernels are queued on the default stream, and only the two measurements wait for them. */
#include "runtime/gpu/harness.h"

#include <stdatomic.h>

#include "runtime/base/memory.h"

enum { BLOCK = 256, MOST_TASK_BLOCKS = 1024, ELEMENTS_A_THREAD = 4 };
/* Reading this much memory replaces all that is in the L2 cache of any current GPU. */
enum { EVICTED_BYTES = 256 << 20, EVICTED_BYTES_A_THREAD = 16 };
/* More blocks than any GPU has SMs, so that each SM gets one. */
enum { DIRTYING_BLOCKS = 512, DIRTYING_THREADS = 1024, DEFAULT_SHARED_BYTES = 48 << 10 };
/* The driver may wait for the GPU while it queues a launch, so the GPU must not wait for ever. */
enum { MOST_HELD_NS = 5000000 };
/* This is longer than the time slice that a process usually gets. */
enum { WATCHED_NS = 6000000 };
enum { ROOF_TRIES = 3, FMA_BLOCKS = 16384, FMA_ROUNDS = 64, FLOPS_A_ROUND = 128 };

static CUresult launch(const Harness *harness, CUfunction kernel, unsigned blocks, unsigned threads,
                       void *parameters[]) {
    unsigned shared_bytes = kernel == harness->dirty_and_wait ? harness->shared_bytes : 0;
    return harness->device->driver.cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes,
                                                  NULL, parameters, NULL);
}

/* The driver's figure is only where the search starts. Only the driver's refusal is trusted. */
static void take_most_shared_memory(Harness *harness) {
    const Device *device = harness->device;
    double claimed = number_in(device->claims, "shared_per_block_optin_bytes");
    int bytes = (int)fmin(1 << 20, fmax(DEFAULT_SHARED_BYTES, claimed));
    while (bytes > DEFAULT_SHARED_BYTES &&
           device->driver.cuFuncSetAttribute(
               harness->dirty_and_wait, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes))
        bytes -= 1024;
    harness->shared_bytes = (unsigned)bytes;
}

CUresult harness_load(Harness *harness, Device *device, const Code *code) {
    if (harness->module)
        return CUDA_SUCCESS;
    *harness = (Harness){.device = device};
    const struct {
        CUfunction *function;
        const char *name;
    } kernels[] = {{&harness->buffer_task, "sonde_buffer_task"},
                   {&harness->evict, "sonde_evict"},
                   {&harness->dirty_and_wait, "sonde_dirty_and_wait"},
                   {&harness->watch, "sonde_watch"},
                   {&harness->multiply_add, "sonde_multiply_add"}};
    CUresult status = device->driver.cuModuleLoadData(&harness->module, code->image);
    for (size_t i = 0; !status && i < COUNT_OF(kernels); i++)
        status = device->driver.cuModuleGetFunction(kernels[i].function, harness->module,
                                                    kernels[i].name);
    if (status)
        harness_free(harness);
    else
        take_most_shared_memory(harness);
    return status;
}

void harness_free(Harness *harness) {
    if (harness->evicted)
        harness->device->driver.cuMemFree(harness->evicted);
    if (harness->module)
        harness->device->driver.cuModuleUnload(harness->module);
    *harness = (Harness){0};
}

CUresult harness_enqueue_task(const Harness *harness, BufferTask task) {
    Bits work = task.count;
    if (task.kind == TASK_FILL || task.kind == TASK_CHECK_GUARDS)
        work += task.bytes_before + task.bytes_after;
    Bits blocks = work / BLOCK / ELEMENTS_A_THREAD + 1;
    if (blocks > MOST_TASK_BLOCKS)
        blocks = MOST_TASK_BLOCKS;
    return launch(harness, harness->buffer_task, (unsigned)blocks, BLOCK, (void *[]){&task});
}

/* In this form of the bitonic sort every step orders upward, so the count need not be a power of
 * two. The first step of each stage pairs an element with its mirror image in its run. */
CUresult harness_enqueue_sort(const Harness *harness, BufferTask task) {
    CUresult status = CUDA_SUCCESS;
    task.kind = TASK_SORT_STEP;
    for (Bits half = 1; !status && half < task.count; half *= 2) {
        task.partner_mask = 2 * half - 1;
        status = harness_enqueue_task(harness, task);
        for (task.partner_mask = half / 2; !status && task.partner_mask; task.partner_mask /= 2)
            status = harness_enqueue_task(harness, task);
    }
    return status;
}

/* The memory holds NaN, because L1 and shared memory are one array, and some of it may stay there.
 */
CUresult harness_prepare_eviction(Harness *harness) {
    const Driver *driver = &harness->device->driver;
    if (harness->evicted)
        return CUDA_SUCCESS;
    if (driver->cuMemAlloc(&harness->evicted, EVICTED_BYTES) == CUDA_SUCCESS)
        return driver->cuMemsetD32Async(harness->evicted, UINT32_MAX, EVICTED_BYTES / 4, NULL);
    harness->evicted = 0;
    return CUDA_SUCCESS;
}

static CUresult enqueue_eviction(Harness *harness) {
    return launch(harness, harness->evict, EVICTED_BYTES / EVICTED_BYTES_A_THREAD / BLOCK, BLOCK,
                  (void *[]){&harness->evicted});
}

CUresult harness_hold(Harness *harness) {
    Device *device = harness->device;
    /* A GPU older than Ampere has no persisting lines, and refuses this. */
    device->driver.cuCtxResetPersistingL2Cache();
    CUresult status = device_pin(device, sizeof harness->ticket);
    if (!status && harness->evicted)
        status = enqueue_eviction(harness);
    if (status)
        return status;
    harness_let_run(harness); /* The gate must not hold the next ticket by chance. */
    harness->ticket++;
    unsigned words = harness->shared_bytes / 4, most_ns = MOST_HELD_NS;
    return launch(harness, harness->dirty_and_wait, DIRTYING_BLOCKS, DIRTYING_THREADS,
                  (void *[]){&words, &device->pinned, &harness->ticket, &most_ns});
}

void harness_let_run(const Harness *harness) {
    atomic_store((atomic_uint *)harness->device->pinned, harness->ticket);
}

static void note_throttling(const Device *device, TimingConditions *conditions) {
    json_t *sensors = nvml_sense(device->nvml), *reasons = member(sensors, "restraints");
    for (size_t i = 0; string_at(reasons, i); i++) {
        const char *reason = string_at(reasons, i);
        /* A clock that is set, as by a lock, is steady, and so is fair to both kernels. */
        if (!ends_with(reason, "setting") && !string_list_has(&conditions->throttling, reason))
            string_list_add(&conditions->throttling, reason);
    }
    json_decref(sensors);
}

CUresult harness_watch(const Harness *harness, TimingConditions *conditions) {
    Device *device = harness->device;
    note_throttling(device, conditions);
    double other_clients = (double)nvml_mps_clients(device->nvml) - 1;
    conditions->other_mps_clients = fmax(conditions->other_mps_clients, other_clients);
    unsigned duration_ns = WATCHED_NS;
    Bits pause_ns = 0;
    CUresult status =
        launch(harness, harness->watch, 1, 1, (void *[]){&device->records, &duration_ns});
    if (!status)
        status = device->driver.cuMemcpyDtoH(&pause_ns, device->records, sizeof pause_ns);
    conditions->longest_pause_ns = fmax(conditions->longest_pause_ns, (double)pause_ns);
    return status;
}

static CUresult enqueue_multiply_adds(Harness *harness) {
    unsigned rounds = FMA_ROUNDS;
    float factor = 0.5F;
    return launch(harness, harness->multiply_add, FMA_BLOCKS, BLOCK,
                  (void *[]){&harness->device->records, &rounds, &factor});
}

/* Raises `rate` to the best of a few launches that each do this much work. */
static CUresult measure_rate(Harness *harness, CUresult (*enqueue)(Harness *), double work,
                             double *rate) {
    const Device *device = harness->device;
    const Driver *driver = &device->driver;
    CUresult status = CUDA_SUCCESS;
    for (int i = 0; !status && i < ROOF_TRIES; i++) {
        int64_t ns = 0;
        status = harness_hold(harness);
        if (status)
            break;
        driver->cuEventRecord(device->began, NULL);
        status = enqueue(harness);
        driver->cuEventRecord(device->ended, NULL);
        harness_let_run(harness);
        if (!status)
            status = driver->cuStreamSynchronize(NULL);
        if (!status)
            status = device_elapsed_ns(device, device->began, device->ended, &ns);
        if (ns > 0)
            *rate = fmax(*rate, 1e9 * work / (double)ns);
    }
    return status;
}

CUresult harness_measure_roofs(Harness *harness, TimingConditions *conditions) {
    double flops = (double)FMA_BLOCKS * BLOCK * FMA_ROUNDS * FLOPS_A_ROUND;
    CUresult status = measure_rate(harness, enqueue_multiply_adds, flops, &conditions->fp32_flops);
    if (!status && harness->evicted)
        status = measure_rate(harness, enqueue_eviction, EVICTED_BYTES, &conditions->dram_bytes);
    return status;
}
