#include "runtime/worker/benchmark_job.h"

#include <math.h>

static const char *const FILL_NAMES[] = {"random", "integers", "constant", "file", NULL};

static json_t *buffer_to_json(const TrialBuffer *buffer) {
    return json_pack("{ss sI ss sf sf so sI sb sb}", "type", ELEMENT_NAMES[buffer->type], "count",
                     (json_int_t)buffer->count, "fill", FILL_NAMES[buffer->fill], "low",
                     buffer->low, "high", buffer->high, "path", make_string(buffer->path), "offset",
                     (json_int_t)buffer->offset, "written", buffer->is_written, "scratch",
                     buffer->is_scratch);
}

static json_t *extent_to_json(const uint32_t extent[3]) {
    return json_pack("[III]", (json_int_t)extent[0], (json_int_t)extent[1], (json_int_t)extent[2]);
}

static json_t *contender_to_json(const KernelLaunchSpec *contender) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < contender->argument_count; i++)
        json_array_append_new(
            arguments, json_pack("{sI}", contender->arguments[i].is_buffer ? "buffer" : "bits",
                                 (json_int_t)contender->arguments[i].value));
    return json_pack("{so so so sI so}", "unit", compile_unit_to_json(contender->unit), "grid",
                     extent_to_json(contender->grid), "block", extent_to_json(contender->block),
                     "shared", (json_int_t)contender->shared_bytes, "arguments", arguments);
}

json_t *trial_to_json(const KernelTrial *trial) {
    json_t *buffers = json_array(), *contenders = json_array();
    for (size_t i = 0; i < trial->buffer_count; i++)
        json_array_append_new(buffers, buffer_to_json(&trial->buffers[i]));
    for (size_t i = 0; i < trial->contender_count; i++)
        json_array_append_new(contenders, contender_to_json(&trial->contenders[i]));
    return json_pack("{so so so so sb}", "buffers", buffers, "contenders", contenders, "rtol",
                     make_number(trial->rtol), "atol", make_number(trial->atol), "profiled",
                     trial->profiled);
}

static TrialBuffer read_buffer(Fields fields) {
    const int64_t most = (int64_t)MAX_EXACT_INTEGER;
    return (TrialBuffer){
        .type = (Element)field_choice(fields, "type", ELEMENT_NAMES, -1),
        .count = (uint64_t)field_integer(fields, "count", 1, most),
        .fill = (Fill)field_choice(fields, "fill", FILL_NAMES, -1),
        .low = field_number(fields, "low"),
        .high = field_number(fields, "high"),
        .path = field_string_or(fields, "path", ""),
        .offset = (uint64_t)field_integer(fields, "offset", 0, most),
        .is_written = field_flag(fields, "written"),
        .is_scratch = field_flag(fields, "scratch"),
    };
}

static void read_extent(Fields fields, const char *key, uint32_t extent[3]) {
    for (size_t i = 0; i < 3; i++)
        extent[i] = (uint32_t)json_integer_value(json_array_get(field_array(fields, key, 3), i));
}

static void read_contender(Fields fields, size_t buffer_count, KernelLaunchSpec *contender) {
    contender->unit = compile_unit_from_json(field_object(fields, "unit"), fields.error);
    read_extent(fields, "grid", contender->grid);
    read_extent(fields, "block", contender->block);
    contender->shared_bytes = (uint32_t)field_integer(fields, "shared", 0, INT32_MAX);
    json_t *arguments = field_array(fields, "arguments", MAX_KERNEL_PARAMETERS);
    contender->argument_count = json_array_size(arguments);
    for (size_t i = 0; i < contender->argument_count; i++) {
        Fields entry = fields_of(json_array_get(arguments, i), NULL, fields.error);
        contender->arguments[i] =
            field(entry, "buffer")
                ? (TrialArgument){true, (uint64_t)field_integer(entry, "buffer", 0,
                                                                (int64_t)buffer_count - 1)}
                : (TrialArgument){false, (uint64_t)json_integer_value(field(entry, "bits"))};
    }
}

bool trial_from_json(json_t *json, KernelTrial *trial, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *buffers = field_array(fields, "buffers", MAX_KERNEL_PARAMETERS),
           *contenders = field_array(fields, "contenders", MAX_CONTENDERS);
    trial->buffer_count = json_array_size(buffers);
    trial->contender_count = json_array_size(contenders);
    trial->rtol = field_number_or(fields, "rtol", NAN);
    trial->atol = field_number_or(fields, "atol", NAN);
    trial->profiled = field_flag(fields, "profiled");
    for (size_t i = 0; i < trial->buffer_count; i++)
        trial->buffers[i] = read_buffer(fields_of(json_array_get(buffers, i), NULL, error));
    for (size_t i = 0; i < trial->contender_count; i++)
        read_contender(fields_of(json_array_get(contenders, i), NULL, error), trial->buffer_count,
                       &trial->contenders[i]);
    return !error_is_set(error);
}

size_t argument_holding(const KernelLaunchSpec *contender, size_t buffer) {
    size_t i = 0;
    while (i < contender->argument_count &&
           !(contender->arguments[i].is_buffer && contender->arguments[i].value == buffer))
        i++;
    return i + 1;
}

void trial_free_units(KernelTrial *trial) {
    for (size_t i = 0; i < trial->contender_count; i++)
        compile_unit_free(trial->contenders[i].unit);
}
