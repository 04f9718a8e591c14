#include "runtime/gpu/device.h"

#include <math.h>
#include <pthread.h>
#include <unistd.h>

#include "runtime/base/memory.h"
#include "runtime/worker/job.h"

typedef struct {
    int driver_version;
    Compiler *compiler;
    Error error;
} CompilerStart;

/* Work that is done on a thread of its own if one can be had, and else at once. */
typedef struct {
    pthread_t thread;
    bool threaded;
} Errand;

static Errand errand_start(void *(*work)(void *), void *argument) {
    Errand errand;
    errand.threaded = pthread_create(&errand.thread, NULL, work, argument) == 0;
    if (!errand.threaded)
        work(argument);
    return errand;
}

static void errand_finish(Errand errand) {
    if (errand.threaded)
        pthread_join(errand.thread, NULL);
}

static CompileUnit *empty_kernel(void) {
    return compile_unit_for_probe("extern \"C\" __global__ void nothing() {}");
}

/* NVRTC's first compile is several times slower than the rest, so it is spent during cuInit. */
static void *start_compiler(void *argument) {
    CompilerStart *start = argument;
    start->compiler = compiler_open(start->driver_version, &start->error);
    if (start->compiler) {
        CompileUnit *unit = empty_kernel();
        Code code =
            compiler_compile(start->compiler, unit, compiler_target_for(start->compiler, 0));
        code_free(&code);
        compile_unit_free(unit);
    }
    return NULL;
}

static bool find_gpu_and_compiler(Device *device, int index, CUdevice *handle, Error *error) {
    CompilerStart start = {.driver_version = device->driver.version};
    Errand errand = errand_start(start_compiler, &start);
    bool found = driver_pick_device(&device->driver, index, handle, error);
    errand_finish(errand);
    device->compiler = start.compiler;
    device->missing = found ? MISSING_NVRTC : MISSING_GPU;
    return found && (start.compiler || FAIL(error, "%s", start.error.message));
}

static int claimed_architecture(json_t *claims) {
    Fields fields = fields_of(claims, NULL, &(Error){0});
    return (int)(10 * field_integer_or(fields, "compute_capability_major", 0, 99, 0) +
                 field_integer_or(fields, "compute_capability_minor", 0, 9, 0));
}

static bool make_context(Device *device, CUdevice handle, Error *error) {
    const Driver *driver = &device->driver;
    CUcontext context;
    CUresult code = driver->cuDevicePrimaryCtxRetain(&context, handle);
    if (!code)
        code = driver->cuCtxSetCurrent(context);
    if (!code)
        code = driver->cuEventCreate(&device->began, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuEventCreate(&device->ended, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuEventCreate(&device->opened, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuMemAlloc(&device->records, MAX_RECORDS * sizeof(Record));
    return driver_check(driver, code, "the GPU gave no context", error);
}

static bool loads(Device *device, CodeTarget target, Error *error) {
    const Driver *driver = &device->driver;
    CompileUnit *unit = empty_kernel();
    const Code *code = compile_pool_get(device->pool, unit, target);
    compile_unit_free(unit);
    if (!code->image)
        return FAIL(error, "%s", code->log);
    CUmodule module;
    if (!driver_check(driver, driver->cuModuleLoadData(&module, code->image), "loading", error))
        return false;
    CUfunction function;
    CUresult found = driver->cuModuleGetFunction(&function, module, "nothing");
    driver->cuModuleUnload(module);
    return driver_check(driver, found, "loading", error);
}

/* A cubin also loads on later chips of its generation, where it may leave lanes idle. */
static void prefer_later_chips(Device *device) {
    size_t count;
    const int *architectures = compiler_architectures(device->compiler, &count);
    int claimed = device->target.architecture;
    for (size_t i = count; i-- > 0 && architectures[i] > claimed;) {
        CodeTarget later = {architectures[i], CODE_CUBIN};
        if (later.architecture / 10 == claimed / 10 && loads(device, later, &(Error){0})) {
            device->target = later;
            return;
        }
    }
}

/* The compute capability is only a claim. Code that the driver takes is the proof: the newest cubin
 * that loads, else the newest PTX. */
static bool settle_target(Device *device, Error *error) {
    if (device->target.form == CODE_CUBIN && loads(device, device->target, error)) {
        prefer_later_chips(device);
        return true;
    }
    size_t count;
    const int *architectures = compiler_architectures(device->compiler, &count);
    for (CodeForm form = CODE_CUBIN; form <= CODE_PTX; form++) {
        for (size_t i = count; i-- > 0;) {
            device->target = (CodeTarget){architectures[i], form};
            if (loads(device, device->target, error)) {
                *error = (Error){0};
                return true;
            }
        }
    }
    return FAIL_WITHIN(error, "this GPU and its driver run nothing that NVRTC %s makes",
                       compiler_version(device->compiler));
}

static void *ask_nvml(void *argument) {
    Device *device = argument;
    device->nvml = nvml_open(string_in(device->claims, "uuid"));
    device->nvml_claims = nvml_claims(device->nvml);
    device->health = nvml_health(device->nvml);
    return NULL;
}

/* Any one sign will do: taking a card to be under MPS only costs patience. */
static bool is_under_mps(const Device *device) {
    const char *pipes = getenv("CUDA_MPS_PIPE_DIRECTORY");
    char *control = format_string("%s/control", pipes ? pipes : "/tmp/nvidia-mps");
    json_t *claim = json_object_get(device->claims, "mps_enabled");
    bool under =
        json_integer_value(claim) || nvml_mps_clients(device->nvml) || access(control, F_OK) == 0;
    free(control);
    return under;
}

static bool make_context_and_ask_nvml(Device *device, CUdevice handle, Error *error) {
    Errand errand = errand_start(ask_nvml, device);
    bool made = make_context(device, handle, error);
    errand_finish(errand);
    device->under_mps = is_under_mps(device);
    return made;
}

bool device_open(Device *device, int index, const CompileUnits *upcoming, Error *error) {
    *device = (Device){.missing = MISSING_DRIVER};
    CUdevice handle = 0;
    if (!driver_load(&device->driver, error) ||
        !find_gpu_and_compiler(device, index, &handle, error))
        return false;
    device->claims = driver_claims(&device->driver, handle);
    device->target = compiler_target_for(device->compiler, claimed_architecture(device->claims));
    device->pool = compile_pool_start(device->compiler);
    CompileUnit *first = empty_kernel();
    compile_pool_prepare(device->pool, first, device->target);
    compile_unit_free(first);
    device_prepare(device, upcoming);
    device->missing = MISSING_GPU;
    if (!make_context_and_ask_nvml(device, handle, error))
        return false;
    device->missing = settle_target(device, error) ? MISSING_NOTHING : MISSING_NVRTC;
    return device->missing == MISSING_NOTHING;
}

void device_prepare(Device *device, const CompileUnits *units) {
    for (size_t i = 0; i < units->count; i++)
        compile_pool_prepare(device->pool, units->items[i], device->target);
}

void device_release(Device *device) {
    if (device->arena_bytes)
        device->driver.cuMemFree(device->arena);
    device->arena_bytes = 0;
}

CUresult device_reserve(Device *device, size_t bytes) {
    if (bytes <= device->arena_bytes)
        return CUDA_SUCCESS;
    device_release(device);
    CUresult code = device->driver.cuMemAlloc(&device->arena, bytes);
    device->arena_bytes = code == CUDA_SUCCESS ? bytes : 0;
    return code;
}

/* Pages go to the socket of the thread that first touches them, and the other socket's are slower.
 */
static CUresult pin_near_card(Device *device, size_t bytes) {
    cpu_set_t allowed, near;
    bool has_moved =
        nvml_near_cpus(device->nvml, &near) && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    if (has_moved) {
        CPU_AND(&near, &near, &allowed);
        has_moved = sched_setaffinity(0, sizeof near, &near) == 0;
    }
    CUresult code =
        device->driver.cuMemHostAlloc(&device->pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    if (has_moved)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return code;
}

CUresult device_pin(Device *device, size_t bytes) {
    if (bytes <= device->pinned_bytes)
        return CUDA_SUCCESS;
    if (device->pinned_bytes)
        device->driver.cuMemFreeHost(device->pinned);
    CUresult code = pin_near_card(device, bytes);
    device->pinned_bytes = code == CUDA_SUCCESS ? bytes : 0;
    return code;
}

CUresult device_elapsed_ns(const Device *device, CUevent from, CUevent to, int64_t *ns) {
    float milliseconds = 0;
    CUresult code = device->driver.cuEventElapsedTime(&milliseconds, from, to);
    *ns = llround(fmax(0, (double)milliseconds * 1e6));
    return code;
}

void device_close(Device *device) {
    compile_pool_stop(device->pool);
    compiler_close(device->compiler);
    json_decref(device->claims);
    json_decref(device->nvml_claims);
    json_decref(device->health);
    nvml_close(device->nvml);
    *device = (Device){0};
}
