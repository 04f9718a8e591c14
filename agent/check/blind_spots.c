/* Each warning comes from the counts that the worker gives for the reference's output. */
#include "agent/check/blind_spots.h"

#include "runtime/worker/input_kinds.h"
#include "runtime/worker/tolerances.h"

/* In a sum of this many like terms, one term is about as large as the tolerance for FP32. */
enum { FEWEST_HIDING_TERMS = 2048 };

static void warn_of_tolerance(const BufferComparison *buffer, const char *label,
                              Remarks *warnings) {
    if (buffer->typical > 0 && buffer->atol + buffer->rtol * buffer->typical >= buffer->typical)
        remarks_add(warnings, "tolerance_too_wide",
                    "The tolerance is above the typical value in %s, %.3g, so zeros would pass "
                    "for most of it.",
                    label, buffer->typical);
    else if (buffer->written < FEW_RESULTS && buffer->smallest > 0 &&
             buffer->atol >= buffer->smallest)
        remarks_add(warnings, "tolerance_too_wide",
                    "The results in %s differ so much in size that the tolerance, %.3g, is above "
                    "the smallest, %.3g. Give a lower --atol.",
                    label, buffer->atol, buffer->smallest);
}

void warn_of_unfilled_outputs(const BenchmarkJob *job, const BenchmarkResult *result,
                              const Values *sizes, Remarks *warnings) {
    Text where = {0};
    if (sizes) {
        text_add(&where, " with ");
        values_describe(sizes, &where);
    }
    for (size_t i = 0; i < result->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        /* A narrow integer equals its poison now and then, and so seems unwritten. */
        bool is_narrow = element_bytes(buffer->type) <= 2 && !element_is_float(buffer->type);
        uint64_t by_chance = is_narrow ? buffer->count / 32 + 2 : 0;
        uint64_t left = buffer->count - result->buffers[i].written;
        if (!buffer->is_output || !buffer_is_poisoned(buffer) || left <= by_chance)
            continue;
        char *label = buffer_label(job, job->contender_count - 1, i);
        remarks_add(warnings, "output_not_filled",
                    "The old kernel leaves %llu elements of %s unwritten%s, so the new kernel "
                    "must leave those too.",
                    (unsigned long long)left, label, text_string(&where));
        free(label);
    }
    text_free(&where);
}

void warn_of_blind_spots(const BenchmarkJob *job, const BenchmarkResult *result,
                         Remarks *warnings) {
    for (size_t i = 0; i < result->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        char *label = buffer_label(job, job->contender_count - 1, i);
        if (result->is_ignored[i])
            remarks_add(warnings, "input_ignored",
                        "The old kernel's output stays the same when %s gets other values, so the "
                        "check cannot show that the new kernel uses it rightly.",
                        label);
        if (buffer_is_random(buffer) && buffer->fill == FILL_INTEGERS &&
            element_is_float(buffer->type))
            remarks_add(warnings, "whole_numbers",
                        "Only whole numbers are put in %s, which hide rounding. For fractions too, "
                        "write its range as %.1f..%.1f.",
                        label, buffer->low, buffer->high);
        warn_of_tolerance(&result->buffers[i], label, warnings);
        free(label);
    }
    warn_of_unfilled_outputs(job, result, NULL, warnings);
    if (!result->has_unmapped_guards)
        remarks_add(warnings, "no_unmapped_guards",
                    "The driver would not leave unmapped addresses around the buffers, so an "
                    "access far outside one may go unseen.");
}

/* Small whole numbers have many ties, which a kernel that writes indices may break another way. */
bool may_hide_terms(const BenchmarkJob *job, const BenchmarkResult *result) {
    uint64_t most_inputs = 0, fewest_results = UINT64_MAX;
    for (size_t i = 0; i < result->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        uint64_t written = result->buffers[i].written;
        if (written && !element_is_float(buffer->type))
            return false;
        if (written && written < fewest_results)
            fewest_results = written;
        if (buffer_is_random(buffer) && buffer->count > most_inputs)
            most_inputs = buffer->count;
    }
    return most_inputs / fewest_results >= FEWEST_HIDING_TERMS;
}
