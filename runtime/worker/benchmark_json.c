/* Converts a benchmark job to and from JSON. The reader checks every count and index, because the
 * other end of the pipe may be another version of sonde. Every key that version 1 of the request
 * lacks is optional, and a contender's first step lies in the contender's own object, as it did
 * then. */
#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_job.h"
#include "runtime/worker/job.h"

static const char *const FILL_NAMES[] = {"random", "integers", "constant", "file", NULL};
ASSERT_NAMES_END_AT(FILL_NAMES, FILL_FILE);
static const char *const PLACEMENT_NAMES[] = {"between_guards", "at_end", "at_start", NULL};
ASSERT_NAMES_END_AT(PLACEMENT_NAMES, PLACED_AT_START);
static const char *const PURPOSE_NAMES[] = {"time",    "survey",   "compare", "repeat",
                                            "profile", "sanitize", "screen",  NULL};
ASSERT_NAMES_END_AT(PURPOSE_NAMES, PURPOSE_SCREEN);

static json_t *shape_to_json(const Shape *shape) {
    json_t *json = json_array();
    for (size_t i = 0; i < shape->rank; i++)
        json_array_append_new(json, json_integer((json_int_t)shape->dimensions[i]));
    return json;
}

static json_t *buffer_to_json(const BenchmarkBuffer *buffer) {
    json_t *json = json_pack(
        "{ss ss sI so ss sf sf so sI so sI}", "name", buffer->name, "type",
        ELEMENT_NAMES[buffer->type], "count", (json_int_t)buffer->count, "shape",
        shape_to_json(&buffer->shape), "fill", FILL_NAMES[buffer->fill], "low", buffer->low, "high",
        buffer->high, "path", make_string(buffer->file.path), "offset",
        (json_int_t)buffer->file.offset, "expected_path", make_string(buffer->expected.path),
        "expected_offset", (json_int_t)buffer->expected.offset);
    json_object_update_new(
        json, json_pack("{sb sb sb sb sb sb sb}", "from_module", buffer->is_from_module, "stated",
                        buffer->has_stated_contents, "written", buffer->is_written, "read_only",
                        buffer->is_read_only, "out", buffer->is_output, "scratch",
                        buffer->is_scratch, "unordered", buffer->is_unordered));
    return json;
}

static json_t *extent_to_json(const uint32_t extent[3]) {
    return json_pack("[III]", (json_int_t)extent[0], (json_int_t)extent[1], (json_int_t)extent[2]);
}

static json_t *field_to_json(ArgumentField part) {
    return json_pack("{sI sI sI}", part.is_buffer ? "buffer" : "bits", (json_int_t)part.value,
                     "offset", (json_int_t)part.offset, "bytes", (json_int_t)part.bytes);
}

static json_t *argument_to_json(const KernelArgument *argument) {
    if (argument->kind == ARGUMENT_STRUCT) {
        json_t *fields = json_array();
        for (size_t i = 0; i < argument->field_count; i++)
            json_array_append_new(fields, field_to_json(argument->fields[i]));
        return json_pack("{so sI}", "fields", fields, "bytes", (json_int_t)argument->bytes);
    }
    json_t *json = field_to_json(argument->fields[0]);
    if (argument->kind == ARGUMENT_TENSOR_MAP) {
        json_object_set_new(json, "box", shape_to_json(&argument->box));
        put_number(json, "swizzle", argument->swizzle_bytes);
    }
    return json;
}

static json_t *step_to_json(const KernelStep *step) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < step->argument_count; i++)
        json_array_append_new(arguments, argument_to_json(&step->arguments[i]));
    return json_pack("{sb sI so so sI so sb so}", "gemm", step->is_gemm, "expression",
                     (json_int_t)step->expression, "grid", extent_to_json(step->grid), "block",
                     extent_to_json(step->block), "shared", (json_int_t)step->shared_bytes,
                     "cluster", extent_to_json(step->cluster), "cooperative", step->is_cooperative,
                     "arguments", arguments);
}

static json_t *contender_to_json(const Contender *contender) {
    json_t *json = step_to_json(&contender->steps[0]), *later = json_array();
    json_t *constants = json_array();
    for (size_t i = 1; i < contender->step_count; i++)
        json_array_append_new(later, step_to_json(&contender->steps[i]));
    for (size_t i = 0; i < contender->constant_count; i++)
        json_array_append_new(constants,
                              json_pack("{ss sI}", "variable", contender->constants[i].variable,
                                        "buffer", (json_int_t)contender->constants[i].buffer));
    json_object_update_new(json,
                           json_pack("{so so so}", "unit", compile_unit_to_json(contender->unit),
                                     "later_steps", later, "constants", constants));
    return json;
}

json_t *benchmark_job_to_json(const BenchmarkJob *job) {
    json_t *buffers = json_array(), *contenders = json_array();
    for (size_t i = 0; i < job->buffer_count; i++)
        json_array_append_new(buffers, buffer_to_json(&job->buffers[i]));
    for (size_t i = 0; i < job->contender_count; i++)
        json_array_append_new(contenders, contender_to_json(&job->contenders[i]));
    Inputs inputs = job->inputs;
    return json_pack(
        "{sO* so so so so ss ss ss sb sI ss si so so}", "module", job->module, "buffers", buffers,
        "contenders", contenders, "rtol", make_number(job->tolerance.rtol), "atol",
        make_number(job->tolerance.atol), "precision", ROUNDING_NAMES[job->tolerance.rounding],
        "purpose", PURPOSE_NAMES[job->purpose], "kind", INPUT_KIND_NAMES[inputs.kind],
        "only_positive", inputs.is_only_positive, "seed", (json_int_t)inputs.seed, "placement",
        PLACEMENT_NAMES[inputs.placement], "most_rounds", (int)job->most_rounds, "give_up_ns",
        make_number(job->give_up_ns), "metrics", string_list_to_json(&job->metrics));
}

static uint64_t field_count_or(Fields fields, const char *key, int64_t fallback) {
    return (uint64_t)field_integer_or(fields, key, 0, (int64_t)MAX_EXACT_INTEGER, fallback);
}

static Fields item_of(Fields fields, json_t *array, size_t index) {
    return fields_of(json_array_get(array, index), NULL, fields.error);
}

static Shape read_shape(Fields fields, const char *key, size_t most) {
    json_t *array = field_array(fields, key, most);
    Shape shape = {.rank = json_array_size(array)};
    for (size_t i = 0; i < shape.rank; i++)
        shape.dimensions[i] = (uint64_t)json_integer_value(json_array_get(array, i));
    return shape;
}

static FilePart read_file_part(Fields fields, const char *path_key, const char *offset_key) {
    const char *path = field_string_or(fields, path_key, NULL);
    return (FilePart){path ? copy_string(path) : NULL, field_count_or(fields, offset_key, 0)};
}

/* Version 1 does not say which contents were stated, and it never poisons a buffer. */
static BenchmarkBuffer read_buffer(Fields fields) {
    BenchmarkBuffer buffer = {
        .type = (Element)field_choice(fields, "type", ELEMENT_NAMES, -1),
        .count = (uint64_t)field_integer(fields, "count", 1, (int64_t)MAX_EXACT_INTEGER),
        .shape = read_shape(fields, "shape", MAX_SHAPE_RANK),
        .fill = (Fill)field_choice(fields, "fill", FILL_NAMES, -1),
        .low = field_number(fields, "low"),
        .high = field_number(fields, "high"),
        .has_stated_contents = !field(fields, "stated") || field_flag(fields, "stated"),
        .file = read_file_part(fields, "path", "offset"),
        .expected = read_file_part(fields, "expected_path", "expected_offset"),
        .is_written = field_flag(fields, "written"),
        .is_read_only = field_flag(fields, "read_only"),
        .is_output = field_flag(fields, "out"),
        .is_scratch = field_flag(fields, "scratch"),
        .is_from_module = field_flag(fields, "from_module"),
        .is_unordered = field_flag(fields, "unordered"),
    };
    snprintf(buffer.name, sizeof buffer.name, "%s", field_string_or(fields, "name", ""));
    if (buffer.fill == FILL_FILE && !buffer.file.path)
        error_set(fields.error, "a buffer that is filled from a file needs a \"path\"");
    return buffer;
}

static void read_extent(Fields fields, const char *key, uint32_t extent[3]) {
    for (size_t i = 0; i < 3; i++)
        extent[i] = (uint32_t)json_integer_value(json_array_get(field_array(fields, key, 3), i));
}

static size_t read_buffer_index(Fields fields, const BenchmarkJob *job) {
    return (size_t)field_integer(fields, "buffer", 0, (int64_t)job->buffer_count - 1);
}

static void read_field(Fields fields, const BenchmarkJob *job, KernelArgument *argument) {
    ArgumentField *part = PUSH(argument->fields, argument->field_count);
    part->is_buffer = field(fields, "buffer") != NULL;
    part->value = part->is_buffer ? read_buffer_index(fields, job)
                                  : (uint64_t)json_integer_value(field(fields, "bits"));
    part->bytes =
        (uint32_t)field_integer_or(fields, "bytes", 1, sizeof part->value, sizeof part->value);
    part->offset = (uint32_t)field_integer_or(fields, "offset", 0, MAX_ARGUMENT_BYTES, 0);
    if (part->offset + part->bytes > argument->bytes)
        error_set(fields.error, "a field lies outside its argument");
}

static void read_argument(Fields fields, const BenchmarkJob *job, KernelArgument *argument) {
    json_t *parts = field_array(fields, "fields", MAX_ARGUMENT_BYTES);
    if (parts) {
        argument->kind = ARGUMENT_STRUCT;
        argument->bytes = (uint32_t)field_integer(fields, "bytes", 1, MAX_ARGUMENT_BYTES);
        for (size_t i = 0; i < json_array_size(parts); i++)
            read_field(item_of(fields, parts, i), job, argument);
        return;
    }
    argument->bytes = sizeof(uint64_t);
    read_field(fields, job, argument);
    if (field(fields, "box") && argument->fields[0].is_buffer) {
        argument->kind = ARGUMENT_TENSOR_MAP;
        argument->bytes = TENSOR_MAP_BYTES;
        argument->box = read_shape(fields, "box", MAX_TENSOR_MAP_RANK);
        argument->swizzle_bytes = (uint32_t)field_integer(fields, "swizzle", 0, 128);
    }
}

static void read_step(Fields fields, const BenchmarkJob *job, Contender *contender) {
    KernelStep *step = PUSH(contender->steps, contender->step_count);
    step->expression = field_count_or(fields, "expression", 0);
    read_extent(fields, "grid", step->grid);
    read_extent(fields, "block", step->block);
    read_extent(fields, "cluster", step->cluster);
    step->shared_bytes = (uint32_t)field_integer(fields, "shared", 0, INT32_MAX);
    step->is_gemm = field_flag(fields, "gemm");
    step->is_cooperative = field_flag(fields, "cooperative");
    json_t *arguments = field_array(fields, "arguments", MAX_KERNEL_PARAMETERS);
    for (size_t i = 0; i < json_array_size(arguments); i++)
        read_argument(item_of(fields, arguments, i), job,
                      PUSH(step->arguments, step->argument_count));
}

static void read_contender(Fields fields, const BenchmarkJob *job, Contender *contender) {
    contender->unit = compile_unit_from_json(field_object(fields, "unit"), fields.error);
    read_step(fields, job, contender);
    json_t *later = field_array(fields, "later_steps", MAX_KERNEL_STEPS - 1);
    for (size_t i = 0; i < json_array_size(later); i++)
        read_step(item_of(fields, later, i), job, contender);
    json_t *constants = field_array(fields, "constants", MAX_KERNEL_CONSTANTS);
    for (size_t i = 0; i < json_array_size(constants); i++) {
        Fields each = item_of(fields, constants, i);
        KernelConstant *constant = PUSH(contender->constants, contender->constant_count);
        snprintf(constant->variable, sizeof constant->variable, "%s",
                 field_identifier(each, "variable"));
        constant->buffer = read_buffer_index(each, job);
    }
}

bool benchmark_job_from_json(json_t *json, BenchmarkJob *job, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *buffers = field_array(fields, "buffers", MAX_BENCHMARK_BUFFERS);
    json_t *contenders = field_array(fields, "contenders", MAX_COMPARED_KERNELS);
    BenchmarkPurpose implied = field_flag(fields, "profiled") ? PURPOSE_PROFILE : PURPOSE_TIME;
    *job = (BenchmarkJob){
        .contender_count = json_array_size(contenders),
        .module = json_incref(field_object(fields, "module")),
        .purpose = (BenchmarkPurpose)field_choice(fields, "purpose", PURPOSE_NAMES, (int)implied),
        .inputs = {(InputKind)field_choice(fields, "kind", INPUT_KIND_NAMES, INPUT_UNIFORM),
                   field_flag(fields, "only_positive"), field_count_or(fields, "seed", 0),
                   (Placement)field_choice(fields, "placement", PLACEMENT_NAMES, 0)},
        .tolerance = {field_number_or(fields, "rtol", NAN), field_number_or(fields, "atol", NAN),
                      (Rounding)field_choice(fields, "precision", ROUNDING_NAMES, 0)},
        .metrics = string_list_from_json(field_strings(fields, "metrics", MAX_METRICS)),
        .most_rounds = (unsigned)field_integer_or(fields, "most_rounds", 0, MAX_TIMINGS, 0),
        .give_up_ns = field_number_or(fields, "give_up_ns", 0)};
    for (size_t i = 0; i < json_array_size(buffers); i++)
        *PUSH(job->buffers, job->buffer_count) = read_buffer(item_of(fields, buffers, i));
    for (size_t i = 0; i < job->contender_count; i++)
        read_contender(item_of(fields, contenders, i), job, &job->contenders[i]);
    if (!job->contender_count)
        error_set(error, "\"contenders\" is empty");
    return !error_is_set(error);
}
