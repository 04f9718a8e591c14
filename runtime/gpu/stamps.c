/* The stamp kernel is launched with many more blocks than there are SMs, so every SM gets one. An
 * SM's counter keeps running between launches, so the difference between its two stamps is the
 * step's duration in cycles, plus a fixed cost of launching. */
#include "runtime/gpu/stamps.h"

#include "runtime/base/memory.h"

static const char STAMP_KERNEL[] =
    "extern \"C\" __global__ void sonde_stamp(long long *slots, unsigned linger_cycles) {\n"
    "    unsigned sm;\n"
    "    long long began, now;\n"
    "    asm volatile(\"mov.u32 %0, %%smid;\" : \"=r\"(sm));\n"
    "    asm volatile(\"mov.u64 %0, %%clock64;\" : \"=l\"(began));\n"
    "    if (threadIdx.x == 0 && sm < 1024) slots[sm] = began;\n"
    "    do asm volatile(\"mov.u64 %0, %%clock64;\" : \"=l\"(now));\n"
    "    while (now - began < linger_cycles);\n"
    "}\n";
static_assert(STAMP_SLOTS == 1024, "the kernel above holds this number too");

typedef struct {
    unsigned grid, block, linger_cycles;
} StampLaunch;
/* To count the SMs, the blocks linger until the GPU is full, so that none can be missed. */
static const StampLaunch QUICK = {512, 32, 0}, CENSUS = {8192, 256, 20000};

/* This keeps the GPU waiting while the host queues the stamps and the step. They then run back to
 * back, and the host's delays are not timed. */
static const StampLaunch DELAY = {1, 32, 300000};

typedef struct {
    int64_t cycles[2][STAMP_SLOTS]; /* by StampMoment and SM id; 0 where there is no such SM */
} Slots;

static CUresult load_kernel(Device *device) {
    CompileUnit *unit = compile_unit_for_probe(STAMP_KERNEL);
    const Code *code = compile_pool_get(device->pool, unit, device->target);
    compile_unit_free(unit);
    if (!code->image)
        return CUDA_ERROR_INVALID_PTX;
    CUresult status = device->driver.cuModuleLoadData(&device->stamp_module, code->image);
    if (!status)
        status = device->driver.cuModuleGetFunction(&device->stamp_kernel, device->stamp_module,
                                                    "sonde_stamp");
    return status;
}

CUresult stamps_prepare(Device *device) {
    const Driver *driver = &device->driver;
    CUresult status = device->stamp_kernel ? CUDA_SUCCESS : load_kernel(device);
    if (!status && !device->stamp_slots)
        status = driver->cuMemAlloc(&device->stamp_slots, sizeof(Slots));
    if (!status)
        status = driver->cuMemsetD32Async(device->stamp_slots, 0, sizeof(Slots) / 4, NULL);
    return status;
}

static CUresult launch_stamp(const Device *device, StampMoment moment, StampLaunch launch) {
    CUdeviceptr slots = device->stamp_slots + moment * sizeof(Slots) / 2;
    void *parameters[] = {&slots, &launch.linger_cycles};
    return device->driver.cuLaunchKernel(device->stamp_kernel, launch.grid, 1, 1, launch.block, 1,
                                         1, 0, NULL, parameters, NULL);
}

CUresult stamps_enqueue_delay(const Device *device) {
    return launch_stamp(device, STAMP_BEFORE, DELAY);
}

CUresult stamps_enqueue(const Device *device, StampMoment moment, WorkerCheck check) {
    return launch_stamp(device, moment,
                        moment == STAMP_AFTER && check == WORKER_CHECK_SMS ? CENSUS : QUICK);
}

static int64_t cycles_on_sm(const Slots *slots, int64_t sm) {
    if (sm < 0 || sm >= STAMP_SLOTS)
        return 0;
    int64_t before = slots->cycles[STAMP_BEFORE][sm], after = slots->cycles[STAMP_AFTER][sm];
    return before > 0 && after > before ? after - before : 0;
}

/* SMs do not share one clock: those that use their tensor cores can run 10% slower than the rest.
 * So this is the count on the SM of the slowest record or, if that has none, on the first SM that
 * has.
 */
static int64_t cycles_between_stamps(const Slots *slots, const Run *run) {
    const Record *slowest = NULL;
    for (const Record *record = run->records; record < run->records + run->record_count; record++)
        if (!slowest || record->cycles > slowest->cycles)
            slowest = record;
    int64_t cycles = slowest ? cycles_on_sm(slots, slowest->sm) : 0;
    for (int64_t sm = 0; !cycles && sm < STAMP_SLOTS; sm++)
        cycles = cycles_on_sm(slots, sm);
    return cycles;
}

static void count_sms(const Slots *slots, Run *run) {
    const int64_t *census = slots->cycles[STAMP_AFTER];
    for (size_t sm = 0; sm < STAMP_SLOTS; sm++)
        run->worker_sms += census[sm] != 0;
    for (size_t i = 0; i < run->record_count; i++) {
        int64_t sm = run->records[i].sm;
        run->unknown_sm_records += sm < 0 || sm >= STAMP_SLOTS || !census[sm];
    }
}

CUresult stamps_collect(const Device *device, WorkerCheck check, Run *run) {
    Slots slots;
    CUresult status = device->driver.cuMemcpyDtoH(&slots, device->stamp_slots, sizeof slots);
    if (status)
        return status;
    if (check == WORKER_CHECK_SMS)
        count_sms(&slots, run);
    else
        run->worker_cycles = cycles_between_stamps(&slots, run);
    return CUDA_SUCCESS;
}
