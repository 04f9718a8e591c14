/* Allocates a benchmark's buffers, places each in its memory, and queues the GPU's tasks on them.
 */
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"
#include "runtime/worker/input_kinds.h"

/* A buffer that lies between guards has at least this many guard bytes on each side. */
enum { GUARD_BYTES = 4096 };
/* A buffer at the end of its memory is aligned to this, which the widest loads need. A buffer that
 * a tensor map describes may need more, so it gets the alignment of the driver's own allocations.
 */
enum { END_ALIGNMENT = 32, ALLOCATION_ALIGNMENT = 256 };

/* How much a value is jittered, in units of its last place. A narrow float has so few places that
 * only some of its values may move at all. */
static const double WIDE_JITTER_ULPS = 8, NARROW_JITTER_ULPS = 0.35;
/* Under a stated precision the last place is that precision's. The timed kind of input gets less,
 * so that the next coarser precision still stands out there. */
static const double COARSE_JITTER_ULPS = 0.5, TIMED_COARSE_JITTER_ULPS = 0.125;

static unsigned char *as_pointer(CUdeviceptr address) {
    unsigned char *pointer;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

static bool check_allocation(Benchmark *benchmark, CUresult code, size_t bytes) {
    char doing[64];
    snprintf(doing, sizeof doing, "allocating a buffer of %.0f MiB", ceil((double)bytes / 0x1p20));
    return benchmark_check(benchmark, code, doing);
}

bool buffers_reserve(Benchmark *benchmark, GuardedMemory *memory, size_t bytes) {
    if (memory->bytes >= bytes)
        return true;
    guarded_memory_free(benchmark->device, memory);
    return check_allocation(benchmark,
                            guarded_memory_create_plain(benchmark->device, bytes, memory), bytes);
}

static bool refuse(Benchmark *benchmark, const Error *error) {
    job_result_fail(benchmark->result, OUTCOME_REFUSED, error->message);
    return false;
}

static bool upload(Benchmark *benchmark, CUdeviceptr to, const unsigned char *data, size_t bytes) {
    return benchmark_check(benchmark, benchmark->driver->cuMemcpyHtoD(to, data, bytes),
                           "filling a buffer");
}

/* `loaded` says what the memory holds, and is brought up to date. */
static bool load_file(Benchmark *benchmark, FilePart part, size_t bytes, GuardedMemory *memory,
                      FilePart *loaded) {
    bool is_loaded = strings_equal(part.path, loaded->path) && part.offset == loaded->offset &&
                     memory->bytes == bytes;
    if (!part.path || is_loaded)
        return true;
    guarded_memory_free(benchmark->device, memory);
    free(loaded->path);
    loaded->path = NULL;
    if (!buffers_reserve(benchmark, memory, bytes))
        return false;
    unsigned char *data = allocate(bytes, 1);
    Error error = {0};
    bool ok = file_part_read(part, bytes, data, &error)
                  ? upload(benchmark, memory->start, data, bytes)
                  : refuse(benchmark, &error);
    free(data);
    if (ok)
        *loaded = (FilePart){copy_string(part.path), part.offset};
    return ok;
}

static bool prepare_buffer(Benchmark *benchmark, size_t index) {
    const BenchmarkBuffer *buffer = &benchmark->job->buffers[index];
    DeviceBuffer *own = &benchmark->buffers[index];
    size_t bytes = buffer_bytes(buffer), guarded_bytes = bytes + 2 * GUARD_BYTES;
    if (benchmark->job->purpose == PURPOSE_SANITIZE) {
        guarded_memory_free(benchmark->device, &own->memory);
        return buffers_reserve(benchmark, &own->memory, bytes);
    }
    if (own->memory.bytes < guarded_bytes) {
        guarded_memory_free(benchmark->device, &own->memory);
        guarded_bytes += -guarded_bytes % ALLOCATION_ALIGNMENT;
        if (!check_allocation(benchmark,
                              guarded_memory_create(benchmark->device, guarded_bytes, &own->memory),
                              bytes))
            return false;
    }
    if (!own->memory.reserved)
        benchmark->found->has_unmapped_guards = false;
    FilePart contents = buffer->fill == FILL_FILE ? buffer->file : (FilePart){0};
    return load_file(benchmark, contents, bytes, &own->file, &own->loaded_file) &&
           load_file(benchmark, buffer->expected, bytes, &own->expected_file,
                     &own->loaded_expected_file);
}

static bool clear_tallies(Benchmark *benchmark) {
    size_t words = benchmark->job->buffer_count * sizeof(BufferTally) / 4;
    return !words || benchmark_check(benchmark,
                                     benchmark->driver->cuMemsetD32Async(
                                         benchmark->tally_memory.start, 0, words, NULL),
                                     "clearing a buffer");
}

bool buffers_prepare(Benchmark *benchmark) {
    bool ok = buffers_reserve(benchmark, &benchmark->tally_memory, sizeof benchmark->tallies);
    benchmark->found->has_unmapped_guards = true;
    for (size_t i = 0; ok && i < benchmark->job->buffer_count; i++)
        ok = benchmark_announce(benchmark, "preparing", NO_CONTENDER, 0) &&
             prepare_buffer(benchmark, i);
    return ok && clear_tallies(benchmark);
}

void buffers_free(Benchmark *benchmark) {
    for (DeviceBuffer *own = benchmark->buffers; own < benchmark->buffers + MAX_BENCHMARK_BUFFERS;
         own++) {
        GuardedMemory *all[] = {&own->memory,   &own->file,    &own->expected_file,
                                &own->expected, &own->suspect, &own->noise};
        for (size_t i = 0; i < COUNT_OF(all); i++)
            guarded_memory_free(benchmark->device, all[i]);
        free(own->loaded_file.path);
        free(own->loaded_expected_file.path);
    }
    guarded_memory_free(benchmark->device, &benchmark->tally_memory);
}

BufferTask buffer_task(const Benchmark *benchmark, size_t index, TaskKind kind, Inputs inputs) {
    const BenchmarkBuffer *buffer = &benchmark->job->buffers[index];
    const DeviceBuffer *own = &benchmark->buffers[index];
    Bits before = own->address - own->memory.start;
    BufferTask task = {.kind = kind,
                       .contents = contents_of(benchmark->job, index, inputs),
                       .data = as_pointer(own->address),
                       .count = buffer->count,
                       .bytes_before = before,
                       .bytes_after = own->memory.bytes - before - buffer_bytes(buffer),
                       .expected = as_pointer(own->expected.start),
                       .key = benchmark->key + index,
                       .noise = (float *)as_pointer(own->noise.start),
                       .tally = (BufferTally *)as_pointer(benchmark->tally_memory.start) + index};
    task.contents.file = as_pointer(own->file.start);
    return task;
}

BufferTask buffer_task_on_suspect(const Benchmark *benchmark, size_t index, Inputs inputs) {
    BufferTask task = buffer_task(benchmark, index, TASK_COMPARE, inputs);
    task.data = as_pointer(benchmark->buffers[index].suspect.start);
    return task;
}

bool buffers_enqueue(Benchmark *benchmark, BufferTask task) {
    return benchmark_check(benchmark, harness_enqueue_task(&benchmark->harness, task),
                           "working on a buffer");
}

static bool has_tensor_map(const Contender *contender) {
    for (size_t step = 0; step < contender->step_count; step++)
        for (size_t i = 0; i < contender->steps[step].argument_count; i++)
            if (contender->steps[step].arguments[i].kind == ARGUMENT_TENSOR_MAP)
                return true;
    return false;
}

static size_t offset_in_memory(const Benchmark *benchmark, size_t index, Placement placement) {
    const BenchmarkJob *job = benchmark->job;
    if (placement != PLACED_AT_END)
        return placement == PLACED_AT_START ? 0 : GUARD_BYTES;
    size_t alignment = END_ALIGNMENT;
    for (size_t i = 0; i < job->contender_count; i++)
        if (has_tensor_map(&job->contenders[i]))
            alignment = ALLOCATION_ALIGNMENT;
    size_t room = benchmark->buffers[index].memory.bytes - buffer_bytes(&job->buffers[index]);
    return room - room % alignment;
}

/* On the timed kind of input, narrow floats are taken to be exact. Otherwise the allowance would
 * hide arithmetic that is as coarse as they are. */
static double jitter_for(const BenchmarkJob *job, const BenchmarkBuffer *buffer, Inputs inputs) {
    const ElementFormat *format = element_format(buffer->type);
    if (!format->is_float || buffer_is_poisoned(buffer) || buffer->fill == FILL_CONSTANT)
        return 0;
    double ulps = WIDE_JITTER_ULPS;
    if (format->bytes < sizeof(float))
        ulps = inputs.kind == INPUT_UNIFORM ? 0 : NARROW_JITTER_ULPS;
    double jitter = ldexp(ulps, -format->fraction_bits);
    if (job->tolerance.rounding == ROUNDING_OF_TYPE)
        return jitter;
    Element coarse = job->tolerance.rounding == ROUNDING_BF16 ? ELEMENT_BF16 : ELEMENT_F16;
    ulps = inputs.kind == INPUT_UNIFORM ? TIMED_COARSE_JITTER_ULPS : COARSE_JITTER_ULPS;
    return fmax(jitter, ldexp(ulps, -element_format(coarse)->fraction_bits));
}

static Inputs inputs_for(const LaunchPlan *plan, size_t index) {
    Inputs inputs = plan->inputs;
    if (plan->reseeded_buffer == index + 1)
        inputs.seed = ~inputs.seed;
    return inputs;
}

void buffers_place(Benchmark *benchmark, Placement placement) {
    for (size_t i = 0; i < benchmark->job->buffer_count; i++)
        benchmark->buffers[i].address =
            benchmark->buffers[i].memory.start + offset_in_memory(benchmark, i, placement);
}

bool buffers_fill(Benchmark *benchmark, const LaunchPlan *plan) {
    const BenchmarkJob *job = benchmark->job;
    bool ok = !job->module || module_load_inputs(benchmark, plan->inputs);
    buffers_place(benchmark, plan->inputs.placement);
    for (size_t i = 0; ok && i < job->buffer_count; i++) {
        BufferTask task = buffer_task(benchmark, i, TASK_FILL, inputs_for(plan, i));
        if (plan->jitter_seed) {
            task.contents.jitter = jitter_for(job, &job->buffers[i], plan->inputs);
            task.contents.jitter_seed = random_bits(task.contents.seed, ~plan->jitter_seed);
        }
        ok = buffers_enqueue(benchmark, task);
    }
    return ok;
}

bool buffers_fill_from_host(Benchmark *benchmark) {
    const BenchmarkJob *job = benchmark->job;
    bool ok = true;
    for (size_t i = 0; ok && i < job->buffer_count; i++) {
        DeviceBuffer *own = &benchmark->buffers[i];
        own->address = own->memory.start;
        if (buffer_is_poisoned(&job->buffers[i]))
            continue;
        size_t bytes = buffer_bytes(&job->buffers[i]);
        unsigned char *data = allocate(bytes, 1);
        Error error = {0};
        ok = contents_make(job, i, job->inputs, data, &error)
                 ? upload(benchmark, own->address, data, bytes)
                 : refuse(benchmark, &error);
        free(data);
    }
    return ok;
}

bool buffers_read_tallies(Benchmark *benchmark) {
    size_t bytes = benchmark->job->buffer_count * sizeof(BufferTally);
    return !bytes || (benchmark_check(benchmark,
                                      benchmark->driver->cuMemcpyDtoH(
                                          benchmark->tallies, benchmark->tally_memory.start, bytes),
                                      "comparing buffers") &&
                      clear_tallies(benchmark));
}

bool buffers_check_guards(Benchmark *benchmark, size_t contender, const LaunchPlan *plan) {
    const BenchmarkJob *job = benchmark->job;
    bool ok = true;
    for (size_t i = 0; ok && i < job->buffer_count; i++)
        ok = buffers_enqueue(benchmark,
                             buffer_task(benchmark, i, TASK_CHECK_GUARDS, inputs_for(plan, i)));
    ok = ok && buffers_read_tallies(benchmark);
    for (size_t i = 0; ok && i < job->buffer_count; i++) {
        const BufferTally *tally = &benchmark->tallies[i];
        if (!tally->changed_before && !tally->changed_after)
            continue;
        char *label = buffer_label(job, contender, i);
        char *message =
            format_string("it writes %s of %s",
                          tally->changed_after ? "past the end" : "before the start", label);
        job_result_fail(benchmark->result, OUTCOME_FAULT, message);
        benchmark->found->is_out_of_bounds = true;
        free(message);
        free(label);
        ok = false;
    }
    return ok;
}
