/* A PyTorch module stands where an old kernel would. Python writes its inputs and outputs to a file
 * in memory, and they are copied from there to the buffers. So every rule of the comparison applies
 * to it unchanged. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"

/* While Python works, the agent hears from the worker this often. */
static const double KEEP_ALIVE_S = 1;

static bool refuse(Benchmark *benchmark, Error *error) {
    error_prefix(error, "%.300s", string_or_empty(benchmark->job->module, "path"));
    job_result_fail(benchmark->result, OUTCOME_REFUSED, error->message);
    return false;
}

/* A module may rightly refuse another kind of input than its own, as a logarithm's check does. */
static json_t *ask(Benchmark *benchmark, json_t *request, Inputs inputs) {
    Error error = {0};
    json_t *reply = NULL;
    json_object_set(request, "module", benchmark->job->module);
    bool is_waiting = python_send(benchmark->python, request, &error);
    while (is_waiting && benchmark_announce(benchmark, "preparing", NO_CONTENDER, inputs.seed)) {
        reply = python_receive(benchmark->python, KEEP_ALIVE_S, &error);
        is_waiting = !reply && !error_is_set(&error);
    }
    if (is_waiting)
        python_stop(benchmark->python);
    else if (!reply && inputs.kind != INPUT_UNIFORM)
        benchmark->found->module_fails = true;
    else if (!reply)
        refuse(benchmark, &error);
    return reply;
}

static bool upload_tensor(Benchmark *benchmark, size_t index, const json_t *place,
                          const unsigned char *file, size_t file_bytes, bool is_for_keeping) {
    const BenchmarkBuffer *buffer = &benchmark->job->buffers[index];
    DeviceBuffer *own = &benchmark->buffers[index];
    size_t offset = (size_t)json_integer_value(json_array_get(place, 0)),
           bytes = buffer_bytes(buffer);
    size_t given = (size_t)json_integer_value(json_array_get(place, 1));
    if (given != bytes || offset > file_bytes || bytes > file_bytes - offset) {
        Error error = {0};
        error_set(&error,
                  "its %s has %zu bytes here, and not the %zu that sonde worked out from its other "
                  "shapes",
                  buffer->name, given, bytes);
        return refuse(benchmark, &error);
    }
    GuardedMemory *kept = buffer->is_output ? &own->expected_file : &own->file;
    FilePart *loaded = buffer->is_output ? &own->loaded_expected_file : &own->loaded_file;
    free(loaded->path);
    loaded->path = NULL;
    return (!is_for_keeping || buffers_reserve(benchmark, kept, bytes)) &&
           benchmark_check(benchmark,
                           benchmark->driver->cuMemcpyHtoD(
                               is_for_keeping ? kept->start : own->address, file + offset, bytes),
                           "filling a buffer");
}

static bool upload_tensors(Benchmark *benchmark, const MemoryFile *file, const json_t *places,
                           bool is_for_keeping) {
    struct stat status;
    size_t bytes = fstat(file->descriptor, &status) == 0 ? (size_t)status.st_size : 0;
    unsigned char *data =
        mmap(NULL, bytes, PROT_READ, MAP_SHARED | MAP_POPULATE, file->descriptor, 0);
    bool ok = true;
    for (size_t i = 0; ok && i < benchmark->job->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &benchmark->job->buffers[i];
        if (buffer->is_from_module && (is_for_keeping || buffer->is_output))
            ok = upload_tensor(benchmark, i, member(places, buffer->name), data,
                               data == MAP_FAILED ? 0 : bytes, is_for_keeping);
    }
    if (data != MAP_FAILED)
        munmap(data, bytes);
    return ok;
}

/* With `is_for_keeping`, the inputs come too. Otherwise the outputs go straight to their buffers.
 */
static bool fetch(Benchmark *benchmark, const LaunchPlan *plan, bool is_for_keeping) {
    MemoryFile *file = &benchmark->module_file;
    Error error = {0};
    if (!benchmark->has_module_file && !memory_file_create(file, &error))
        return refuse(benchmark, &error);
    benchmark->has_module_file = true;
    const char *reseeded =
        plan->reseeded_buffer ? benchmark->job->buffers[plan->reseeded_buffer - 1].name : NULL;
    json_t *request = json_pack(
        "{ss ss sI ss sI ss* sb}", "action", "run", "file", file->path, "seed",
        (json_int_t)plan->inputs.seed, "kind", INPUT_KIND_NAMES[plan->inputs.kind], "jitter",
        (json_int_t)plan->jitter_seed, "reseeded", reseeded, "with_inputs", is_for_keeping);
    json_t *reply = ask(benchmark, request, plan->inputs);
    bool ok = reply && upload_tensors(benchmark, file, member(reply, "tensors"), is_for_keeping);
    json_decref(reply);
    return ok;
}

void module_forget_inputs(Benchmark *benchmark) {
    free(benchmark->module_inputs);
    benchmark->module_inputs = NULL;
}

bool module_load_inputs(Benchmark *benchmark, Inputs inputs) {
    const BenchmarkJob *job = benchmark->job;
    Text wanted = {0};
    text_add(&wanted, "%llu %d", (unsigned long long)inputs.seed, (int)inputs.kind);
    for (size_t i = 0; i < job->buffer_count; i++)
        text_add(&wanted, " %s", job->buffers[i].name);
    text_add_json(&wanted, job->module);
    bool ok = strings_equal(wanted.data, benchmark->module_inputs) ||
              fetch(benchmark, &(LaunchPlan){.inputs = inputs}, true);
    module_forget_inputs(benchmark);
    benchmark->module_inputs = ok ? text_take(&wanted) : NULL;
    text_free(&wanted);
    return ok;
}

static bool time_baselines(Benchmark *benchmark, Inputs inputs) {
    json_t *reply = ask(benchmark, json_pack("{ss si}", "action", "time", "rounds", 1), inputs);
    for (Baseline i = 0; i < BASELINE_COUNT; i++) {
        KernelMeasurement *times = &benchmark->found->baselines[i];
        double ns = json_number_value(json_array_get(member(reply, BASELINE_NAMES[i]), 0));
        if (ns > 0)
            times->times_ns[times->time_count++] = ns;
    }
    if (string_in(reply, "compile_error") && !benchmark->found->compile_error)
        benchmark->found->compile_error = copy_string(string_in(reply, "compile_error"));
    bool ok = reply != NULL;
    json_decref(reply);
    return ok;
}

static bool finish(Benchmark *benchmark) {
    return benchmark_check(benchmark, benchmark->driver->cuStreamSynchronize(NULL),
                           "filling a buffer");
}

bool module_run(Benchmark *benchmark, const LaunchPlan *plan) {
    bool ok = buffers_fill(benchmark, &(LaunchPlan){.inputs = plan->inputs}) && finish(benchmark);
    if (plan->jitter_seed || plan->reseeded_buffer)
        return ok && fetch(benchmark, plan, false);
    ok = ok && (!plan->timing || time_baselines(benchmark, plan->inputs));
    for (size_t i = 0; ok && i < benchmark->job->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &benchmark->job->buffers[i];
        const DeviceBuffer *own = &benchmark->buffers[i];
        if (buffer->is_from_module && buffer->is_output)
            ok = benchmark_check(benchmark,
                                 benchmark->driver->cuMemcpyDtoDAsync(own->address,
                                                                      own->expected_file.start,
                                                                      buffer_bytes(buffer), NULL),
                                 "copying a buffer");
    }
    return ok;
}
