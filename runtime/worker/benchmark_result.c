/* Converts a benchmark's result to and from JSON. The reader checks every count, because the other
 * end of the pipe may be another version of sonde. */
#include "runtime/worker/benchmark_result.h"

#include "runtime/base/memory.h"

const char *const SANITIZER_FINDING_NAMES[] = {
    "not_asked", "clean", "could_not_run", "bad_access", "race", "uninitialised", NULL};
ASSERT_NAMES_END_AT(SANITIZER_FINDING_NAMES, SANITIZER_UNINITIALISED);

bool benchmark_result_differs(const BenchmarkResult *result) {
    for (size_t i = 0; i < result->buffer_count; i++)
        if (result->buffers[i].differing)
            return true;
    return false;
}

static uint64_t field_count(Fields fields, const char *key) {
    return (uint64_t)field_integer_or(fields, key, 0, (int64_t)MAX_EXACT_INTEGER, 0);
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
    if (!comparison->was_changed)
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
    put_number(json, "smallest", comparison->smallest);
    put_number(json, "unchanged", (double)comparison->unchanged);
    put_number(json, "reference_nans", (double)comparison->reference_nans);
    put_number(json, "reference_infinities", (double)comparison->reference_infinities);
    put_number(json, "largest_relative_gap", comparison->largest_relative_difference);
    json_object_set_new(json, "needed_allowance", json_boolean(comparison->needed_allowance));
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
    BufferComparison comparison = {
        .was_changed = true,
        .type = (Element)field_choice(fields, "type", ELEMENT_NAMES, -1),
        .count = field_count(fields, "count"),
        .written = field_count(fields, "written"),
        .differing = field_count(fields, "differing"),
        .nans = field_count(fields, "nans"),
        .largest_difference = field_number_or(fields, "largest_gap", INFINITY),
        .rtol = field_number_or(fields, "rtol", NAN),
        .atol = field_number_or(fields, "atol", NAN),
        .typical = field_number_or(fields, "typical", 0),
        .smallest = field_number_or(fields, "smallest", 0),
        .unchanged = field_count(fields, "unchanged"),
        .reference_nans = field_count(fields, "reference_nans"),
        .reference_infinities = field_count(fields, "reference_infinities"),
        .largest_relative_difference = field_number_or(fields, "largest_relative_gap", INFINITY),
        .needed_allowance = field_flag(fields, "needed_allowance")};
    if (comparison.differing) {
        Fields first = fields_of(field(fields, "first"), NULL, error);
        comparison.first_difference.index = field_count(first, "index");
        snprintf(comparison.first_difference.old, sizeof comparison.first_difference.old, "%s",
                 field_string(first, "old"));
        snprintf(comparison.first_difference.new, sizeof comparison.first_difference.new, "%s",
                 field_string(first, "new"));
    }
    return comparison;
}

static void put_conditions(json_t *json, const TimingConditions *conditions) {
    json_object_set_new(json, "throttling", string_list_to_json(&conditions->throttling));
    put_number(json, "longest_pause_ns", conditions->longest_pause_ns);
    put_number(json, "other_mps_clients", conditions->other_mps_clients);
    put_number(json, "dram_bytes_per_s", conditions->dram_bytes);
    put_number(json, "fp32_flops_per_s", conditions->fp32_flops);
}

static TimingConditions read_conditions(Fields fields) {
    return (TimingConditions){
        .throttling = string_list_from_json(field_strings(fields, "throttling", SIZE_MAX)),
        .longest_pause_ns = field_number_or(fields, "longest_pause_ns", 0),
        .other_mps_clients = field_number_or(fields, "other_mps_clients", 0),
        .dram_bytes = field_number_or(fields, "dram_bytes_per_s", NAN),
        .fp32_flops = field_number_or(fields, "fp32_flops_per_s", NAN)};
}

const char *const BASELINE_NAMES[] = {"eager", "compiled"};

static void put_times(json_t *json, const char *key, const KernelMeasurement *measurement) {
    if (measurement->time_count)
        json_object_set_new(json, key, measurement_to_json(measurement));
}

static KernelMeasurement read_times(Fields fields, const char *key) {
    if (!field(fields, key))
        return (KernelMeasurement){0};
    return read_measurement(fields_of(field(fields, key), NULL, fields.error));
}

json_t *benchmark_result_to_json(const BenchmarkResult *result) {
    json_t *kernels = json_array(), *buffers = json_array(), *ignored = json_array();
    for (size_t i = 0; i < result->kernel_count; i++)
        json_array_append_new(kernels, measurement_to_json(&result->kernels[i]));
    for (size_t i = 0; i < result->buffer_count; i++) {
        json_array_append_new(buffers, buffer_comparison_to_json(&result->buffers[i]));
        json_array_append_new(ignored, json_boolean(result->is_ignored[i]));
    }
    json_t *json = json_pack("{so so so sI sb sb sb sb so}", "contenders", kernels, "buffers",
                             buffers, "ignored", ignored, "compared_seed", (json_int_t)result->seed,
                             "reference_varies", result->reference_varies, "out_of_bounds",
                             result->is_out_of_bounds, "unmapped_guards",
                             result->has_unmapped_guards, "cold_caches", result->cold_caches,
                             "filled_variables", string_list_to_json(&result->filled_variables));
    for (Baseline i = 0; i < BASELINE_COUNT; i++)
        put_times(json, BASELINE_NAMES[i], &result->baselines[i]);
    put_times(json, "library", &result->library);
    json_object_set_new(json, "module_fails", json_boolean(result->module_fails));
    if (result->compile_error)
        put_string(json, "compile_error", result->compile_error);
    put_number(json, "rounds", (double)result->rounds);
    put_conditions(json, &result->conditions);
    if (result->counters)
        json_object_set(json, "counters", result->counters);
    return json;
}

bool benchmark_result_from_json(json_t *json, BenchmarkResult *result, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *kernels = field_array(fields, "contenders", MAX_COMPARED_KERNELS);
    json_t *buffers = field_array(fields, "buffers", MAX_BENCHMARK_BUFFERS);
    json_t *ignored = field_array(fields, "ignored", MAX_BENCHMARK_BUFFERS);
    *result = (BenchmarkResult){.kernel_count = json_array_size(kernels),
                                .buffer_count = json_array_size(buffers),
                                .seed = field_count(fields, "compared_seed"),
                                .rounds = field_count(fields, "rounds"),
                                .reference_varies = field_flag(fields, "reference_varies"),
                                .is_out_of_bounds = field_flag(fields, "out_of_bounds"),
                                .has_unmapped_guards = field_flag(fields, "unmapped_guards"),
                                .cold_caches = field_flag(fields, "cold_caches"),
                                .filled_variables = string_list_from_json(
                                    field_strings(fields, "filled_variables", SIZE_MAX)),
                                .conditions = read_conditions(fields),
                                .counters = json_incref(field_array(fields, "counters", SIZE_MAX))};
    for (Baseline i = 0; i < BASELINE_COUNT; i++)
        result->baselines[i] = read_times(fields, BASELINE_NAMES[i]);
    result->library = read_times(fields, "library");
    if (field(fields, "compile_error"))
        result->compile_error = copy_string(field_string(fields, "compile_error"));
    result->module_fails = field_flag(fields, "module_fails");
    for (size_t i = 0; i < result->kernel_count; i++)
        result->kernels[i] = read_measurement(fields_of(json_array_get(kernels, i), NULL, error));
    for (size_t i = 0; i < result->buffer_count; i++) {
        result->buffers[i] = read_comparison(json_array_get(buffers, i), error);
        result->is_ignored[i] = json_is_true(json_array_get(ignored, i));
    }
    return !error_is_set(error);
}

void benchmark_result_free(BenchmarkResult *result) {
    json_decref(result->counters);
    result->counters = NULL;
    free(result->compile_error);
    result->compile_error = NULL;
    string_list_free(&result->filled_variables);
    string_list_free(&result->conditions.throttling);
}
