/* The simulated Driver API's memory, modules, launches and events, as far as the worker uses them.
 * Device memory is host memory. A launch runs no code: model.c writes its records and says how long
 * it takes. Time is simulated, and advances only by the durations of launches and copies. */
#include <elf.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "runtime/gpu/driver.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { MAX_FUNCTIONS = 32, MAX_BLOCKS = 1024 };
/* Anything larger is the memory that empties the caches, which nothing reads. */
enum { MOST_REAL_BYTES = 128 << 20 };

struct CUevent_st {
    double at_ns;
};
struct CUfunc_st {
    char name[4 * NAME_SIZE];
    bool is_harness;
    unsigned launches;
    double dynamic_limit, static_bytes, extra_registers;
    bool opted_in;
};
struct CUmod_st {
    const char *image;
    size_t size;
    struct CUfunc_st functions[MAX_FUNCTIONS];
    size_t function_count;
    bool is_harness;
};

static struct {
    double now_ns;
    double cycles;       /* every SM's cycle counter */
    double queued_ns;    /* the duration of the work queued since the last synchronisation */
    double queued_at_ns; /* the real time at which the first of that work was queued */
    bool timing;         /* the event that starts a timed step is recorded, and not yet its end */
    double warming_ns;   /* what setting up a pointer chase took since the last synchronisation */
    bool initialised, profiling, in_graph;
    bool has_harness;      /* users' buffers are in use, so fills and copies must be real */
    CUresult sticky_error; /* as on a real GPU, every call fails once a kernel has faulted */
    struct CUevent_st events[3];
    double allocated;
    struct {
        void *address;
        size_t bytes;
    } blocks[MAX_BLOCKS];
} gpu;

static double real_ns(clockid_t clock) {
    struct timespec now;
    syscall(SYS_clock_gettime, clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static struct timespec timespec_of(double ns) {
    return (struct timespec){(time_t)(ns / 1e9), (long)fmod(ns, 1e9)};
}

/* When this library is preloaded, it also simulates the host clock that the worker times launches
 * by. It does so only in a process that has called cuInit, because some versions of libcurl time
 * their deadlines by the same clock. SIM_SLOW_CLOCK slows the clock of sonde's time limits. */
int clock_gettime(clockid_t clock, struct timespec *now) {
    const char *slowdown = getenv("SIM_SLOW_CLOCK");
    if (clock == CLOCK_MONOTONIC_RAW && gpu.initialised)
        *now = timespec_of(gpu.now_ns);
    else if (clock == CLOCK_MONOTONIC && slowdown)
        *now = timespec_of(real_ns(clock) / strtod(slowdown, NULL));
    else
        return (int)syscall(SYS_clock_gettime, clock, now);
    return 0;
}

double simulated_now_ns(void) { return gpu.now_ns; }

static void take_time_at(double ns, double mhz) {
    if (gpu.queued_ns == 0)
        gpu.queued_at_ns = real_ns(CLOCK_MONOTONIC_RAW);
    gpu.queued_ns += ns;
    gpu.cycles += ns * mhz / 1e3;
    gpu.now_ns += ns;
}

void take_time(double ns) { take_time_at(ns, model_clock_mhz(gpu.now_ns)); }

CUresult cuStreamSynchronize(CUstream stream) {
    /* Without the preload the host's clock is real, so launches must take their time for real. */
    const char *preloaded = getenv("LD_PRELOAD");
    bool owns_host_clock = preloaded && strstr(preloaded, "libcuda");
    while (!owns_host_clock && real_ns(CLOCK_MONOTONIC_RAW) < gpu.queued_at_ns + gpu.queued_ns) {
    }
    gpu.queued_ns = 0;
    gpu.timing = false;
    gpu.warming_ns = 0;
    slices_yield(gpu.now_ns);
    return gpu.sticky_error;
}

CUresult cuInit(unsigned flags) {
    gpu.initialised = true;
    return profile()->devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

void *host_address(uint64_t pointer) {
    void *address;
    memcpy(&address, &pointer, sizeof address);
    return address;
}

/* Stands for all of the peer's memory. Only its address is used. */
static unsigned peer_memory[1];

/* Gigabytes can be mapped at no cost, because a simulated probe touches only its records. */
CUresult cuMemAlloc(CUdeviceptr *pointer, size_t bytes) {
    if (peer_is_current()) {
        *pointer = (CUdeviceptr)peer_memory;
        return gpu.sticky_error;
    }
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
    return gpu.sticky_error;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    if (host_address(pointer) == peer_memory)
        return gpu.sticky_error;
    size_t slot = 0;
    while (gpu.blocks[slot].address != host_address(pointer))
        slot++;
    munmap(gpu.blocks[slot].address, gpu.blocks[slot].bytes);
    gpu.allocated -= (double)gpu.blocks[slot].bytes;
    gpu.blocks[slot].address = NULL;
    return gpu.sticky_error;
}

/* Of the probes' memory only the first allocation, which holds the records, is really filled. */
CUresult cuMemsetD32Async(CUdeviceptr pointer, unsigned value, size_t words, CUstream stream) {
    if (host_address(pointer) == gpu.blocks[0].address ||
        (gpu.has_harness && 4 * words <= MOST_REAL_BYTES))
        memset(host_address(pointer), (int)value, 4 * words);
    return gpu.sticky_error;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    if (gpu.has_harness)
        memcpy(host_address(to), host_address(from), bytes);
    take_time(model_copy_ns(2 * (double)bytes, profile()->copy_gbps));
    return gpu.sticky_error;
}

/* Stands for all pinned host memory. Only its first word is ever written. */
static unsigned pinned[1];

CUresult cuMemHostAlloc(void **address, size_t bytes, unsigned flags) {
    *address = pinned;
    return gpu.sticky_error;
}

CUresult cuMemFreeHost(void *address) { return gpu.sticky_error; }

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    bool reads_peer = host_address(from) == peer_memory;
    double gbps = reads_peer || host_address(to) == peer_memory
                      ? trait_peer_gbps(reads_peer)
                      : trait_link_gbps(host_address(from) == pinned);
    take_time(model_copy_ns((double)bytes, gbps));
    return gpu.sticky_error;
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    memcpy(to, host_address(from), bytes);
    return gpu.sticky_error;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t bytes) {
    memcpy(host_address(to), from, bytes);
    return gpu.sticky_error;
}

/* Code for a target with the suffix "a", such as sm_90a, runs only on that very chip. Any other
 * cubin also runs on later chips of its major version, and any other PTX on all later chips. */
static bool runs_code(int architecture, bool is_cubin, bool is_specific) {
    int own = (int)profile()->architecture;
    if (is_specific)
        return architecture == own;
    return architecture <= own && (!is_cubin || architecture / 10 == own / 10);
}

/* Before version 8 of the cubin ABI, the flags hold the architecture in their first byte, and a bit
 * for the suffix. Since then the architecture is in their second byte, and the suffix is found
 * among the assembler's options, which the cubin records. */
static bool runs_real_cubin(const char *image, const Elf64_Ehdr *header) {
    if (header->e_ident[EI_ABIVERSION] < 8)
        return runs_code((int)(header->e_flags & 0xFF), true, header->e_flags & 0x800);
    int architecture = (int)(header->e_flags >> 8 & 0xFF);
    char option[32];
    snprintf(option, sizeof option, "-arch sm_%da", architecture);
    bool is_specific = memmem(image, header->e_shoff, option, strlen(option)) != NULL;
    return runs_code(architecture, true, is_specific);
}

/* The image is a real cubin, real PTX, or the stub NVRTC's text in place of either. */
static bool can_load(const char *image, size_t *size) {
    if (memcmp(image, ELFMAG, SELFMAG) == 0) {
        Elf64_Ehdr header;
        memcpy(&header, image, sizeof header);
        *size = header.e_shoff;
        return runs_real_cubin(image, &header);
    }
    *size = strlen(image);
    const char *target = strstr(image, ".target sm_");
    if (!target)
        return false;
    char *suffix;
    int architecture = (int)strtol(target + strlen(".target sm_"), &suffix, 10);
    return runs_code(architecture, strncmp(image, "cubin", 5) == 0, *suffix == 'a');
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    size_t size;
    if (!can_load(image, &size))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *module = calloc(1, sizeof **module);
    (*module)->image = image;
    (*module)->size = size;
    (*module)->is_harness = memmem(image, size, "sonde_evict", strlen("sonde_evict"));
    gpu.has_harness = gpu.has_harness || (*module)->is_harness;
    return gpu.sticky_error;
}

CUresult cuModuleUnload(CUmodule module) {
    gpu.has_harness = gpu.has_harness && !module->is_harness;
    free(module);
    return gpu.sticky_error;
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
    (*function)->is_harness = module->is_harness;
    return gpu.sticky_error;
}

CUresult cuModuleGetGlobal(CUdeviceptr *pointer, size_t *bytes, CUmodule module, const char *name) {
    Block variable = variable_named(name);
    if (!variable.address || !memmem(module->image, module->size, name, strlen(name) + 1))
        return CUDA_ERROR_NOT_FOUND;
    *pointer = (CUdeviceptr)variable.address;
    *bytes = variable.bytes;
    return gpu.sticky_error;
}

CUresult cuCtxResetPersistingL2Cache(void) { return gpu.sticky_error; }

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        function->opted_in = true;
        function->dynamic_limit = value;
    }
    return gpu.sticky_error;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    json_t *script = script_for(function->name);
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS)
        *value = (int)json_number_or(script, "registers", 32 + function->extra_registers);
    else if (attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
        *value = (int)json_number_or(script, "local_bytes", 0);
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = (int)json_number_or(script, "max_threads", 1024);
    else
        *value = (int)function->static_bytes;
    return gpu.sticky_error;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared) {
    double registers = json_number_or(script_for(function->name), "registers", 32);
    *blocks = (int)fmin(fmin(profile()->threads_per_sm, 65536 / registers) / threads,
                        profile()->shared_optin_limit / (double)shared);
    return gpu.sticky_error;
}

/* When the GPU is time-sliced, the untimed launches that set up a pointer chase matter: they warm
 * the caches, and they use up part of the time slice in which the timed launch starts. */
static void prepare_pointer_chase(const Launch *launch) {
    const char *kind = launch->work->kind;
    if (strncmp(kind, "chase", 5) != 0 && strcmp(kind, "sweep") != 0)
        return;
    if (gpu.warming_ns == 0)
        slices_note_warming();
    /* Of several such launches, the slowest stands for all. */
    double further_ns = fmax(0, model_warming_ns(launch) - gpu.warming_ns);
    gpu.warming_ns += further_ns;
    if (slices_gap_ns(gpu.now_ns) > 0)
        take_time(slices_stretch(gpu.now_ns, further_ns));
}

static double shared_limit_for(CUfunction function) {
    return function->opted_in ? profile()->shared_optin_limit : profile()->shared_limit;
}

/* Whether a probe's launch is within the GPU's limits. The simulator reads no code, so it works out
 * the kernel's static shared memory and its registers from the declared workload. */
static bool fits(CUfunction function, const Workload *work, unsigned block, unsigned dynamic) {
    if (strcmp(work->kind, "shared_limit") == 0)
        function->static_bytes = fmax(0, (double)work->footprint - dynamic);
    if (strcmp(work->kind, "register_residents") == 0)
        function->extra_registers = (double)work->ways / block - 32 -
                                    json_number_or(profile()->json, "registers_spared", 0);
    double limit = shared_limit_for(function);
    return block <= profile()->threads_per_block && dynamic + function->static_bytes <= limit &&
           (!function->opted_in || dynamic <= function->dynamic_limit);
}

static CUresult launch_users(CUfunction function, const ScriptedLaunch *launch) {
    json_t *script = script_for(function->name);
    if (launch->block[0] * launch->block[1] * launch->block[2] >
        json_number_or(script, "max_threads", 1024))
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (launch->shared > shared_limit_for(function))
        return CUDA_ERROR_INVALID_VALUE;
    if (!script_play(script, launch))
        gpu.sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    take_time(script_ns(script, launch) * (1 + profile()->noise * uniform()));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
    ScriptedLaunch launch = {.symbol = function->name,
                             .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                             .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                             .shared = config->sharedMemBytes,
                             .parameters = parameters,
                             .profiled = gpu.profiling,
                             .earlier_launches = function->launches++};
    for (const CUlaunchAttribute *each = config->attrs; each < config->attrs + config->numAttrs;
         each++) {
        if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(launch.cluster, &each->value.clusterDim, sizeof launch.cluster);
        if (each->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            launch.is_cooperative = each->value.cooperative;
    }
    return gpu.sticky_error ? gpu.sticky_error : launch_users(function, &launch);
}

/* The worker's own kernel, which writes each SM's cycle counter into a slot for its id. */
static CUresult launch_stamp(CUdeviceptr slots) {
    int64_t *cycles = host_address(slots);
    for (uint64_t sm = 0; sm < (uint64_t)profile()->sms; sm++)
        cycles[model_sm_id(sm) % STAMP_SLOTS] = 1 + llround(gpu.cycles);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid, unsigned grid_y, unsigned grid_z,
                        unsigned block, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra) {
    if (gpu.sticky_error)
        return gpu.sticky_error;
    if (strcmp(function->name, "sonde_stamp") == 0)
        return launch_stamp(*(CUdeviceptr *)parameters[0]);
    if (function->is_harness) {
        take_time(harness_launch(function->name, (double)grid * block, parameters));
        return CUDA_SUCCESS;
    }
    const Workload *work = parameters[0];
    if (!fits(function, work, block, shared))
        return CUDA_ERROR_INVALID_VALUE;
    Launch launch = {work,        host_address(work->records), grid, block, gpu.now_ns, gpu.timing,
                     gpu.in_graph};
    if (!gpu.timing)
        prepare_pointer_chase(&launch);
    /* An untimed launch is simulated only if it writes the checksum of a driver's copy. */
    bool is_copy = !strcmp(work->kind, "copy") || !strcmp(work->kind, "upload") ||
                   !strcmp(work->kind, "download") || !strcmp(work->kind, "peer_read") ||
                   !strcmp(work->kind, "peer_write");
    if (!gpu.timing && (!is_copy || launch.records[0].proof))
        return CUDA_SUCCESS;
    double ns = model_launch(&launch);
    if (gpu.timing) {
        take_time_at(ns, model_launch_clock_mhz(&launch));
        if (!fault_inject(&launch))
            gpu.sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
        counters_note(&launch, ns);
        if (gpu.profiling)
            counters_report();
    }
    return CUDA_SUCCESS;
}

void set_in_graph(bool in_graph) { gpu.in_graph = in_graph; }

CUresult cuTexObjectCreate(CUtexObject *texture, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampling, const CUDA_RESOURCE_VIEW_DESC *view) {
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D && !resource->res.pitch2D.height)
        return CUDA_ERROR_INVALID_VALUE;
    *texture = 1;
    return gpu.sticky_error;
}

CUresult cuTexObjectDestroy(CUtexObject texture) { return gpu.sticky_error; }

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

/* The first event that the worker creates is the one that it records to start a timed step. */
CUresult cuEventRecord(CUevent event, CUstream stream) {
    event->at_ns = gpu.now_ns;
    gpu.timing = event == &gpu.events[0];
    return gpu.sticky_error;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
    *milliseconds = (float)((end->at_ns - start->at_ns) / 1e6);
    return gpu.sticky_error;
}
