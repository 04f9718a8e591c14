/* Queues a job's steps on the default stream, with CUDA events around the timed step, and then
 * waits for the stream. Buffers are slices of the device's arena, so most jobs allocate nothing. */
#include "runtime/gpu/execute.h"

#include <math.h>
#include <time.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/kernel_graph.h"
#include "runtime/gpu/stamps.h"

enum {
    BUFFER_ALIGNMENT = 2 << 20, /* the size of a GPU page, so that no two buffers share one */
    PARAMETER_SLOTS = 64,       /* the length of the argument list that every launch is given */
};
static_assert(PARAMETER_SLOTS > (int)MAX_ARGUMENTS, "the Workload and every argument need a slot");

typedef union {
    uint32_t u32;
    uint64_t u64;
    float f32;
    double f64;
} Scalar;

static Outcome outcome_of(CUresult code) {
    switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return OUTCOME_OUT_OF_MEMORY;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_NOT_SUPPORTED:
        return OUTCOME_REFUSED;
    case CUDA_ERROR_NOT_FOUND:
    case CUDA_ERROR_INVALID_PTX:
        return OUTCOME_COMPILE_ERROR;
    default:
        return OUTCOME_FAULT;
    }
}

bool result_check(JobResult *result, const Driver *driver, CUresult code, const char *doing) {
    Error error = {0};
    if (driver_check(driver, code, doing, &error))
        return true;
    job_result_fail(result, outcome_of(code), error.message);
    return false;
}

static bool check(Execution *execution, CUresult code, const char *doing) {
    return result_check(execution->result, &execution->device->driver, code, doing);
}

static bool reserve_on_peer(Execution *execution, size_t bytes) {
    Device *device = execution->device;
    Error error = {0};
    if (bytes && !peer_is_usable(&device->peer, &error)) {
        job_result_fail(execution->result, OUTCOME_REFUSED, error.message);
        return false;
    }
    return check(execution, peer_reserve(&device->peer, &device->driver, bytes),
                 "allocating memory on the GPU of --peer");
}

/* Gives each buffer an offset, makes the memory of each place large enough, and then turns the
 * offsets into addresses. */
static bool place_buffers(Execution *execution) {
    const Job *job = execution->job;
    Device *device = execution->device;
    size_t taken[PLACE_COUNT] = {0};
    for (size_t i = 0; i < job->buffer_count; i++) {
        execution->buffers[i] = taken[job->places[i]];
        taken[job->places[i]] +=
            (job->buffer_bytes[i] + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
    }
    char doing[64];
    snprintf(doing, sizeof doing, "allocating %zu MiB", taken[PLACE_DEVICE] >> 20);
    if (!reserve_on_peer(execution, taken[PLACE_PEER]) ||
        !check(execution, device_reserve(device, taken[PLACE_DEVICE]), doing) ||
        !check(execution, device_pin(device, taken[PLACE_HOST]), "pinning host memory"))
        return false;
    const CUdeviceptr starts[PLACE_COUNT] = {[PLACE_DEVICE] = device->arena,
                                             [PLACE_HOST] = (uintptr_t)device->pinned,
                                             [PLACE_PEER] = device->peer.arena};
    for (size_t i = 0; i < job->buffer_count; i++)
        execution->buffers[i] += starts[job->places[i]];
    return true;
}

/* A texture's elements are unsigned 32-bit words, which are neither filtered nor converted. */
static CUresult create_texture(const Execution *execution, Argument argument,
                               CUtexObject *texture) {
    size_t buffer = (size_t)argument.value, row_bytes = 4 * TEXTURE_ROW_WORDS;
    CUdeviceptr address = execution->buffers[buffer];
    size_t bytes = execution->job->buffer_bytes[buffer];
    CUDA_RESOURCE_DESC line = {.resType = CU_RESOURCE_TYPE_LINEAR,
                               .res.linear = {.devPtr = address,
                                              .format = CU_AD_FORMAT_UNSIGNED_INT32,
                                              .numChannels = 1,
                                              .sizeInBytes = bytes}};
    CUDA_RESOURCE_DESC rows = {.resType = CU_RESOURCE_TYPE_PITCH2D,
                               .res.pitch2D = {.devPtr = address,
                                               .format = CU_AD_FORMAT_UNSIGNED_INT32,
                                               .numChannels = 1,
                                               .width = TEXTURE_ROW_WORDS,
                                               .height = bytes / row_bytes,
                                               .pitchInBytes = row_bytes}};
    CUDA_TEXTURE_DESC sampling = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .flags = CU_TRSF_READ_AS_INTEGER};
    return execution->device->driver.cuTexObjectCreate(
        texture, argument.type == ARGUMENT_TEXTURE ? &line : &rows, &sampling, NULL);
}

static bool is_texture(Argument argument) {
    return argument.type == ARGUMENT_TEXTURE || argument.type == ARGUMENT_TEXTURE_2D;
}

static bool create_textures(Execution *execution) {
    CUresult code = CUDA_SUCCESS;
    for (size_t i = 0; i < execution->job->step_count; i++) {
        const Step *step = &execution->job->steps[i];
        for (size_t j = 0; !code && j < step->argument_count; j++)
            if (is_texture(step->arguments[j]))
                code = create_texture(execution, step->arguments[j], &execution->textures[i][j]);
    }
    return check(execution, code,
                 "creating a texture (a two-dimensional one needs at least 4096 bytes)");
}

static bool find_functions(Execution *execution) {
    const Driver *driver = &execution->device->driver;
    for (size_t i = 0; i < execution->job->step_count; i++) {
        const char *name = execution->job->steps[i].kernel;
        char doing[2 * NAME_SIZE];
        snprintf(doing, sizeof doing, "finding the extern \"C\" kernel %s", name);
        if (*name &&
            !check(execution,
                   driver->cuModuleGetFunction(&execution->functions[i], execution->module, name),
                   doing))
            return false;
    }
    return true;
}

/* The module is loaded again for each job, so that a kernel attribute set by one job cannot affect
 * the next. */
bool execution_begin(Execution *execution, const Code *code) {
    if (!code->image) {
        job_result_fail(execution->result, OUTCOME_COMPILE_ERROR, code->log);
        return false;
    }
    const Driver *driver = &execution->device->driver;
    return check(execution, driver->cuModuleLoadData(&execution->module, code->image),
                 "loading the code") &&
           find_functions(execution) && place_buffers(execution) && create_textures(execution);
}

static Scalar scalar_of(const Execution *execution, Argument argument) {
    switch (argument.type) {
    case ARGUMENT_BUFFER:
        return (Scalar){.u64 = execution->buffers[(size_t)argument.value]};
    case ARGUMENT_F32:
        return (Scalar){.f32 = (float)argument.value};
    case ARGUMENT_F64:
        return (Scalar){.f64 = argument.value};
    default: /* the host is little-endian, so a u32 argument reads the low half of the u64 */
        return (Scalar){.u64 = (uint64_t)fmin(fmax(argument.value, 0), MAX_EXACT_INTEGER)};
    }
}

/* The arguments of one launch, in the form that the driver takes. It points into itself. */
typedef struct {
    Workload workload;
    Scalar scalars[MAX_ARGUMENTS];
    void *parameters[PARAMETER_SLOTS];
} KernelArguments;

static void pack_arguments(const Execution *execution, size_t index, unsigned round,
                           KernelArguments *packed) {
    /* If a kernel takes more arguments than its manifest gives, the driver copies the extra ones
     * from this block of zeros. It is as large as the largest argument list that CUDA allows. */
    static char zeros[32768];
    const Step *step = &execution->job->steps[index];
    packed->workload = execution->job->workload;
    packed->workload.records = execution->device->records;
    packed->workload.round = round;
    packed->parameters[0] = &packed->workload;
    for (size_t i = 1; i < PARAMETER_SLOTS; i++)
        packed->parameters[i] = zeros;
    for (size_t i = 0; i < step->argument_count; i++) {
        if (is_texture(step->arguments[i]))
            packed->scalars[i].u64 = execution->textures[index][i];
        else
            packed->scalars[i] = scalar_of(execution, step->arguments[i]);
        packed->parameters[i + 1] = &packed->scalars[i];
    }
}

static CUresult launch(Execution *execution, size_t index, unsigned round) {
    const Driver *driver = &execution->device->driver;
    const Step *step = &execution->job->steps[index];
    if (step->is_graph)
        return driver->cuGraphLaunch(execution->graphs[index], NULL);
    KernelArguments packed;
    pack_arguments(execution, index, round, &packed);
    CUresult code = CUDA_SUCCESS;
    for (uint32_t done = 0; !code && done < step->times; done++)
        code = driver->cuLaunchKernel(execution->functions[index], step->grid, 1, 1, step->block, 1,
                                      1, step->shared_bytes, NULL, packed.parameters, NULL);
    return code;
}

static CUresult enqueue(Execution *execution, size_t index, unsigned round) {
    static const CUfunction_attribute attributes[] = {
        [ATTRIBUTE_MAX_DYNAMIC_SHARED] = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        [ATTRIBUTE_SHARED_CARVEOUT] = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
    };
    const Driver *driver = &execution->device->driver;
    const Step *step = &execution->job->steps[index];
    CUdeviceptr to = execution->buffers[step->buffer], from = execution->buffers[step->from];
    uint64_t to_bytes = execution->job->buffer_bytes[step->buffer];
    uint64_t from_bytes = execution->job->buffer_bytes[step->from];
    uint64_t copied_bytes = from_bytes < to_bytes ? from_bytes : to_bytes;
    const BufferPlace *places = execution->job->places;
    bool leaves_gpu = places[step->buffer] != PLACE_DEVICE || places[step->from] != PLACE_DEVICE;
    switch (step->kind) {
    case STEP_FILL:
        return driver->cuMemsetD32Async(to, step->value, to_bytes / 4, NULL);
    case STEP_COPY:
        if (leaves_gpu)
            return driver->cuMemcpyAsync(to, from, copied_bytes, NULL);
        return driver->cuMemcpyDtoDAsync(to, from, copied_bytes, NULL);
    case STEP_SET:
        return driver->cuFuncSetAttribute(execution->functions[index], attributes[step->attribute],
                                          (int)step->value);
    default:
        return launch(execution, index, round);
    }
}

/* A graph holds its kernels' arguments, so each repeat needs a new one. They are all built before
 * the first step is queued, so that the GPU does not wait for the host between two steps. */
static bool build_graphs(Execution *execution, unsigned round) {
    size_t count = execution->job->step_count;
    while (count > 0 && !execution->job->steps[count - 1].is_graph)
        count--;
    CUresult code = CUDA_SUCCESS;
    for (size_t i = 0; !code && i < count; i++) {
        const Step *step = &execution->job->steps[i];
        if (step->kind == STEP_SET) /* A node takes its kernel's attributes when it is added. */
            code = enqueue(execution, i, round);
        if (!step->is_graph)
            continue;
        KernelArguments packed;
        pack_arguments(execution, i, round, &packed);
        code = kernel_graph_build(&execution->device->driver, step, execution->functions[i],
                                  packed.parameters, &execution->graphs[i]);
    }
    return check(execution, code, "building a graph");
}

/* CLOCK_MONOTONIC_RAW is used because NTP does not speed it up or slow it down. */
static int64_t host_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static CUresult enqueue_between_events(Execution *execution, size_t index, unsigned round) {
    const Device *device = execution->device;
    WorkerCheck check = execution->job->check;
    /* The host's clock would time the delay too. */
    bool is_delayed = check && execution->job->steps[index].timer != TIMER_HOST;
    CUresult code = is_delayed ? stamps_enqueue_delay(device) : CUDA_SUCCESS;
    if (!code && check)
        code = stamps_enqueue(device, STAMP_BEFORE, check);
    if (!code)
        code = device->driver.cuEventRecord(device->began, NULL);
    if (!code)
        code = enqueue(execution, index, round);
    if (!code)
        code = device->driver.cuEventRecord(device->ended, NULL);
    if (!code && check)
        code = stamps_enqueue(device, STAMP_AFTER, check);
    return code;
}

static CUresult enqueue_watched(Execution *execution, size_t index, unsigned round) {
    const Driver *driver = &execution->device->driver;
    CUresult code = driver->cuStreamSynchronize(NULL);
    if (code)
        return code;
    execution->watcher->before(execution->watcher);
    code = enqueue_between_events(execution, index, round);
    if (!code)
        code = driver->cuStreamSynchronize(NULL);
    execution->watcher->after(execution->watcher);
    return code;
}

static CUresult time_on_host(Execution *execution, size_t index, unsigned round, Run *run) {
    const Driver *driver = &execution->device->driver;
    CUresult code = driver->cuStreamSynchronize(NULL);
    int64_t began = host_ns();
    if (!code)
        code = enqueue_between_events(execution, index, round);
    if (!code)
        code = driver->cuStreamSynchronize(NULL);
    run->host_ns = host_ns() - began;
    return code;
}

static bool take_step(Execution *execution, size_t index, unsigned round, Run *run) {
    const Job *job = execution->job;
    const Step *step = &job->steps[index];
    bool profiled = job->profiled && step->timer != TIMER_NONE && round + 1 == job->repeats;
    if (profiled)
        execution->device->driver.cuProfilerStart();
    CUresult code;
    if (step->timer == TIMER_NONE)
        code = enqueue(execution, index, round);
    else if (execution->watcher)
        code = enqueue_watched(execution, index, round);
    else if (step->timer == TIMER_HOST)
        code = time_on_host(execution, index, round, run);
    else
        code = enqueue_between_events(execution, index, round);
    if (profiled)
        execution->device->driver.cuProfilerStop();
    char doing[2 * NAME_SIZE];
    snprintf(doing, sizeof doing, "step %zu, %s%s%s", index + 1, STEP_KIND_NAMES[step->kind],
             *step->kernel ? " " : "", step->kernel);
    return check(execution, code, doing);
}

static bool was_written(const Record *record) {
    return record->sm || record->cycles || record->begin_ns || record->end_ns || record->value ||
           record->proof;
}

/* Shifts the timestamps so that the earliest start is 1, because 0 means that none was written. The
 * GPU's raw timestamps are too large for a double to hold exactly, and would lengthen the JSON. */
static void rebase_times(Run *run) {
    uint64_t origin = UINT64_MAX;
    for (size_t i = 0; i < run->record_count; i++) {
        uint64_t began = (uint64_t)run->records[i].begin_ns;
        if (began && began - 1 < origin)
            origin = began - 1;
    }
    for (size_t i = 0; i < run->record_count; i++) {
        Record *record = &run->records[i];
        if (!record->begin_ns)
            continue;
        record->begin_ns = (int64_t)((uint64_t)record->begin_ns - origin);
        record->end_ns = (int64_t)((uint64_t)record->end_ns - origin);
    }
}

/* Whether untimed steps come before the timed one. */
static bool has_lead(const Job *job) { return job->steps[0].timer == TIMER_NONE; }

/* This is called before waiting for the repeat to finish, so that NVML sees the GPU under load. */
static void consult_nvml(Execution *execution, unsigned round) {
    const Device *device = execution->device;
    JobResult *result = execution->result;
    unsigned clients = device->under_mps ? nvml_mps_clients(device->nvml) : 0;
    if (clients > result->mps_clients)
        result->mps_clients = clients;
    if (execution->job->sense && round + 1 == execution->job->repeats)
        result->sensors = nvml_sense(device->nvml);
}

static EnergyReading read_energy(const Device *device) {
    return (EnergyReading){nvml_energy_mj(device->nvml), host_ns()};
}

/* NVML's counter advances only about ten times a second, so a short job gets no mean. */
static void put_mean_power(const Execution *execution) {
    static const double SHORTEST_S = 0.5;
    EnergyReading first = execution->first_energy, last = read_energy(execution->device);
    double seconds = (double)(last.at_ns - first.at_ns) / 1e9;
    if (seconds >= SHORTEST_S && last.millijoules > first.millijoules)
        put_number(execution->result->sensors, "mean_power_w",
                   (last.millijoules - first.millijoules) / 1e3 / seconds);
}

static CUresult collect(const Execution *execution, Run *run) {
    const Device *device = execution->device;
    size_t count = execution->job->workload.record_count;
    run->records = allocate(count, sizeof *run->records);
    run->indices = allocate(count, sizeof *run->indices);
    CUresult code =
        device->driver.cuMemcpyDtoH(run->records, device->records, count * sizeof(Record));
    if (!code)
        code = device_elapsed_ns(device, device->began, device->ended, &run->event_ns);
    if (!code && has_lead(execution->job))
        code = device_elapsed_ns(device, device->opened, device->began, &run->lead_ns);

    for (size_t i = 0; i < count; i++) {
        if (!was_written(&run->records[i]))
            continue;
        run->indices[run->record_count] = (int64_t)i;
        run->records[run->record_count++] = run->records[i];
    }
    rebase_times(run);
    if (!code && execution->job->check)
        code = stamps_collect(device, execution->job->check, run);
    return code;
}

bool execution_run(Execution *execution, unsigned round, Run *run) {
    const Driver *driver = &execution->device->driver;
    const Job *job = execution->job;
    size_t words = job->workload.record_count * sizeof(Record) / 4;
    if (!check(execution, driver->cuMemsetD32Async(execution->device->records, 0, words, NULL),
               "clearing the records"))
        return false;
    if (job->check &&
        !check(execution, stamps_prepare(execution->device), "preparing the worker's own kernel"))
        return false;
    if (!build_graphs(execution, round))
        return false;
    if (round == 0 && job->counts_energy)
        execution->first_energy = read_energy(execution->device);
    bool ok =
        !has_lead(job) || check(execution, driver->cuEventRecord(execution->device->opened, NULL),
                                "recording the start of the steps");
    for (size_t i = 0; ok && i < job->step_count; i++)
        if (round == 0 || !job->steps[i].once)
            ok = take_step(execution, i, round, run);
    consult_nvml(execution, round);
    /* Wait even if a step failed, so that the steps queued before it do not overlap the next job.
     */
    ok = check(execution, driver->cuStreamSynchronize(NULL), "running the steps") && ok;
    if (job->counts_energy && execution->result->sensors)
        put_mean_power(execution);
    return ok && check(execution, collect(execution, run), "reading the records");
}

static int64_t attribute_of(const Driver *driver, CUfunction function,
                            CUfunction_attribute attribute) {
    int value = 0;
    if (driver->cuFuncGetAttribute(&value, attribute, function) != CUDA_SUCCESS)
        return 0;
    return value > 0 ? value : 0;
}

void execution_end(Execution *execution) {
    const Driver *driver = &execution->device->driver;
    for (size_t i = 0; i < execution->job->step_count; i++) {
        for (size_t j = 0; j < MAX_ARGUMENTS; j++)
            if (execution->textures[i][j])
                driver->cuTexObjectDestroy(execution->textures[i][j]);
        kernel_graph_free(driver, &execution->graphs[i]);
        CUfunction function = execution->functions[i];
        if (execution->job->steps[i].timer == TIMER_NONE || !function)
            continue;
        execution->result->static_shared =
            attribute_of(driver, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        execution->result->registers = attribute_of(driver, function, CU_FUNC_ATTRIBUTE_NUM_REGS);
    }
    if (execution->module)
        driver->cuModuleUnload(execution->module);
}
