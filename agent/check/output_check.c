/* The worker has already compared the elements. This adds up its counts over the buffers. */
#include "agent/check/output_check.h"

#include <math.h>

#include "runtime/base/memory.h"

/* Returns the sum of each count over all buffers, and the largest of each other figure. */
static BufferComparison totals_of(const OutputCheck *check) {
    BufferComparison totals = {0};
    for (size_t i = 0; i < check->buffer_count; i++) {
        const BufferComparison *buffer = &check->buffers[i].comparison;
        totals.written += buffer->written;
        totals.differing += buffer->differing;
        totals.typical = fmax(totals.typical, buffer->typical);
        totals.atol = fmax(totals.atol, buffer->atol);
        totals.rtol = fmax(totals.rtol, buffer->rtol);
        totals.largest_difference = fmax(totals.largest_difference, buffer->largest_difference);
    }
    return totals;
}

static OutputVerdict verdict_of(BufferComparison totals) {
    if (totals.differing)
        return OUTPUTS_DIFFER;
    if (totals.typical > 0)
        return OUTPUTS_MATCH;
    return totals.written ? OUTPUTS_ONLY_ZEROS : OUTPUTS_UNWRITTEN;
}

OutputCheck output_check_of(const BenchmarkJob *job, const BenchmarkResult *result) {
    OutputCheck check = {0};
    const KernelLaunchSpec *new_kernel = &job->kernels[job->kernel_count - 1];
    for (size_t i = 0; i < result->buffer_count; i++)
        if (result->buffers[i].was_compared)
            *PUSH(check.buffers, check.buffer_count) =
                (CheckedBuffer){argument_holding(new_kernel, i), result->buffers[i]};
    check.verdict = verdict_of(totals_of(&check));
    return check;
}

static void describe_mismatch(const CheckedBuffer *buffer, Text *text) {
    const BufferComparison *comparison = &buffer->comparison;
    text_add(text, " In argument %zu, %llu of %llu values differ", buffer->argument,
             (unsigned long long)comparison->differing, (unsigned long long)comparison->count);
    if (comparison->rtol > 0 || comparison->atol > 0)
        text_add(text, " by more than %.3g plus %.3g times the old value", comparison->atol,
                 comparison->rtol);
    text_add(text, ". The first is element %llu, where the old kernel gives %s and the new %s.",
             (unsigned long long)comparison->first_difference.index,
             comparison->first_difference.old, comparison->first_difference.new);
    if (comparison->nans)
        text_add(text,
                 " NaN never matches, and one kernel or both leave NaN in %llu of the values.",
                 (unsigned long long)comparison->nans);
}

void output_check_describe(const OutputCheck *check, Text *text) {
    BufferComparison totals = totals_of(check);
    switch (check->verdict) {
    case OUTPUTS_DIFFER:
        text_add(text, "The new kernel's output is WRONG.");
        break;
    case OUTPUTS_MATCH:
        text_add(text,
                 "The outputs match. The old kernel wrote %llu values, and the largest difference "
                 "is %.3g; the tolerance is %.3g plus %.3g times the old value.",
                 (unsigned long long)totals.written, totals.largest_difference, totals.atol,
                 totals.rtol);
        break;
    case OUTPUTS_ONLY_ZEROS:
        text_add(text, "The new kernel could not be checked, because the old one writes only zeros "
                       "and infinities.");
        break;
    case OUTPUTS_UNWRITTEN:
        text_add(text, "The new kernel could not be checked, because the old one changes no buffer "
                       "that is compared.");
        break;
    }
    for (size_t i = 0; i < check->buffer_count; i++)
        if (check->buffers[i].comparison.differing)
            describe_mismatch(&check->buffers[i], text);
}

json_t *output_check_to_json(const OutputCheck *check) {
    json_t *buffers = json_array();
    for (size_t i = 0; i < check->buffer_count; i++) {
        json_t *buffer = buffer_comparison_to_json(&check->buffers[i].comparison);
        put_number(buffer, "argument", (double)check->buffers[i].argument);
        json_array_append_new(buffers, buffer);
    }
    return buffers;
}

void output_check_free(OutputCheck *check) { free(check->buffers); }
