/* Converts benchmark jobs and their results to and from JSON. The readers check every count and
 * index, because the other end of the pipe may be another version of sonde. */
#include "runtime/worker/benchmark_job.h"

#include <math.h>

#include "runtime/base/memory.h"

static const char *const FILL_NAMES[] = {[FILL_RANDOM] = "random",
                                         [FILL_INTEGERS] = "integers",
                                         [FILL_CONSTANT] = "constant",
                                         [FILL_FILE] = "file",
                                         NULL};

size_t buffer_bytes(const BenchmarkBuffer *buffer) {
    return buffer->count * element_bytes(buffer->type);
}

size_t argument_holding(const KernelLaunchSpec *kernel, size_t buffer) {
    size_t i = 0;
    while (i < kernel->argument_count &&
           !(kernel->arguments[i].is_buffer && kernel->arguments[i].value == buffer))
        i++;
    return i + 1;
}

static json_t *buffer_to_json(const BenchmarkBuffer *buffer) {
    return json_pack("{ss sI ss sf sf so sI sb sb}", "type", ELEMENT_NAMES[buffer->type], "count",
                     (json_int_t)buffer->count, "fill", FILL_NAMES[buffer->fill], "low",
                     buffer->low, "high", buffer->high, "path", make_string(buffer->path), "offset",
                     (json_int_t)buffer->offset, "written", buffer->is_written, "scratch",
                     buffer->is_scratch);
}

static json_t *extent_to_json(const uint32_t extent[3]) {
    return json_pack("[III]", (json_int_t)extent[0], (json_int_t)extent[1], (json_int_t)extent[2]);
}

static json_t *kernel_to_json(const KernelLaunchSpec *kernel) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < kernel->argument_count; i++) {
        KernelArgument argument = kernel->arguments[i];
        const char *key = argument.is_buffer ? "buffer" : "bits";
        json_array_append_new(arguments, json_pack("{sI}", key, (json_int_t)argument.value));
    }
    return json_pack("{so so so sI so}", "unit", compile_unit_to_json(kernel->unit), "grid",
                     extent_to_json(kernel->grid), "block", extent_to_json(kernel->block), "shared",
                     (json_int_t)kernel->shared_bytes, "arguments", arguments);
}

json_t *benchmark_job_to_json(const BenchmarkJob *job) {
    json_t *buffers = json_array(), *kernels = json_array();
    for (size_t i = 0; i < job->buffer_count; i++)
        json_array_append_new(buffers, buffer_to_json(&job->buffers[i]));
    for (size_t i = 0; i < job->kernel_count; i++)
        json_array_append_new(kernels, kernel_to_json(&job->kernels[i]));
    return json_pack("{so so so so sb}", "buffers", buffers, "contenders", kernels, "rtol",
                     make_number(job->rtol), "atol", make_number(job->atol), "profiled",
                     job->profiled);
}

static uint64_t field_count(Fields fields, const char *key, int64_t least) {
    return (uint64_t)field_integer(fields, key, least, (int64_t)MAX_EXACT_INTEGER);
}

static BenchmarkBuffer read_buffer(Fields fields) {
    return (BenchmarkBuffer){
        .type = (Element)field_choice(fields, "type", ELEMENT_NAMES, -1),
        .count = field_count(fields, "count", 1),
        .fill = (Fill)field_choice(fields, "fill", FILL_NAMES, -1),
        .low = field_number(fields, "low"),
        .high = field_number(fields, "high"),
        .path = copy_string(field_string_or(fields, "path", "")),
        .offset = field_count(fields, "offset", 0),
        .is_written = field_flag(fields, "written"),
        .is_scratch = field_flag(fields, "scratch"),
    };
}

static void read_extent(Fields fields, const char *key, uint32_t extent[3]) {
    for (size_t i = 0; i < 3; i++)
        extent[i] = (uint32_t)json_integer_value(json_array_get(field_array(fields, key, 3), i));
}

static KernelArgument read_argument(Fields fields, size_t buffer_count) {
    if (!field(fields, "buffer"))
        return (KernelArgument){.value = (uint64_t)json_integer_value(field(fields, "bits"))};
    int64_t index = field_integer(fields, "buffer", 0, (int64_t)buffer_count - 1);
    return (KernelArgument){.is_buffer = true, .value = (uint64_t)index};
}

static void read_kernel(Fields fields, size_t buffer_count, KernelLaunchSpec *kernel) {
    kernel->unit = compile_unit_from_json(field_object(fields, "unit"), fields.error);
    read_extent(fields, "grid", kernel->grid);
    read_extent(fields, "block", kernel->block);
    kernel->shared_bytes = (uint32_t)field_integer(fields, "shared", 0, INT32_MAX);
    json_t *arguments = field_array(fields, "arguments", MAX_KERNEL_PARAMETERS);
    kernel->argument_count = json_array_size(arguments);
    for (size_t i = 0; i < kernel->argument_count; i++)
        kernel->arguments[i] = read_argument(
            fields_of(json_array_get(arguments, i), NULL, fields.error), buffer_count);
}

bool benchmark_job_from_json(json_t *json, BenchmarkJob *job, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *buffers = field_array(fields, "buffers", MAX_KERNEL_PARAMETERS);
    json_t *kernels = field_array(fields, "contenders", MAX_COMPARED_KERNELS);
    *job = (BenchmarkJob){.buffer_count = json_array_size(buffers),
                          .kernel_count = json_array_size(kernels),
                          .rtol = field_number_or(fields, "rtol", NAN),
                          .atol = field_number_or(fields, "atol", NAN),
                          .profiled = field_flag(fields, "profiled")};
    for (size_t i = 0; i < job->buffer_count; i++)
        job->buffers[i] = read_buffer(fields_of(json_array_get(buffers, i), NULL, error));
    for (size_t i = 0; i < job->kernel_count; i++)
        read_kernel(fields_of(json_array_get(kernels, i), NULL, error), job->buffer_count,
                    &job->kernels[i]);
    return !error_is_set(error);
}

void benchmark_job_free(BenchmarkJob *job) {
    for (size_t i = 0; i < job->buffer_count; i++)
        free(job->buffers[i].path);
    for (size_t i = 0; i < job->kernel_count; i++)
        compile_unit_free(job->kernels[i].unit);
    job->buffer_count = job->kernel_count = 0;
}

static json_t *measurement_to_json(const KernelMeasurement *kernel) {
    json_t *times = json_array(), *json = json_pack("{so}", "times_ns", times);
    for (size_t i = 0; i < kernel->time_count; i++)
        json_array_append_new(times, make_number(kernel->times_ns[i]));
    put_number(json, "registers", kernel->registers);
    put_number(json, "local_bytes", kernel->local_bytes);
    put_number(json, "static_shared_bytes", kernel->static_shared_bytes);
    put_number(json, "max_threads_per_block", kernel->max_threads_per_block);
    put_number(json, "blocks_per_sm", kernel->blocks_per_sm);
    return json;
}

static KernelMeasurement read_measurement(Fields fields) {
    json_t *times = field_array(fields, "times_ns", MAX_TIMINGS);
    KernelMeasurement kernel = {
        .registers = field_number_or(fields, "registers", NAN),
        .local_bytes = field_number_or(fields, "local_bytes", NAN),
        .static_shared_bytes = field_number_or(fields, "static_shared_bytes", NAN),
        .max_threads_per_block = field_number_or(fields, "max_threads_per_block", NAN),
        .blocks_per_sm = field_number_or(fields, "blocks_per_sm", NAN),
        .time_count = json_array_size(times)};
    for (size_t i = 0; i < kernel.time_count; i++)
        kernel.times_ns[i] = json_number_value(json_array_get(times, i));
    return kernel;
}

json_t *buffer_comparison_to_json(const BufferComparison *comparison) {
    if (!comparison->was_compared)
        return json_null();
    json_t *json = json_object();
    put_string(json, "type", ELEMENT_NAMES[comparison->type]);
    put_number(json, "count", (double)comparison->count);
    put_number(json, "written", (double)comparison->written);
    put_number(json, "differing", (double)comparison->differing);
    put_number(json, "nans", (double)comparison->nans);
    put_number(json, "largest_gap", comparison->largest_difference);
    put_number(json, "rtol", comparison->rtol);
    put_number(json, "atol", comparison->atol);
    put_number(json, "typical", comparison->typical);
    if (comparison->differing) {
        json_t *first = json_object();
        put_number(first, "index", (double)comparison->first_difference.index);
        put_string(first, "old", comparison->first_difference.old);
        put_string(first, "new", comparison->first_difference.new);
        json_object_set_new(json, "first", first);
    }
    return json;
}

static BufferComparison read_comparison(json_t *json, Error *error) {
    if (json_is_null(json))
        return (BufferComparison){0};
    Fields fields = fields_of(json, NULL, error);
    BufferComparison comparison = {.was_compared = true,
                                   .type = (Element)field_choice(fields, "type", ELEMENT_NAMES, -1),
                                   .count = field_count(fields, "count", 0),
                                   .written = field_count(fields, "written", 0),
                                   .differing = field_count(fields, "differing", 0),
                                   .nans = field_count(fields, "nans", 0),
                                   .largest_difference =
                                       field_number_or(fields, "largest_gap", INFINITY),
                                   .rtol = field_number_or(fields, "rtol", NAN),
                                   .atol = field_number_or(fields, "atol", NAN),
                                   .typical = field_number_or(fields, "typical", 0)};
    if (comparison.differing) {
        Fields first = fields_of(field(fields, "first"), NULL, error);
        comparison.first_difference.index = field_count(first, "index", 0);
        snprintf(comparison.first_difference.old, sizeof comparison.first_difference.old, "%s",
                 field_string(first, "old"));
        snprintf(comparison.first_difference.new, sizeof comparison.first_difference.new, "%s",
                 field_string(first, "new"));
    }
    return comparison;
}

json_t *benchmark_result_to_json(const BenchmarkResult *result) {
    json_t *kernels = json_array(), *buffers = json_array();
    for (size_t i = 0; i < result->kernel_count; i++)
        json_array_append_new(kernels, measurement_to_json(&result->kernels[i]));
    for (size_t i = 0; i < result->buffer_count; i++)
        json_array_append_new(buffers, buffer_comparison_to_json(&result->buffers[i]));
    return json_pack("{so so sb}", "contenders", kernels, "buffers", buffers, "cold_caches",
                     result->cold_caches);
}

bool benchmark_result_from_json(json_t *json, BenchmarkResult *result, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *kernels = field_array(fields, "contenders", MAX_COMPARED_KERNELS);
    json_t *buffers = field_array(fields, "buffers", MAX_KERNEL_PARAMETERS);
    result->kernel_count = json_array_size(kernels);
    result->buffer_count = json_array_size(buffers);
    result->cold_caches = field_flag(fields, "cold_caches");
    for (size_t i = 0; i < result->kernel_count; i++)
        result->kernels[i] = read_measurement(fields_of(json_array_get(kernels, i), NULL, error));
    for (size_t i = 0; i < result->buffer_count; i++)
        result->buffers[i] = read_comparison(json_array_get(buffers, i), error);
    return !error_is_set(error);
}
