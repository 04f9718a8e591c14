/* Converts jobs to and from JSON. The worker cannot trust what arrives on its pipe, so reading
 * checks every count and index against the size of the array that it is used with. */
#include "runtime/worker/job.h"

#include "runtime/base/memory.h"

const char *const ARGUMENT_TYPE_NAMES[] = {[ARGUMENT_BUFFER] = "buffer",
                                           [ARGUMENT_U32] = "u32",
                                           [ARGUMENT_U64] = "u64",
                                           [ARGUMENT_F32] = "f32",
                                           [ARGUMENT_F64] = "f64",
                                           [ARGUMENT_TEXTURE] = "texture",
                                           [ARGUMENT_TEXTURE_2D] = "texture_2d",
                                           NULL};
ASSERT_NAMES_END_AT(ARGUMENT_TYPE_NAMES, ARGUMENT_TEXTURE_2D);

const char *const STEP_KIND_NAMES[] = {
    [STEP_LAUNCH] = "launch", [STEP_FILL] = "fill", [STEP_COPY] = "copy", [STEP_SET] = "set", NULL};
ASSERT_NAMES_END_AT(STEP_KIND_NAMES, STEP_SET);

const char *const ATTRIBUTE_NAMES[] = {
    [ATTRIBUTE_MAX_DYNAMIC_SHARED] = "max_dynamic_shared_bytes",
    [ATTRIBUTE_SHARED_CARVEOUT] = "shared_carveout_pct",
    NULL,
};
ASSERT_NAMES_END_AT(ATTRIBUTE_NAMES, ATTRIBUTE_SHARED_CARVEOUT);

const char *const TIMER_NAMES[] = {
    [TIMER_NONE] = "none",
    [TIMER_KERNEL] = "kernel",
    [TIMER_EVENT] = "event",
    [TIMER_HOST] = "host",
    NULL,
};
ASSERT_NAMES_END_AT(TIMER_NAMES, TIMER_HOST);

static const char *const WORKER_CHECK_NAMES[] = {[WORKER_CHECK_NONE] = "none",
                                                 [WORKER_CHECK_CYCLES] = "cycles",
                                                 [WORKER_CHECK_SMS] = "sms",
                                                 NULL};
ASSERT_NAMES_END_AT(WORKER_CHECK_NAMES, WORKER_CHECK_SMS);

const Step *job_timed_step(const Job *job) {
    const Step *step = job->steps;
    while (step->timer == TIMER_NONE)
        step++;
    return step;
}

/* A graph is sent as a kind of step, so that a worker which cannot build one rejects the job. */
static const char GRAPH_KIND[] = "graph";

static json_t *step_to_json(const Step *step) {
    json_t *arguments = json_array();
    for (size_t i = 0; i < step->argument_count; i++) {
        const Argument *argument = &step->arguments[i];
        json_array_append_new(arguments,
                              json_pack("{ss so}", "type", ARGUMENT_TYPE_NAMES[argument->type],
                                        "value", make_number(argument->value)));
    }
    const char *kind = step->is_graph ? GRAPH_KIND : STEP_KIND_NAMES[step->kind];
    json_t *json = json_pack("{ss ss sb ss ss so}", "kind", kind, "timer", TIMER_NAMES[step->timer],
                             "once", step->once, "kernel", step->kernel, "attribute",
                             ATTRIBUTE_NAMES[step->attribute], "arguments", arguments);
    put_number(json, "grid", step->grid);
    put_number(json, "block", step->block);
    put_number(json, "shared", step->shared_bytes);
    put_number(json, "times", step->times);
    put_number(json, "buffer", (double)step->buffer);
    put_number(json, "from", (double)step->from);
    put_number(json, "value", step->value);
    return json;
}

/* Each place has a key of its own for a buffer's size. A worker from a version without that place
 * then misses "bytes" and rejects the job. It would ignore a flag, and put the buffer on the GPU.
 */
static const char *const SIZE_KEYS[PLACE_COUNT] = {
    [PLACE_DEVICE] = "bytes", [PLACE_HOST] = "host_bytes", [PLACE_PEER] = "peer_bytes"};

json_t *job_to_json(const Job *job) {
    json_t *buffers = json_array(), *steps = json_array();
    for (size_t i = 0; i < job->buffer_count; i++)
        json_array_append_new(buffers, json_pack("{sI}", SIZE_KEYS[job->places[i]],
                                                 (json_int_t)job->buffer_bytes[i]));
    for (size_t i = 0; i < job->step_count; i++)
        json_array_append_new(steps, step_to_json(&job->steps[i]));
    const Workload *workload = &job->workload;
    json_t *unit = job->unit ? compile_unit_to_json(job->unit) : NULL;
    json_t *json = json_pack("{so* so so ss}", "unit", unit, "buffers", buffers, "steps", steps,
                             "kind", workload->kind);
    put_number(json, "records", (double)workload->record_count);
    put_number(json, "footprint", (double)workload->footprint);
    put_number(json, "operations", (double)workload->operations);
    put_number(json, "ways", (double)workload->ways);
    put_number(json, "seed", (double)workload->seed);
    put_number(json, "repeats", job->repeats);
    put_string(json, "check", WORKER_CHECK_NAMES[job->check]);
    json_object_set_new(json, "sense", json_boolean(job->sense));
    json_object_set_new(json, "energy", json_boolean(job->counts_energy));
    json_object_set_new(json, "profiled", json_boolean(job->profiled));
    return json;
}

static uint64_t field_size(Fields fields, const char *key) {
    return (uint64_t)field_integer(fields, key, 0, (int64_t)MAX_EXACT_INTEGER);
}

static uint32_t field_u32(Fields fields, const char *key) {
    return (uint32_t)field_integer(fields, key, 0, UINT32_MAX);
}

static size_t field_buffer(Fields fields, const char *key) {
    return (size_t)field_integer(fields, key, 0, MAX_BUFFERS - 1);
}

static void read_step(Fields fields, Step *step) {
    step->is_graph = strings_equal(json_string_value(field(fields, "kind")), GRAPH_KIND);
    step->kind =
        step->is_graph ? STEP_LAUNCH : (StepKind)field_choice(fields, "kind", STEP_KIND_NAMES, -1);
    step->timer = (Timer)field_choice(fields, "timer", TIMER_NAMES, -1);
    step->attribute = (Attribute)field_choice(fields, "attribute", ATTRIBUTE_NAMES, -1);
    step->once = field_flag(fields, "once");
    snprintf(step->kernel, sizeof step->kernel, "%s", field_string(fields, "kernel"));
    step->grid = field_u32(fields, "grid");
    step->block = field_u32(fields, "block");
    step->shared_bytes = field_u32(fields, "shared");
    step->times = (uint32_t)field_integer_or(fields, "times", 1, MAX_TIMES, 1);
    step->value = field_u32(fields, "value");
    step->buffer = field_buffer(fields, "buffer");
    step->from = field_buffer(fields, "from");
    json_t *arguments = field_array(fields, "arguments", MAX_ARGUMENTS);
    step->argument_count = json_array_size(arguments);
    for (size_t i = 0; i < step->argument_count; i++) {
        Fields entry = fields_of(json_array_get(arguments, i), NULL, fields.error);
        Argument *argument = &step->arguments[i];
        argument->type = (ArgumentType)field_choice(entry, "type", ARGUMENT_TYPE_NAMES, -1);
        if (argument_names_buffer(argument->type))
            argument->value = (double)field_buffer(entry, "value");
        else
            argument->value = field_number(entry, "value");
    }
}

bool job_from_json(json_t *json, Job *job, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    *job = (Job){.unit = compile_unit_from_json(field_object(fields, "unit"), error)};
    Workload *workload = &job->workload;
    snprintf(workload->kind, sizeof workload->kind, "%s", field_string(fields, "kind"));
    workload->record_count = (uint64_t)field_integer(fields, "records", 1, MAX_RECORDS);
    workload->footprint = field_size(fields, "footprint");
    workload->operations = field_size(fields, "operations");
    workload->ways = field_size(fields, "ways");
    workload->seed = field_size(fields, "seed");
    job->repeats = (unsigned)field_integer(fields, "repeats", 1, MAX_REPEATS);
    job->check = (WorkerCheck)field_choice(fields, "check", WORKER_CHECK_NAMES, WORKER_CHECK_NONE);
    job->sense = field_flag(fields, "sense");
    job->counts_energy = field_flag(fields, "energy");
    job->profiled = field_flag(fields, "profiled");
    json_t *buffers = field_array(fields, "buffers", MAX_BUFFERS);
    job->buffer_count = json_array_size(buffers);
    for (size_t i = 0; i < job->buffer_count; i++) {
        Fields buffer = fields_of(json_array_get(buffers, i), NULL, error);
        for (BufferPlace place = 0; place < PLACE_COUNT; place++)
            if (field(buffer, SIZE_KEYS[place]))
                job->places[i] = place;
        job->buffer_bytes[i] = field_size(buffer, SIZE_KEYS[job->places[i]]);
    }
    json_t *steps = field_array(fields, "steps", MAX_STEPS);
    job->step_count = json_array_size(steps);
    for (size_t i = 0; i < job->step_count; i++)
        read_step(fields_of(json_array_get(steps, i), NULL, error), &job->steps[i]);
    return !error_is_set(error);
}

void job_free(Job *job) {
    compile_unit_free(job->unit);
    job->unit = NULL;
}
