/* Answers questions about a benchmark job, and frees it. benchmark_json.c converts it. */
#include "runtime/worker/benchmark_job.h"

#include <errno.h>
#include <string.h>

#include "runtime/base/memory.h"

const char *const INPUT_KIND_NAMES[] = {
    "uniform",    "large",       "tiny",           "negated",         "positive", "uneven",
    "exact_sums", "whole_range", "large_integers", "signed_integers", NULL};
ASSERT_NAMES_END_AT(INPUT_KIND_NAMES, INPUT_KIND_COUNT - 1);
const char *const ROUNDING_NAMES[] = {"full", "tf32", "fp16", "bf16", NULL};
ASSERT_NAMES_END_AT(ROUNDING_NAMES, ROUNDING_BF16);

size_t buffer_bytes(const BenchmarkBuffer *buffer) {
    return buffer->count * element_bytes(buffer->type);
}

bool buffer_is_poisoned(const BenchmarkBuffer *buffer) {
    return (buffer->is_output || buffer->is_scratch) && !buffer->has_stated_contents;
}

void buffer_free(BenchmarkBuffer *buffer) {
    free(buffer->file.path);
    free(buffer->expected.path);
}

bool file_part_read(FilePart part, size_t bytes, unsigned char *data, Error *error) {
    FILE *file = fopen(part.path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", part.path, strerror(errno));
    bool whole =
        fseeko(file, (off_t)part.offset, SEEK_SET) == 0 && fread(data, 1, bytes, file) == bytes;
    fclose(file);
    return whole || FAIL(error, "%s: the file ends before its array does", part.path);
}

/* TF32 has the fraction of FP16. */
double rounding_tolerance(Rounding rounding) {
    if (rounding == ROUNDING_OF_TYPE)
        return 0;
    return element_tolerance(rounding == ROUNDING_BF16 ? ELEMENT_BF16 : ELEMENT_F16);
}

static bool holds_buffer(const KernelArgument *argument, size_t buffer) {
    for (size_t i = 0; i < argument->field_count; i++)
        if (argument->fields[i].is_buffer && argument->fields[i].value == buffer)
            return true;
    return false;
}

size_t argument_holding(const Contender *contender, size_t buffer) {
    for (size_t step = 0; step < contender->step_count; step++)
        for (size_t i = 0; i < contender->steps[step].argument_count; i++)
            if (holds_buffer(&contender->steps[step].arguments[i], buffer))
                return i + 1;
    return 0;
}

char *buffer_label(const BenchmarkJob *job, size_t contender, size_t buffer) {
    if (*job->buffers[buffer].name)
        return format_string("buffer %s", job->buffers[buffer].name);
    size_t argument = argument_holding(&job->contenders[contender], buffer);
    if (!argument)
        return copy_string("a buffer of the other kernel");
    if (job->contenders[contender].step_count > 1)
        return format_string("unnamed buffer %zu", buffer + 1);
    return format_string("argument %zu", argument);
}

bool benchmark_job_compares(const BenchmarkJob *job) {
    for (size_t i = 0; i < job->buffer_count; i++)
        if (job->buffers[i].expected.path)
            return true;
    return job->module || job->contender_count == MAX_COMPARED_KERNELS;
}

bool contender_calls_library(const Contender *contender) {
    for (size_t i = 0; i < contender->step_count; i++)
        if (contender->steps[i].is_gemm)
            return true;
    return false;
}

size_t benchmark_job_launches(const BenchmarkJob *job) {
    size_t launches = 0;
    for (size_t i = 0; i < job->contender_count; i++)
        launches += job->contenders[i].step_count;
    return launches;
}

static bool is_one_plain_launch(const Contender *contender) {
    const KernelStep *step = &contender->steps[0];
    for (size_t i = 0; i < step->argument_count; i++)
        if (step->arguments[i].kind != ARGUMENT_PLAIN)
            return false;
    return contender->step_count == 1 && !contender->constant_count && !step->is_cooperative &&
           !step->cluster[0];
}

int benchmark_job_version(const BenchmarkJob *job) {
    bool is_simple = !benchmark_job_compares(job) && is_one_plain_launch(&job->contenders[0]);
    if (job->module || contender_calls_library(&job->contenders[0]) ||
        contender_calls_library(&job->contenders[1]))
        return BENCHMARK_VERSION;
    if (job->purpose == PURPOSE_SCREEN)
        return TUNING_VERSION;
    return is_simple ? 1 : CHECKING_VERSION;
}

void contender_free(Contender *contender) {
    for (size_t step = 0; step < contender->step_count; step++) {
        for (size_t i = 0; i < contender->steps[step].argument_count; i++)
            free(contender->steps[step].arguments[i].fields);
        free(contender->steps[step].arguments);
    }
    free(contender->steps);
    free(contender->constants);
    compile_unit_free(contender->unit);
}

void benchmark_job_drop_reference(BenchmarkJob *job) {
    json_decref(job->module);
    job->module = NULL;
    for (size_t i = 0; i < job->buffer_count; i++)
        job->buffers[i].is_from_module = false;
    if (job->contender_count < MAX_COMPARED_KERNELS)
        return;
    contender_free(&job->contenders[0]);
    job->contenders[0] = job->contenders[1];
    job->contenders[1] = (Contender){0};
    job->contender_count = 1;
}

void benchmark_job_free(BenchmarkJob *job) {
    for (size_t i = 0; i < job->buffer_count; i++)
        buffer_free(&job->buffers[i]);
    free(job->buffers);
    string_list_free(&job->metrics);
    json_decref(job->module);
    for (size_t i = 0; i < job->contender_count; i++)
        contender_free(&job->contenders[i]);
    *job = (BenchmarkJob){0};
}
