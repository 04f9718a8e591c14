/* Opens a GPU and manages its memory. Starting CUDA is slow, so NVRTC is loaded on a second thread
 * while the driver initialises, and NVML is queried on one while the context is created. The
 * architecture to compile for is chosen by testing which code the driver will load. */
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

/* A function that runs on its own thread. If no thread can be created, it runs on the caller's. */
typedef struct {
    pthread_t thread;
    bool threaded;
} BackgroundTask;

static BackgroundTask task_start(void *(*work)(void *), void *argument) {
    BackgroundTask task;
    task.threaded = pthread_create(&task.thread, NULL, work, argument) == 0;
    if (!task.threaded)
        work(argument);
    return task;
}

static void task_finish(BackgroundTask task) {
    if (task.threaded)
        pthread_join(task.thread, NULL);
}

static CompileUnit *empty_kernel(void) {
    return compile_unit_for_probe("extern \"C\" __global__ void nothing() {}");
}

/* NVRTC's first compile is several times slower than later ones, so an empty kernel is compiled
 * here while the main thread waits for cuInit. */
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
    BackgroundTask task = task_start(start_compiler, &start);
    bool found = driver_pick_device(&device->driver, index, handle, error);
    task_finish(task);
    device->compiler = start.compiler;
    device->missing = found ? MISSING_NVRTC : MISSING_GPU;
    if (!found)
        return false;
    return start.compiler || FAIL(error, "%s", start.error.message);
}

static int claimed_architecture(json_t *claims) {
    Fields fields = fields_of(claims, NULL, &(Error){0});
    return (int)(10 * field_integer_or(fields, "compute_capability_major", 0, 99, 0) +
                 field_integer_or(fields, "compute_capability_minor", 0, 9, 0));
}

static bool make_context(Device *device, CUdevice handle, Error *error) {
    const Driver *driver = &device->driver;
    CUresult code = driver->cuDevicePrimaryCtxRetain(&device->context, handle);
    if (!code)
        code = driver->cuCtxSetCurrent(device->context);
    if (!code)
        code = driver->cuEventCreate(&device->began, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuEventCreate(&device->ended, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuEventCreate(&device->opened, CU_EVENT_DEFAULT);
    if (!code)
        code = driver->cuMemAlloc(&device->records, MAX_RECORDS * sizeof(Record));
    return driver_check(driver, code, "cannot create a CUDA context on the GPU", error);
}

static bool loads_empty_kernel(const Driver *driver, const Code *code, Error *error) {
    if (!code->image)
        return FAIL(error, "%s", code->log);
    CUmodule module;
    if (!driver_check(driver, driver->cuModuleLoadData(&module, code->image),
                      "loading a test kernel", error))
        return false;
    CUfunction function;
    CUresult found = driver->cuModuleGetFunction(&function, module, "nothing");
    driver->cuModuleUnload(module);
    return driver_check(driver, found, "loading a test kernel", error);
}

/* Tests whether the driver accepts code for this target, by compiling and loading an empty kernel.
 */
static bool can_load(Device *device, CodeTarget target, Error *error) {
    CompileUnit *unit = empty_kernel();
    const Code *code = compile_pool_get(device->pool, unit, target);
    compile_unit_free(unit);
    return loads_empty_kernel(&device->driver, code, error);
}

/* Only the target's very chip loads its specific code. The driver is asked to load some, because
 * the compute capability that it reports may be wrong. */
static bool is_later_chip(Device *device) {
    if (!target_allows_specific_code(device->target))
        return false;
    CompileUnit *unit = empty_kernel();
    unit->is_specific = true;
    const Code *code = compile_pool_get(device->pool, unit, device->target);
    compile_unit_free(unit);
    return !loads_empty_kernel(&device->driver, code, &(Error){0});
}

/* A cubin also loads on newer architectures of the same major version, where it may not use all of
 * the hardware. The driver may report too old an architecture, so the newer ones are tried too. */
static void prefer_newer_architecture(Device *device) {
    size_t count;
    const int *architectures = compiler_architectures(device->compiler, &count);
    int claimed = device->target.architecture;
    for (size_t i = count; i-- > 0 && architectures[i] > claimed;) {
        CodeTarget later = {.architecture = architectures[i], .form = CODE_CUBIN};
        if (later.architecture / 10 == claimed / 10 && can_load(device, later, &(Error){0})) {
            device->target = later;
            return;
        }
    }
}

/* The compute capability that the driver reports may be wrong, so the target is confirmed by
 * loading code for it. If that fails, the target becomes the newest cubin that loads, or else the
 * newest PTX that loads. */
static bool choose_target(Device *device, Error *error) {
    if (device->target.form == CODE_CUBIN && can_load(device, device->target, error)) {
        prefer_newer_architecture(device);
        return true;
    }
    size_t count;
    const int *architectures = compiler_architectures(device->compiler, &count);
    for (CodeForm form = CODE_CUBIN; form <= CODE_PTX; form++) {
        for (size_t i = count; i-- > 0;) {
            device->target = (CodeTarget){.architecture = architectures[i], .form = form};
            if (can_load(device, device->target, error)) {
                *error = (Error){0};
                return true;
            }
        }
    }
    return FAIL_WITHIN(error, "this GPU and its driver cannot load any code that NVRTC %s compiles",
                       compiler_version(device->compiler));
}

static void *query_nvml(void *argument) {
    Device *device = argument;
    device->nvml = nvml_open(string_in(device->claims, "uuid"));
    device->nvml_claims = nvml_claims(device->nvml);
    device->health = nvml_health(device->nvml);
    return NULL;
}

/* Any one sign of MPS is enough. A false positive is cheap: sonde then waits for a late kernel
 * instead of killing the worker. */
static bool is_under_mps(const Device *device) {
    const char *pipes = getenv("CUDA_MPS_PIPE_DIRECTORY");
    char *control = format_string("%s/control", pipes ? pipes : "/tmp/nvidia-mps");
    json_t *claim = json_object_get(device->claims, "mps_enabled");
    bool under =
        json_integer_value(claim) || nvml_mps_clients(device->nvml) || access(control, F_OK) == 0;
    free(control);
    return under;
}

static bool make_context_and_query_nvml(Device *device, CUdevice handle, Error *error) {
    BackgroundTask task = task_start(query_nvml, device);
    bool made = make_context(device, handle, error);
    task_finish(task);
    device->under_mps = is_under_mps(device);
    return made;
}

/* Starts compiling the kernels that will confirm the target, if it is the right one. */
static void prepare_empty_kernels(Device *device) {
    CompileUnit *unit = empty_kernel();
    compile_pool_prepare(device->pool, unit, device->target);
    unit->is_specific = true;
    if (target_allows_specific_code(device->target))
        compile_pool_prepare(device->pool, unit, device->target);
    compile_unit_free(unit);
}

bool device_open(Device *device, int index, const CompileUnits *upcoming, HelperOptions helpers,
                 Error *error) {
    *device = (Device){.index = index, .missing = MISSING_DRIVER};
    CUdevice handle = 0;
    if (!driver_load(&device->driver, error) ||
        !find_gpu_and_compiler(device, index, &handle, error))
        return false;
    device->handle = handle;
    device->claims = driver_claims(&device->driver, handle);
    device->target = compiler_target_for(device->compiler, claimed_architecture(device->claims));
    device->pool = compile_pool_start(device->compiler);
    prepare_empty_kernels(device);
    for (size_t i = 0; i < upcoming->count; i++)
        compile_pool_prepare(device->pool, upcoming->items[i], device->target);
    helpers.driver_version = device->driver.version;
    if (helpers.timeout_s > 0)
        device->helper_count = compile_pool_start_helpers(device->pool, helpers);
    device->missing = MISSING_GPU;
    if (!make_context_and_query_nvml(device, handle, error))
        return false;
    device->missing = choose_target(device, error) ? MISSING_NOTHING : MISSING_NVRTC;
    if (device->missing != MISSING_NOTHING)
        return false;
    device->target.is_for_later_chip = is_later_chip(device);
    return true;
}

bool device_open_peer(Device *device, int index, Error *error) {
    bool is_open = peer_open(&device->peer, &device->driver, device->handle, device->context, index,
                             device->claims, error);
    if (!is_open)
        device->missing = MISSING_GPU;
    return is_open;
}

void device_prepare(Device *device, const CompileUnits *units) {
    compile_pool_prepare_first(device->pool, units, device->target);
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

/* Linux places pages on the CPU socket of the thread that first touches them, and the GPU reaches
 * another socket's memory more slowly. The thread therefore moves to the GPU's socket while it
 * allocates. */
static CUresult pin_near_gpu(Device *device, size_t bytes) {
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
    CUresult code = pin_near_gpu(device, bytes);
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
    if (device->stamp_slots)
        device->driver.cuMemFree(device->stamp_slots);
    if (device->stamp_module)
        device->driver.cuModuleUnload(device->stamp_module);
    compile_pool_stop(device->pool);
    compiler_close(device->compiler);
    json_decref(device->claims);
    json_decref(device->nvml_claims);
    json_decref(device->health);
    nvml_close(device->nvml);
    *device = (Device){0};
}
