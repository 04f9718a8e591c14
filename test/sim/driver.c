/* The Driver API as the worker uses it. Time is simulated: it moves only as launches take it. */
#include <elf.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/gpu/driver.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_FUNCTIONS = 32, MAX_BLOCKS = 80 };

struct CUevent_st {
    double at_ns;
};
struct CUfunc_st {
    char name[4 * NAME_SIZE];
    bool is_users;
    double dynamic_limit, static_bytes, extra_registers;
    bool opted_in;
};
struct CUmod_st {
    const char *image;
    size_t size;
    struct CUfunc_st functions[MAX_FUNCTIONS];
    size_t function_count;
};

static struct {
    double now_ns;
    double queued_ns, queued_at_ns; /* for keeping real time: see cuStreamSynchronize */
    bool timing;                    /* between two events */
    bool prepared;                  /* since the queue was last empty */
    bool initialised, profiling;
    CUresult poison;
    struct CUevent_st events[3];
    double allocated;
    struct {
        void *address;
        size_t bytes;
    } blocks[MAX_BLOCKS];
} gpu;

static double real_ns(void) {
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Where this library is preloaded, the clock that times launches on the host is simulated too. Only
 * in a process that uses the GPU, since some versions of libcurl time their deadlines by it. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    if (clock != CLOCK_MONOTONIC_RAW || !gpu.initialised)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){(time_t)(gpu.now_ns / 1e9), (long)fmod(gpu.now_ns, 1e9)};
    return 0;
}

double simulated_now_ns(void) { return gpu.now_ns; }

static void take_time(double ns) {
    if (gpu.queued_ns == 0)
        gpu.queued_at_ns = real_ns();
    gpu.queued_ns += ns;
    gpu.now_ns += ns;
}

CUresult cuStreamSynchronize(CUstream stream) {
    /* Without the preload the host's clock is real, so launches must take their time for real. */
    const char *preloaded = getenv("LD_PRELOAD");
    bool owns_host_clock = preloaded && strstr(preloaded, "libcuda");
    while (!owns_host_clock && real_ns() < gpu.queued_at_ns + gpu.queued_ns) {
    }
    gpu.queued_ns = 0;
    gpu.timing = false;
    gpu.prepared = false;
    slices_yield(gpu.now_ns);
    return gpu.poison;
}

CUresult cuInit(unsigned flags) {
    gpu.initialised = true;
    return profile()->devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    *name = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
            : code == CUDA_ERROR_NO_DEVICE     ? "CUDA_ERROR_NO_DEVICE"
                                               : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **meaning) {
    *meaning = "simulated";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = (int)profile()->devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    profile_choose(ordinal);
    return json_object_get(profile()->json, "broken") ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    const char *lie =
        json_string_value(json_object_get(json_object_get(profile()->json, "lies"), "name"));
    snprintf(name, (size_t)size, "%s %d", lie ? lie : profile_name(), device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    *uuid = (CUuuid){{(char)device, (char)json_number_or(profile()->json, "serial", 0)}};
    return CUDA_SUCCESS;
}

/* A lie of null makes the question fail. */
static CUresult claim(const char *name, double truth, int *value) {
    json_t *lies = json_object_get(profile()->json, "lies");
    *value = (int)json_number_or(lies, name, truth);
    return json_is_null(json_object_get(lies, name)) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    const Profile *truth = profile();
    switch ((int)attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return claim("major", floor(truth->architecture / 10), value);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return claim("minor", fmod(truth->architecture, 10), value);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return claim("sms", truth->mps > 0 ? truth->sms : truth->total_sms, value);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return claim("clock_khz", truth->rated_clock_mhz * 1e3, value);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return claim("memory_clock_khz", truth->rated_memory_clock_mhz * 1e3, value);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return claim("bus_bits", truth->bus_bits, value);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return claim("threads_per_sm", truth->threads_per_sm, value);
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        return claim("pci_domain", 0, value);
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return claim("pci_bus", 0x18 + device, value);
    case ATTRIBUTE_MPS_ENABLED:
        return claim("mps", truth->mps, value);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return claim("l2_bytes", truth->l2_bytes, value);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return claim("shared_limit", truth->shared_limit, value);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return claim("shared_optin_limit", truth->shared_optin_limit, value);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    *bytes = (size_t)json_number_or(json_object_get(profile()->json, "lies"), "memory_bytes",
                                    profile()->memory_bytes);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) { return CUDA_SUCCESS; }

static void *host_address(CUdeviceptr pointer) {
    void *address;
    memcpy(&address, &pointer, sizeof address);
    return address;
}

/* Pages cost nothing until they are touched, and probes touch only their records. */
CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    size_t slot = 0;
    while (gpu.blocks[slot].address)
        slot++;
    if (gpu.allocated + (double)bytes > profile()->free_bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    gpu.blocks[slot].address = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    gpu.blocks[slot].bytes = bytes;
    gpu.allocated += (double)bytes;
    *pointer = (CUdeviceptr)gpu.blocks[slot].address;
    return gpu.poison;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    size_t slot = 0;
    while (gpu.blocks[slot].address != host_address(pointer))
        slot++;
    munmap(gpu.blocks[slot].address, gpu.blocks[slot].bytes);
    gpu.allocated -= (double)gpu.blocks[slot].bytes;
    gpu.blocks[slot].address = NULL;
    return gpu.poison;
}

CUresult cuMemsetD32Async(CUdeviceptr pointer, unsigned value, size_t words, CUstream stream) {
    if (host_address(pointer) == gpu.blocks[0].address)
        memset(host_address(pointer), (int)value, 4 * words);
    return gpu.poison;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    take_time(model_copy_ns(2 * (double)bytes, profile()->copy_gbps));
    return gpu.poison;
}

/* Nothing reads or writes it, so an address will do. */
static char pinned[1];

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    *address = pinned;
    return gpu.poison;
}

CUresult cuMemFreeHost(void *address) { return gpu.poison; }

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    take_time(model_copy_ns((double)bytes, trait_link_gbps(host_address(from) == pinned)));
    return gpu.poison;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    memcpy(to, host_address(from), bytes);
    return gpu.poison;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
    memcpy(host_address(to), from, bytes);
    return gpu.poison;
}

Block block_at(uint64_t address) {
    for (size_t slot = 0; address && slot < MAX_BLOCKS; slot++)
        if (gpu.blocks[slot].address == host_address(address))
            return (Block){gpu.blocks[slot].address, gpu.blocks[slot].bytes - GUARD_BYTES};
    return (Block){0};
}

static bool runs_cubin(int architecture) {
    int own = (int)profile()->architecture;
    return architecture / 10 == own / 10 && architecture <= own;
}

/* A real cubin, real PTX, or the text that the stand-in NVRTC makes of either. */
static bool can_load(const char *image, size_t *size) {
    if (memcmp(image, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        *size = header.e_shoff;
        return runs_cubin(
            (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF));
    }
    *size = strlen(image);
    const char *target = strstr(image, ".target sm_");
    int architecture = target ? (int)strtol(target + strlen(".target sm_"), NULL, 10) : INT32_MAX;
    return strncmp(image, "cubin", 5) == 0 ? runs_cubin(architecture)
                                           : architecture <= profile()->architecture;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    size_t size;
    if (!can_load(image, &size))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = calloc(1, sizeof **module);
    (*module)->image = image;
    (*module)->size = size;
    return gpu.poison;
}

CUresult cuModuleUnload(CUmodule module) {
    free(module);
    return gpu.poison;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    if (!memmem(module->image, module->size, name, strlen(name)))
        return CUDA_ERROR_NOT_FOUND;
    size_t index = 0;
    while (index < module->function_count && strcmp(module->functions[index].name, name) != 0)
        index++;
    module->function_count += index == module->function_count;
    *function = &module->functions[index];
    snprintf((*function)->name, sizeof(*function)->name, "%s", name);
    (*function)->is_users = memmem(module->image, module->size, "sonde_describe", 14) ||
                            memmem(module->image, module->size, "sonde_evict", 11);
    return gpu.poison;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        function->opted_in = true;
        function->dynamic_limit = value;
    }
    return gpu.poison;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    json_t *script = script_for(function->name);
    *value = (int)(attribute == CU_FUNC_ATTRIBUTE_NUM_REGS
                       ? json_number_or(script, "registers", 32 + function->extra_registers)
                   : attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES
                       ? json_number_or(script, "local_bytes", 0)
                   : attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK
                       ? json_number_or(script, "max_threads", 1024)
                       : function->static_bytes);
    return gpu.poison;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared) {
    double registers = json_number_or(script_for(function->name), "registers", 32);
    *blocks = (int)fmin(fmin(profile()->threads_per_sm, 65536 / registers) / threads,
                        profile()->shared_optin_limit / (double)shared);
    return gpu.poison;
}

/* A fault with a "marker" file strikes only once, however many workers there are. */
static const char *fault_for(const Launch *launch) {
    json_t *fault = profile_entry("faults", launch);
    const char *marker = json_string_value(json_object_get(fault, "marker"));
    int created = marker ? open(marker, O_CREAT | O_EXCL | O_WRONLY, 0666) : -1;
    if (created >= 0)
        close(created);
    return fault && (!marker || created >= 0) ? json_string_value(json_object_get(fault, "fault"))
                                              : "";
}

/* Leaves a file behind if it is allowed to finish. */
static void end_late(const Launch *launch) {
    json_t *fault = profile_entry("faults", launch);
    usleep((useconds_t)(1e6 * json_number_or(fault, "seconds", 1)));
    close(open(json_string_value(json_object_get(fault, "finished")), O_CREAT | O_WRONLY, 0666));
}

/* Beside a neighbour, preparing a chase uses up some of our slice, and warms the caches. */
static void prepare(const Workload *work) {
    if (strncmp(work->kind, "chase", 5) != 0 || slices_gap_ns(gpu.now_ns) == 0 || gpu.prepared)
        return;
    gpu.prepared = true;
    slices_note_warming();
    take_time(slices_stretch(gpu.now_ns, 2 * (double)work->footprint / profile()->read_gbps));
}

static void misbehave(const Launch *launch) {
    const char *fault = fault_for(launch);
    if (strcmp(fault, "bad_address") == 0)
        gpu.poison = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (strcmp(fault, "wrong_proof") == 0)
        launch->records[0].proof++;
    if (strcmp(fault, "overlong_timing") == 0)
        launch->records[0].end_ns += 1000000000;
    if (strcmp(fault, "printf") == 0)
        puts("{\"outcome\": \"fault\", \"message\": \"forged\"}");
    if (strcmp(fault, "crash") == 0)
        raise(SIGKILL);
    if (strcmp(fault, "hang") == 0)
        sleep(60);
    if (strcmp(fault, "late") == 0)
        end_late(launch);
}

static bool fits(CUfunction function, const Workload *work, unsigned block, unsigned dynamic) {
    /* The model has no code to read, so it takes the rest of a limit's footprint to be static. */
    if (strcmp(work->kind, "shared_limit") == 0)
        function->static_bytes = fmax(0, (double)work->footprint - dynamic);
    if (strcmp(work->kind, "register_residents") == 0)
        function->extra_registers = (double)work->ways / block - 32 -
                                    json_number_or(profile()->json, "registers_spared", 0);
    double limit = function->opted_in ? profile()->shared_optin_limit : profile()->shared_limit;
    return block <= profile()->threads_per_block && dynamic + function->static_bytes <= limit &&
           (!function->opted_in || dynamic <= function->dynamic_limit);
}

static CUresult launch_users(CUfunction function, const ScriptedLaunch *launch) {
    json_t *script = script_for(function->name);
    if (launch->block[0] * launch->block[1] * launch->block[2] >
        json_number_or(script, "max_threads", 1024))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (launch->shared >
        (function->opted_in ? profile()->shared_optin_limit : profile()->shared_limit))
        return CUDA_ERROR_INVALID_VALUE;
    if (!script_play(script, launch))
        gpu.poison = CUDA_ERROR_ILLEGAL_ADDRESS;
    take_time(json_number_or(script, "ns", 1e5) * (1 + profile()->noise * uniform()));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned grid_y, unsigned grid_z,
                        unsigned block, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
    if (gpu.poison)
        return gpu.poison;
    if (function->is_users)
        return launch_users(function, &(ScriptedLaunch){function->name,
                                                        {grid, grid_y, grid_z},
                                                        {block, block_y, block_z},
                                                        shared,
                                                        parameters,
                                                        gpu.profiling});
    const Workload *work = parameters[0];
    if (!fits(function, work, block, shared))
        return CUDA_ERROR_INVALID_VALUE;
    Launch launch = {work, host_address(work->records), grid, block, gpu.now_ns, gpu.timing};
    if (!gpu.timing)
        prepare(work);
    /* An untimed launch only matters where it is what proves a copy that the driver made. */
    bool is_copy = !strcmp(work->kind, "copy") || !strcmp(work->kind, "upload") ||
                   !strcmp(work->kind, "download");
    if (!gpu.timing && (!is_copy || launch.records[0].proof))
        return CUDA_SUCCESS;
    double ns = model_launch(&launch);
    if (gpu.timing) {
        take_time(ns);
        misbehave(&launch);
        if (gpu.profiling)
            counters_report(&launch, ns);
    }
    return CUDA_SUCCESS;
}

CUresult cuProfilerStart(void) {
    gpu.profiling = true;
    return CUDA_SUCCESS;
}

CUresult cuProfilerStop(void) {
    gpu.profiling = false;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    static size_t made;
    *event = &gpu.events[made++ % 3];
    return CUDA_SUCCESS;
}

/* The worker makes the event that begins a timed step first. */
CUresult cuEventRecord(CUevent event, CUstream stream) {
    event->at_ns = gpu.now_ns;
    gpu.timing = event == &gpu.events[0];
    return gpu.poison;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    *milliseconds = (float)((end->at_ns - start->at_ns) / 1e6);
    return gpu.poison;
}
