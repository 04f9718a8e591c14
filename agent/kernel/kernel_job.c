/* Each side's arguments are read apart, and then their buffers are paired: those with one name
 * first, and then the unnamed ones in order. A scratch buffer belongs to its own side, and has no
 * partner. */
#include "agent/kernel/kernel_job.h"

#include <string.h>

#include "agent/kernel/arguments.h"
#include "agent/kernel/buffer_spec.h"
#include "runtime/base/memory.h"
#include "runtime/worker/input_kinds.h"

enum { UNPAIRED = MAX_BENCHMARK_BUFFERS };

typedef struct {
    size_t items[MAX_BENCHMARK_BUFFERS];
    size_t count;
    bool has_unnamed;
} Indices;

static size_t namesake_of(const BenchmarkBuffer *buffer, const Side *other) {
    size_t index = *buffer->name ? side_find_buffer(other, buffer->name) : other->buffer_count;
    return index < other->buffer_count ? index : UNPAIRED;
}

/* Lists the buffers that a side passes as arguments, and that the other side has no namesake of. */
static Indices left_over(const Side *side, const Side *other, bool with_scratch) {
    Indices left = {0};
    for (size_t i = 0; i < side->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &side->buffers[i].buffer;
        if (namesake_of(buffer, other) != UNPAIRED || !argument_holding(&side->contender, i) ||
            (buffer->is_scratch && !with_scratch))
            continue;
        left.items[left.count++] = i;
        left.has_unnamed = left.has_unnamed || !*buffer->name;
    }
    return left;
}

/* Gives each of the new side's buffers the index of its partner on the old side, or UNPAIRED. One
 * side alone may mark a buffer as scratch; the buffers then pair up only if scratch is counted too.
 */
static bool pair_buffers(const Side *old, const Side *new, size_t partners[], Error *error) {
    for (size_t i = 0; i < new->buffer_count; i++)
        partners[i] = namesake_of(&new->buffers[i].buffer, old);
    Indices old_left = left_over(old, new, false), new_left = left_over(new, old, false);
    size_t old_count = old_left.count, new_count = new_left.count;
    if (old_left.has_unnamed || new_left.has_unnamed) {
        if (old_count != new_count) {
            old_left = left_over(old, new, true);
            new_left = left_over(new, old, true);
        }
        if (old_left.count != new_left.count)
            return FAIL(
                error,
                "the old kernel takes %zu buffers and the new one takes %zu, but both kernels get "
                "the same buffers. Mark a kernel's own as scratch:, or name them in \"buffers\"",
                old_count, new_count);
        for (size_t i = 0; i < new_left.count; i++)
            partners[new_left.items[i]] = old_left.items[i];
    }
    for (size_t i = 0; i < new->buffer_count; i++)
        if (partners[i] != UNPAIRED && new->buffers[i].buffer.is_scratch &&
            old->buffers[partners[i]].buffer.is_scratch)
            partners[i] = UNPAIRED;
    return true;
}

/* Checks that the new kernel asks for the buffer that the old one has defined. */
static bool share_buffer(BenchmarkBuffer *old, const BenchmarkBuffer *new, Error *error) {
    old->is_written = old->is_written || new->is_written;
    old->is_output = old->is_output || new->is_output;
    old->is_scratch = old->is_scratch || new->is_scratch;
    old->is_unordered = old->is_unordered || new->is_unordered;
    old->has_stated_contents = old->has_stated_contents || new->has_stated_contents;
    if (!*old->name)
        memcpy(old->name, new->name, sizeof old->name);
    if (new->shape.rank > old->shape.rank)
        old->shape = new->shape;
    if (old->type != new->type || old->count != new->count)
        return FAIL(error,
                    "it has %llu elements of %s for the old kernel, and %llu of %s for the new. "
                    "Both kernels get the same buffers, so give both the same size and type, as in "
                    "f32[1024]",
                    (unsigned long long)old->count, ELEMENT_NAMES[old->type],
                    (unsigned long long)new->count, ELEMENT_NAMES[new->type]);
    bool is_filled_alike = old->fill == new->fill && old->low == new->low &&
                           old->high == new->high && old->file.offset == new->file.offset &&
                           (!old->file.path || strings_equal(old->file.path, new->file.path));
    return is_filled_alike || FAIL(error, "it has other contents for the old kernel than for the "
                                          "new, but both kernels get the same buffers");
}

static void renumber_buffers(Contender *contender, const size_t indices[]) {
    for (KernelStep *step = contender->steps; step < contender->steps + contender->step_count;
         step++)
        for (size_t i = 0; i < step->argument_count; i++)
            for (size_t f = 0; f < step->arguments[i].field_count; f++)
                if (step->arguments[i].fields[f].is_buffer)
                    step->arguments[i].fields[f].value =
                        indices[step->arguments[i].fields[f].value];
    for (size_t i = 0; i < contender->constant_count; i++)
        contender->constants[i].buffer = indices[contender->constants[i].buffer];
}

/* Moves the side's contender and its unpaired buffers into the job. `indices` has each buffer's
 * partner in the job, and gets its own index there. */
static bool move_into_job(Side *side, size_t indices[], bool is_reference, BenchmarkJob *job,
                          Error *error) {
    for (size_t i = 0; i < side->buffer_count; i++) {
        BenchmarkBuffer *buffer = &side->buffers[i].buffer;
        if (indices[i] != UNPAIRED) {
            if (!share_buffer(&job->buffers[indices[i]], buffer, error))
                return FAIL_WITHIN(error, "%s", side->buffers[i].origin);
            continue;
        }
        if (job->buffer_count == MAX_BENCHMARK_BUFFERS)
            return FAIL(error, "the two kernels may take at most %d buffers",
                        MAX_BENCHMARK_BUFFERS);
        indices[i] = job->buffer_count;
        buffer->is_read_only = !is_reference || !buffer->is_written;
        *PUSH(job->buffers, job->buffer_count) = *buffer;
        buffer->file.path = NULL;
    }
    renumber_buffers(&side->contender, indices);
    job->contenders[job->contender_count++] = side->contender;
    side->contender = (Contender){0};
    return true;
}

static bool expect_file(BenchmarkBuffer *buffer, const char *text, Error *error) {
    if (buffer->is_scratch || !array_path_length(text))
        return FAIL(error,
                    "it takes a .npy or .safetensors file, for a buffer that is not scratch");
    BenchmarkBuffer file = {0};
    bool ok = buffer_spec_read_file(text, &file, error);
    free(buffer->expected.path);
    buffer->expected = file.file;
    buffer->is_read_only = false;
    return ok && ((file.type == buffer->type && file.count == buffer->count) ||
                  FAIL(error, "the file has %llu elements of %s, and the buffer has %llu of %s",
                       (unsigned long long)file.count, ELEMENT_NAMES[file.type],
                       (unsigned long long)buffer->count, ELEMENT_NAMES[buffer->type]));
}

static bool add_expected_outputs(const StringList *expected, BenchmarkJob *job, Error *error) {
    for (size_t i = 0; i < expected->count; i++) {
        char name[NAME_SIZE];
        snprintf(name, sizeof name, "%.*s", (int)identifier_length(expected->items[i]),
                 expected->items[i]);
        size_t index = 0;
        while (index < job->buffer_count && !strings_equal(job->buffers[index].name, name))
            index++;
        if (index == job->buffer_count)
            return FAIL(error, "expect: the kernel takes no buffer named %s", name);
        if (!expect_file(&job->buffers[index], setting_named(expected, name), error))
            return FAIL_WITHIN(error, "expect: %s", name);
    }
    for (size_t i = 0; expected->count && i < job->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        if (buffer->is_scratch || buffer->expected.path)
            continue;
        char *label = buffer_label(job, job->contender_count - 1, i);
        if (buffer->is_output && job->contender_count == 1)
            error_set(
                error,
                "expect: %s is an output with no expected file; give it one, or mark it scratch:",
                label);
        else if (buffer_is_random(buffer))
            error_set(
                error,
                "expect: an expected output holds for one input, so every input must be a file "
                "or a constant, but %s is random",
                label);
        free(label);
    }
    return !error_is_set(error);
}

static bool build_side(ConfiguredKernel kernel, const Side *other, Side *side, Error *error) {
    return side_build(&kernel.candidate->build, kernel.config, other, side, error) ||
           FAIL_WITHIN(error, "%s", kernel.candidate->file);
}

bool kernel_job_make(ConfiguredKernel new, ConfiguredKernel reference, BenchmarkJob *job,
                     Error *error) {
    *job = (BenchmarkJob){.tolerance = new.config->tolerance};
    Side old_side = {0}, new_side = {0};
    size_t old_indices[MAX_BENCHMARK_BUFFERS], new_indices[MAX_BENCHMARK_BUFFERS];
    for (size_t i = 0; i < MAX_BENCHMARK_BUFFERS; i++)
        old_indices[i] = new_indices[i] = UNPAIRED;
    bool ok = (!reference.candidate || build_side(reference, NULL, &old_side, error)) &&
              build_side(new, &old_side, &new_side, error);
    if (ok) {
        ok = (!reference.candidate || (pair_buffers(&old_side, &new_side, new_indices, error) &&
                                       move_into_job(&old_side, old_indices, true, job, error))) &&
             move_into_job(&new_side, new_indices, false, job, error);
        if (!ok)
            error_prefix(error, "%s", new.candidate->file);
    }
    side_free(&old_side);
    side_free(&new_side);
    return ok && add_expected_outputs(&new.config->expected, job, error);
}
