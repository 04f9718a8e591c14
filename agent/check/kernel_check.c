/* The worker has compared the elements. This names the kind of difference that its counts show, and
 * keeps the lists of a check. */
#include "agent/check/kernel_check.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/worker/input_kinds.h"

const char *const CHECK_REASON_NAMES[] = {"right",
                                          "differs",
                                          "unwritten",
                                          "input_changed",
                                          "precision",
                                          "out_of_bounds",
                                          "fault",
                                          "timeout",
                                          "race",
                                          "uninitialised",
                                          "too_fast",
                                          "reference_faults",
                                          "reference_not_finite",
                                          "reference_varies",
                                          "reference_only_zeros",
                                          "reference_writes_nothing",
                                          NULL};
ASSERT_NAMES_END_AT(CHECK_REASON_NAMES, CHECK_REFERENCE_WRITES_NOTHING);

/* The largest error of a rounding is up to this many times its tolerance, because hardware may cut
 * digits off instead of rounding. Rounding also spoils at least this share of the results. */
static const double ROUNDING_REACH = 2.5, LEAST_ROUNDED_SHARE = 0.01;
/* In fewer results than this, a small error of any cause looks like rounding. */
enum { FEWEST_ROUNDED_RESULTS = 16 };

bool check_reason_blames_reference(CheckReason reason) { return reason >= CHECK_REFERENCE_FAULTS; }

void remarks_add(Remarks *remarks, const char *id, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < remarks->count; i++) {
        if (strings_equal(remarks->items[i].text, text.data)) {
            text_free(&text);
            return;
        }
    }
    *PUSH(remarks->items, remarks->count) = (Remark){id, text_take(&text)};
}

bool remarks_have(const Remarks *remarks, const char *id) {
    for (size_t i = 0; i < remarks->count; i++)
        if (strings_equal(remarks->items[i].id, id))
            return true;
    return false;
}

/* A rounding explains a buffer only if it is coarser than the tolerance that was applied. Under a
 * stated precision, only the largest errors of a coarser one exceed that tolerance. */
static bool fits_rounding(const BenchmarkJob *job, size_t index, const BufferComparison *buffer,
                          Rounding rounding) {
    double tolerance = rounding_tolerance(rounding);
    bool is_widespread = job->tolerance.rounding != ROUNDING_OF_TYPE ||
                         (double)buffer->differing >= LEAST_ROUNDED_SHARE * (double)buffer->written;
    return element_is_float(buffer->type) && !job->buffers[index].is_unordered &&
           buffer->rtol < tolerance && !buffer->unchanged && is_widespread &&
           buffer->largest_relative_difference > element_tolerance(ELEMENT_F32) &&
           buffer->written >= FEWEST_ROUNDED_RESULTS &&
           buffer->largest_relative_difference <= ROUNDING_REACH * tolerance;
}

static bool all_fit_rounding(const BenchmarkJob *job, const BenchmarkResult *result,
                             Rounding rounding) {
    for (size_t i = 0; i < result->buffer_count; i++)
        if (result->buffers[i].differing && !fits_rounding(job, i, &result->buffers[i], rounding))
            return false;
    return true;
}

static CheckReason kind_of_difference(const BenchmarkJob *job, const BenchmarkResult *result,
                                      Rounding *gap_rounding) {
    bool is_unwritten = false;
    for (size_t i = 0; i < result->buffer_count; i++) {
        const BufferComparison *buffer = &result->buffers[i];
        bool is_poisoned = buffer_is_poisoned(&job->buffers[i]);
        bool is_input = job->buffers[i].is_read_only || buffer_is_random(&job->buffers[i]) ||
                        job->buffers[i].fill == FILL_FILE;
        if (buffer->differing && !buffer->written && is_input && !job->buffers[i].is_output)
            return CHECK_INPUT_CHANGED;
        is_unwritten = is_unwritten || (is_poisoned && 2 * buffer->unchanged > buffer->differing);
    }
    if (is_unwritten)
        return CHECK_UNWRITTEN;
    /* Rounding shows on ordinary inputs. A small error on others alone has some other cause. */
    if (job->inputs.kind != INPUT_UNIFORM || job->purpose == PURPOSE_REPEAT)
        return CHECK_DIFFERS;
    *gap_rounding = all_fit_rounding(job, result, ROUNDING_TF32) ? ROUNDING_TF32 : ROUNDING_BF16;
    return all_fit_rounding(job, result, *gap_rounding) ? CHECK_PRECISION : CHECK_DIFFERS;
}

CheckReason check_reason_of(const BenchmarkJob *job, const BenchmarkReply *reply,
                            Rounding *gap_rounding) {
    const BenchmarkResult *result = &reply->result;
    if (result->module_fails)
        return CHECK_REFERENCE_FAULTS;
    if (reply->outcome != OUTCOME_OK) {
        if (reply->last_kernel + 1 < job->contender_count)
            return CHECK_REFERENCE_FAULTS;
        if (reply->outcome == OUTCOME_TIMEOUT)
            return CHECK_TIMEOUT;
        return result->is_out_of_bounds ? CHECK_OUT_OF_BOUNDS : CHECK_FAULT;
    }
    for (size_t i = 0; i < result->buffer_count; i++)
        if (result->buffers[i].reference_nans)
            return CHECK_REFERENCE_NOT_FINITE;
    if (result->reference_varies)
        return CHECK_REFERENCE_VARIES;
    return benchmark_result_differs(result) ? kind_of_difference(job, result, gap_rounding)
                                            : CHECK_RIGHT;
}

static void free_buffers(KernelCheck *check) {
    for (size_t i = 0; i < check->buffer_count; i++)
        free(check->buffers[i].label);
    free(check->buffers);
    check->buffers = NULL;
    check->buffer_count = 0;
}

void kernel_check_take_buffers(KernelCheck *check, const BenchmarkJob *job,
                               const BenchmarkResult *result) {
    free_buffers(check);
    size_t last = job->contender_count - 1;
    for (size_t i = 0; i < result->buffer_count; i++) {
        if (!result->buffers[i].was_changed)
            continue;
        CheckedBuffer *buffer = PUSH(check->buffers, check->buffer_count);
        *buffer = (CheckedBuffer){.label = buffer_label(job, last, i),
                                  .argument = argument_holding(&job->contenders[last], i),
                                  .is_poisoned = buffer_is_poisoned(&job->buffers[i]),
                                  .is_passed_to_reference =
                                      job->module ||
                                      (last > 0 && argument_holding(&job->contenders[0], i)),
                                  .comparison = result->buffers[i]};
        memcpy(buffer->name, job->buffers[i].name, sizeof buffer->name);
    }
}

/* Uneven inputs reach their ends too rarely for those to count as checked. */
static CheckedRange checked_range(const KernelCheck *check, const BenchmarkJob *job, size_t buffer,
                                  bool is_only_positive) {
    CheckedRange all = {.label = buffer_label(job, job->contender_count - 1, buffer),
                        .is_whole = job->buffers[buffer].fill == FILL_INTEGERS,
                        .low = INFINITY,
                        .high = -(double)INFINITY};
    for (InputKind kind = 0; kind < INPUT_KIND_COUNT; kind++) {
        if (!check->kinds[kind] || kind == INPUT_UNEVEN)
            continue;
        Contents range =
            contents_of(job, buffer, (Inputs){.kind = kind, .is_only_positive = is_only_positive});
        all.low = fmin(all.low, range.low);
        all.high = fmax(all.high, range.high);
    }
    return all;
}

void kernel_check_describe_inputs(KernelCheck *check, const BenchmarkJob *job,
                                  bool is_only_positive) {
    for (size_t i = 0; i < job->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        if (buffer->is_scratch || buffer_is_poisoned(buffer) || buffer->is_from_module)
            continue;
        if (buffer_is_random(buffer)) {
            if (check->kinds[INPUT_UNIFORM])
                *PUSH(check->ranges, check->range_count) =
                    checked_range(check, job, i, is_only_positive);
            continue;
        }
        char *label = buffer_label(job, job->contender_count - 1, i);
        string_list_add(&check->unvaried, label);
        free(label);
    }
}

static void remarks_free(Remarks *remarks) {
    for (size_t i = 0; i < remarks->count; i++)
        free(remarks->items[i].text);
    free(remarks->items);
}

void kernel_check_free(KernelCheck *check) {
    free(check->detail);
    free_buffers(check);
    benchmark_job_free(&check->failing_job);
    values_free(&check->failing_sizes);
    free(check->failing_file);
    size_list_free(&check->sizes);
    string_list_free(&check->cases);
    for (size_t i = 0; i < check->range_count; i++)
        free(check->ranges[i].label);
    free(check->ranges);
    string_list_free(&check->unvaried);
    remarks_free(&check->dropped);
    remarks_free(&check->warnings);
}
