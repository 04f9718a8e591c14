/* Loads one side of a benchmark, and launches its steps. Its global variables are restored by
 * loading its module again, which also reaches the static ones that the driver cannot name. */
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"

/* A larger cluster needs the kernel's consent. */
enum { PORTABLE_CLUSTER_BLOCKS = 8 };

/* One step's arguments, laid out for the driver. */
typedef struct {
    unsigned char *bytes;
    void *pointers[MAX_KERNEL_PARAMETERS];
} PackedArguments;

/* A cubin keeps its writable variables in sections whose names start so. PTX declares them. */
static bool has_globals(const Code *code) {
    if (!code->image_bytes)
        return strstr(code->image, ".global .") != NULL;
    return memmem(code->image, code->image_bytes, ".nv.global", strlen(".nv.global")) != NULL;
}

static uint32_t product(const uint32_t extent[3]) { return extent[0] * extent[1] * extent[2]; }

/* Two steps may launch one kernel, so its limit on shared memory must do for both. */
static uint32_t most_shared_bytes(const Contender *contender, const Code *code,
                                  const char *symbol) {
    uint32_t most = 0;
    for (const KernelStep *step = contender->steps; step < contender->steps + contender->step_count;
         step++)
        if (strings_equal(string_at(code->symbols, step->expression), symbol) &&
            step->shared_bytes > most)
            most = step->shared_bytes;
    return most;
}

static bool find_step(Benchmark *benchmark, size_t index, size_t step_index) {
    const Contender *contender = &benchmark->job->contenders[index];
    const KernelStep *step = &contender->steps[step_index];
    LoadedContender *loaded = &benchmark->contenders[index];
    const Driver *driver = benchmark->driver;
    CUfunction *function = &loaded->functions[step_index];
    const char *symbol = string_at(loaded->code->symbols, step->expression);
    CUresult found = symbol ? driver->cuModuleGetFunction(function, loaded->module, symbol)
                            : CUDA_ERROR_NOT_FOUND;
    if (!benchmark_check(benchmark, found, "finding the kernel"))
        return false;
    if (product(step->cluster) > PORTABLE_CLUSTER_BLOCKS)
        driver->cuFuncSetAttribute(*function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                   1);
    int shared_bytes = (int)most_shared_bytes(contender, loaded->code, symbol);
    return !shared_bytes ||
           benchmark_check(
               benchmark,
               driver->cuFuncSetAttribute(
                   *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes),
               "asking for that much shared memory");
}

void contender_unload(Benchmark *benchmark, size_t index) {
    LoadedContender *loaded = &benchmark->contenders[index];
    if (loaded->module)
        benchmark->driver->cuModuleUnload(loaded->module);
    *loaded = (LoadedContender){0};
}

/* A module that is loaded already is kept, unless a launch may have changed its globals. */
static bool load_module(Benchmark *benchmark, size_t index, const Code *code) {
    LoadedContender *loaded = &benchmark->contenders[index];
    bool ok = true;
    if (loaded->serial != code->serial || (loaded->has_globals && loaded->has_run)) {
        contender_unload(benchmark, index);
        CUmodule module = NULL;
        ok = benchmark_check(benchmark, benchmark->driver->cuModuleLoadData(&module, code->image),
                             "loading the code");
        if (ok)
            *loaded = (LoadedContender){.code = code,
                                        .serial = code->serial,
                                        .module = module,
                                        .has_globals = has_globals(code)};
    }
    for (size_t i = 0; ok && i < benchmark->job->contenders[index].step_count; i++)
        ok = find_step(benchmark, index, i);
    return ok;
}

static double attribute_of(const Benchmark *benchmark, CUfunction function,
                           CUfunction_attribute which) {
    int value;
    CUresult code = benchmark->driver->cuFuncGetAttribute(&value, which, function);
    return code == CUDA_SUCCESS ? (double)value : (double)NAN;
}

KernelMeasurement contender_resources(const Benchmark *benchmark, size_t index, size_t step_index) {
    const KernelStep *step = &benchmark->job->contenders[index].steps[step_index];
    CUfunction function = benchmark->contenders[index].functions[step_index];
    int blocks;
    CUresult code = benchmark->driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, function, (int)product(step->block), step->shared_bytes);
    return (KernelMeasurement){
        .registers = attribute_of(benchmark, function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .local_bytes = attribute_of(benchmark, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
        .static_shared_bytes =
            attribute_of(benchmark, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .max_threads_per_block =
            attribute_of(benchmark, function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .blocks_per_sm = code == CUDA_SUCCESS ? (double)blocks : (double)NAN};
}

bool contender_load(Benchmark *benchmark, size_t index) {
    if (!benchmark_announce(benchmark, "preparing", index, benchmark->job->inputs.seed))
        return false;
    Device *device = benchmark->device;
    const Code *code =
        compile_pool_get(device->pool, benchmark->job->contenders[index].unit, device->target);
    if (!code->image)
        job_result_fail(benchmark->result, OUTCOME_COMPILE_ERROR, code->log);
    if (!code->image || !load_module(benchmark, index, code))
        return false;
    benchmark->found->kernels[benchmark->found->kernel_count++] =
        contender_resources(benchmark, index, 0);
    return true;
}

/* A variable in a namespace has a mangled symbol, which ends with the length of its name, the name
 * and "E". This tries each word of the code that ends so. */
static CUresult find_mangled_variable(const Benchmark *benchmark, const LoadedContender *loaded,
                                      const char *name, CUdeviceptr *address, size_t *bytes) {
    const char *image = loaded->code->image, *end = image + code_bytes(loaded->code);
    char *ending = format_string("%zu%sE", strlen(name), name);
    CUresult code = CUDA_ERROR_NOT_FOUND;
    for (const char *at = image; code && (at = memmem(at, (size_t)(end - at), "_ZN", 3)); at++) {
        char *symbol = format_string("%.*s", (int)identifier_length(at), at);
        if (ends_with(symbol, ending))
            code = benchmark->driver->cuModuleGetGlobal(address, bytes, loaded->module, symbol);
        free(symbol);
    }
    free(ending);
    return code;
}

/* A contender that lacks the variable is left alone, since only the other side may have it. */
static bool fill_variable(Benchmark *benchmark, size_t index, const KernelConstant *constant) {
    const LoadedContender *loaded = &benchmark->contenders[index];
    CUdeviceptr address;
    size_t room, bytes = buffer_bytes(&benchmark->job->buffers[constant->buffer]);
    if (benchmark->driver->cuModuleGetGlobal(&address, &room, loaded->module, constant->variable) &&
        find_mangled_variable(benchmark, loaded, constant->variable, &address, &room))
        return true;
    if (!string_list_has(&benchmark->found->filled_variables, constant->variable))
        string_list_add(&benchmark->found->filled_variables, constant->variable);
    if (bytes > room) {
        char *message = format_string("its variable %s has %zu bytes, and %zu are given for it",
                                      constant->variable, room, bytes);
        job_result_fail(benchmark->result, OUTCOME_REFUSED, message);
        free(message);
        return false;
    }
    CUdeviceptr contents = benchmark->buffers[constant->buffer].address;
    return benchmark_check(benchmark,
                           benchmark->driver->cuMemcpyDtoDAsync(address, contents, bytes, NULL),
                           "filling a variable");
}

static bool fill_variables(Benchmark *benchmark, size_t index) {
    const Contender *contender = &benchmark->job->contenders[index];
    bool ok = true;
    for (size_t i = 0; ok && i < contender->constant_count; i++)
        ok = fill_variable(benchmark, index, &contender->constants[i]);
    return ok;
}

/* A tensor map converts nothing, but its type says how to add in a reduction. */
static CUtensorMapDataType tensor_map_type(Element type) {
    static const CUtensorMapDataType types[ELEMENT_UNKNOWN] = {
        [ELEMENT_F64] = CU_TENSOR_MAP_DATA_TYPE_FLOAT64,
        [ELEMENT_F32] = CU_TENSOR_MAP_DATA_TYPE_FLOAT32,
        [ELEMENT_F16] = CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        [ELEMENT_BF16] = CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
        [ELEMENT_I64] = CU_TENSOR_MAP_DATA_TYPE_INT64,
        [ELEMENT_I32] = CU_TENSOR_MAP_DATA_TYPE_INT32,
        [ELEMENT_I16] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
        [ELEMENT_U64] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
        [ELEMENT_U32] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
        [ELEMENT_U16] = CU_TENSOR_MAP_DATA_TYPE_UINT16};
    return element_bytes(type) == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : types[type];
}

static CUtensorMapSwizzle tensor_map_swizzle(uint32_t bytes) {
    if (bytes == 128)
        return CU_TENSOR_MAP_SWIZZLE_128B;
    if (bytes == 64)
        return CU_TENSOR_MAP_SWIZZLE_64B;
    return bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B : CU_TENSOR_MAP_SWIZZLE_NONE;
}

/* The driver lists dimensions innermost first, and takes no stride for the innermost. */
static bool encode_tensor_map(Benchmark *benchmark, const KernelArgument *argument,
                              unsigned char *bytes) {
    size_t index = argument->fields[0].value, rank = argument->box.rank;
    const BenchmarkBuffer *buffer = &benchmark->job->buffers[index];
    cuuint64_t sizes[MAX_TENSOR_MAP_RANK] = {0}, strides[MAX_TENSOR_MAP_RANK] = {0};
    cuuint32_t box[MAX_TENSOR_MAP_RANK] = {0}, steps[MAX_TENSOR_MAP_RANK] = {1, 1, 1, 1, 1};
    cuuint64_t stride = element_bytes(buffer->type);
    for (size_t i = 0; i < rank; i++) {
        sizes[i] = buffer->shape.dimensions[rank - 1 - i];
        box[i] = (cuuint32_t)argument->box.dimensions[rank - 1 - i];
        strides[i] = stride *= sizes[i];
    }
    CUtensorMap map;
    static_assert(sizeof map == TENSOR_MAP_BYTES, "the agent checks parameters against this size");
    CUresult code = benchmark->driver->cuTensorMapEncodeTiled(
        &map, tensor_map_type(buffer->type), (cuuint32_t)rank,
        buffer_task(benchmark, index, TASK_FILL, benchmark->job->inputs).data, sizes, strides, box,
        steps, CU_TENSOR_MAP_INTERLEAVE_NONE, tensor_map_swizzle(argument->swizzle_bytes),
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    if (!benchmark_check(benchmark, code, "making a tensor map"))
        return false;
    memcpy(bytes, &map, sizeof map);
    return true;
}

static bool pack_arguments(Benchmark *benchmark, const KernelStep *step, PackedArguments *packed) {
    packed->bytes = allocate(step->argument_count + 1, MAX_ARGUMENT_BYTES);
    for (size_t i = 0; i < step->argument_count; i++) {
        const KernelArgument *argument = &step->arguments[i];
        unsigned char *bytes = packed->pointers[i] = packed->bytes + i * MAX_ARGUMENT_BYTES;
        for (const ArgumentField *part = argument->fields;
             part < argument->fields + argument->field_count; part++) {
            uint64_t value =
                part->is_buffer ? benchmark->buffers[part->value].address : part->value;
            memcpy(bytes + part->offset, &value, part->bytes);
        }
        if (argument->kind == ARGUMENT_TENSOR_MAP && !encode_tensor_map(benchmark, argument, bytes))
            return false;
    }
    return true;
}

static CUresult launch_step(const Driver *driver, CUfunction function, const KernelStep *step,
                            void **arguments) {
    CUlaunchAttribute attributes[2];
    const uint32_t *grid = step->grid, *block = step->block, *cluster = step->cluster;
    CUlaunchConfig config = {
        grid[0], grid[1],    grid[2], block[0], block[1], block[2], step->shared_bytes,
        NULL,    attributes, 0};
    if (cluster[0])
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                .value.clusterDim = {cluster[0], cluster[1], cluster[2]}};
    if (step->is_cooperative)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    return driver->cuLaunchKernelEx(&config, function, arguments, NULL);
}

static bool enqueue_gemm(Benchmark *benchmark, const KernelStep *step) {
    CUdeviceptr addresses[3] = {0};
    for (size_t i = 0; i < COUNT_OF(addresses) && i < step->argument_count; i++)
        if (step->arguments[i].field_count && step->arguments[i].fields[0].is_buffer)
            addresses[i] = benchmark->buffers[step->arguments[i].fields[0].value].address;
    Error error = {0};
    if (!benchmark->gemm)
        benchmark->gemm = gemm_open(&error);
    if (benchmark->gemm && gemm_enqueue(benchmark->gemm, benchmark->job, step, addresses, &error))
        return true;
    job_result_fail(benchmark->result, OUTCOME_REFUSED, error.message);
    return false;
}

/* A profiler expects one kernel for each step, so it gets an empty one in place of cuBLAS's. */
static bool enqueue_steps(Benchmark *benchmark, size_t index, bool is_only_library) {
    const Contender *contender = &benchmark->job->contenders[index];
    LoadedContender *loaded = &benchmark->contenders[index];
    bool ok = true;
    loaded->has_run = true;
    for (size_t i = 0; ok && i < contender->step_count; i++) {
        bool calls_library =
            contender->steps[i].is_gemm && benchmark->job->purpose != PURPOSE_PROFILE;
        if (calls_library)
            ok = enqueue_gemm(benchmark, &contender->steps[i]);
        if (calls_library || is_only_library)
            continue;
        char doing[48] = "launching";
        if (contender->step_count > 1)
            snprintf(doing, sizeof doing, "launching step %zu", i + 1);
        PackedArguments packed;
        ok = pack_arguments(benchmark, &contender->steps[i], &packed) &&
             benchmark_check(benchmark,
                             launch_step(benchmark->driver, loaded->functions[i],
                                         &contender->steps[i], packed.pointers),
                             doing);
        free(packed.bytes);
    }
    return ok;
}

static bool finish(Benchmark *benchmark) {
    return benchmark_check(benchmark, benchmark->driver->cuStreamSynchronize(NULL), "running");
}

/* What it computes does not matter, so the buffers are not filled. */
bool contender_warm_library(Benchmark *benchmark, size_t index) {
    const BenchmarkJob *job = benchmark->job;
    if (!contender_calls_library(&job->contenders[index]) || job->purpose == PURPOSE_SANITIZE)
        return true;
    buffers_place(benchmark, job->inputs.placement);
    return benchmark_announce(benchmark, "preparing", index, job->inputs.seed) &&
           enqueue_steps(benchmark, index, true) && finish(benchmark);
}

bool contender_launch_bare(Benchmark *benchmark, size_t index) {
    if (!fill_variables(benchmark, index) || !finish(benchmark) ||
        !benchmark_announce(benchmark, "running", index, benchmark->job->inputs.seed))
        return false;
    benchmark->driver->cuProfilerStart();
    bool launched = enqueue_steps(benchmark, index, false);
    benchmark->driver->cuProfilerStop();
    return launched && finish(benchmark);
}

/* The caches are emptied as for a timed launch, but the GPU need not wait for the launch. */
bool contender_count_pass(Benchmark *benchmark, size_t index, Cupti *cupti, bool *needs_another,
                          Error *error) {
    LaunchPlan plan = {.inputs = benchmark->job->inputs};
    if (!buffers_fill(benchmark, &plan) || !fill_variables(benchmark, index) ||
        !benchmark_check(benchmark, harness_hold(&benchmark->harness), "emptying the caches"))
        return false;
    harness_let_run(&benchmark->harness);
    if (!finish(benchmark) || !benchmark_announce(benchmark, "running", index, plan.inputs.seed))
        return false;
    cupti_begin_pass(cupti, error);
    bool ok = enqueue_steps(benchmark, index, false) && finish(benchmark);
    *needs_another = cupti_end_pass(cupti, error);
    return ok && benchmark_announce(benchmark, "preparing", index, plan.inputs.seed);
}

static bool launch_between_events(Benchmark *benchmark, size_t index, bool is_only_library) {
    const Device *device = benchmark->device;
    if (!benchmark_check(benchmark, harness_hold(&benchmark->harness), "emptying the caches"))
        return false;
    bool ok =
        benchmark_check(benchmark, benchmark->driver->cuEventRecord(device->began, NULL),
                        "timing") &&
        enqueue_steps(benchmark, index, is_only_library) &&
        benchmark_check(benchmark, benchmark->driver->cuEventRecord(device->ended, NULL), "timing");
    harness_let_run(&benchmark->harness);
    return ok && finish(benchmark);
}

static bool note_time(Benchmark *benchmark, KernelMeasurement *timing) {
    const Device *device = benchmark->device;
    int64_t ns = 0;
    if (!benchmark_check(benchmark, device_elapsed_ns(device, device->began, device->ended, &ns),
                         "timing"))
        return false;
    timing->times_ns[timing->time_count++] = (double)ns;
    return true;
}

bool contender_run(Benchmark *benchmark, size_t index, const LaunchPlan *plan) {
    uint64_t seed = plan->inputs.seed;
    return (plan->keeps_globals ||
            load_module(benchmark, index, benchmark->contenders[index].code)) &&
           buffers_fill(benchmark, plan) && fill_variables(benchmark, index) && finish(benchmark) &&
           benchmark_announce(benchmark, "running", index, seed) &&
           launch_between_events(benchmark, index, plan->is_only_library) &&
           benchmark_announce(benchmark, "preparing", index, seed) &&
           (!plan->timing || note_time(benchmark, plan->timing)) &&
           buffers_check_guards(benchmark, index, plan);
}
