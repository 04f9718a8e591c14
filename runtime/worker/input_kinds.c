/* Starts from the buffer's own range, and narrows, widens or reshapes that for the kind of input.
 */
#include "runtime/worker/input_kinds.h"

/* exp() of this overflows a float, and it is far above the limits of common activation functions.
 */
static const double LARGE_SCALE = 128;
/* Products of two tiny values must still be normal numbers, or nearly so in FP16. */
static const double TINY_SCALE = 0x1p-14, NARROW_TINY_SCALE = 0x1p-6;
/* Values of one sign stay this far from zero, so that their logarithms and reciprocals are finite.
 */
static const double NEAREST_TO_ZERO = 0x1p-10;
/* Within a stated range, large values come from this fraction of it. */
static const double LARGE_PART = 1.0 / 16;
/* Integers of 32 bits or more may be counts or indices, so they go only this high. */
static const double LARGEST_INTEGER = 131071;

bool buffer_is_random(const BenchmarkBuffer *buffer) {
    if (buffer->is_from_module)
        return !buffer->is_output;
    return (buffer->fill == FILL_RANDOM || buffer->fill == FILL_INTEGERS) &&
           !buffer_is_poisoned(buffer) && buffer->low < buffer->high;
}

static void scale_range(Contents *contents, double factor) {
    contents->low *= factor;
    contents->high *= factor;
}

static void keep_large_part(Contents *contents) {
    double part = LARGE_PART * contents->high - LARGE_PART * contents->low;
    if (fabs(contents->high) >= fabs(contents->low))
        contents->low = contents->high - part;
    else
        contents->high = contents->low + part;
}

/* A range that ends well short of zero has no tiny values, and is left as it is. */
static void keep_tiny_part(Contents *contents, double scale) {
    double low = fmax(contents->low, scale * fmin(0, contents->low));
    double high = fmin(contents->high, scale * fmax(0, contents->high));
    if (high - low > fmin(fabs(low), fabs(high))) {
        contents->low = low;
        contents->high = high;
    }
}

/* Keeps two neighbouring whole numbers of the range, as near to 0 and 1 as it allows. */
static void keep_small_whole_numbers(Contents *contents) {
    double low = fmin(fmax(0, ceil(contents->low)), floor(contents->high) - 1);
    if (low >= contents->low) {
        contents->is_whole = true;
        contents->low = low;
        contents->high = low + 1;
    }
}

static void vary_floats(Contents *contents, InputKind kind, bool is_stated, double tiny_scale) {
    bool has_both_signs = contents->low < 0 && contents->high > 0;
    if (kind == INPUT_LARGE && is_stated)
        keep_large_part(contents);
    else if (kind == INPUT_LARGE)
        scale_range(contents, LARGE_SCALE);
    else if (kind == INPUT_TINY && is_stated)
        keep_tiny_part(contents, tiny_scale);
    else if (kind == INPUT_TINY)
        scale_range(contents, tiny_scale);
    else if (kind == INPUT_EXACT_SUMS)
        keep_small_whole_numbers(contents);
    else if (kind == INPUT_NEGATED && has_both_signs)
        contents->high = NEAREST_TO_ZERO * contents->low;
    else if (kind == INPUT_POSITIVE && has_both_signs)
        contents->low = NEAREST_TO_ZERO * contents->high;
    else if (kind == INPUT_UNEVEN)
        contents->pattern = is_stated ? PATTERN_CLUSTERS : PATTERN_SCALED_RUNS;
}

static void vary_whole_numbers(Contents *contents, InputKind kind, const BenchmarkBuffer *buffer) {
    bool is_narrow = element_bytes(buffer->type) <= 2;
    bool is_wide_and_free = !is_narrow && !buffer->has_stated_contents;
    if (kind == INPUT_UNEVEN) {
        contents->pattern = PATTERN_CLUSTERS;
    } else if (kind == INPUT_WHOLE_RANGE && is_narrow && !buffer->has_stated_contents) {
        contents->low = element_min(buffer->type);
        contents->high = element_max(buffer->type);
    } else if (kind == INPUT_LARGE_INTEGERS && is_wide_and_free) {
        contents->high = LARGEST_INTEGER;
    } else if (kind == INPUT_SIGNED_INTEGERS && is_wide_and_free &&
               element_is_signed(buffer->type)) {
        contents->low = -LARGEST_INTEGER;
        contents->high = LARGEST_INTEGER;
    }
}

/* If any buffer or the arithmetic has few bits of exponent, all inputs must suit that. */
static double tiny_scale_for(const BenchmarkJob *job) {
    for (size_t i = 0; i < job->buffer_count; i++) {
        Element type = job->buffers[i].type;
        if (type == ELEMENT_F16 || type == ELEMENT_E4M3 || type == ELEMENT_E5M2)
            return NARROW_TINY_SCALE;
    }
    return job->tolerance.rounding == ROUNDING_FP16 ? NARROW_TINY_SCALE : TINY_SCALE;
}

Contents contents_of(const BenchmarkJob *job, size_t index, Inputs inputs) {
    const BenchmarkBuffer *buffer = &job->buffers[index];
    Contents contents = {.format = *element_format(buffer->type),
                         .is_whole = buffer->fill == FILL_INTEGERS,
                         .low = buffer->low,
                         .high = buffer->high,
                         .seed = random_bits(random_bits(inputs.seed, 0), index)};
    if (buffer_is_poisoned(buffer))
        contents.pattern = PATTERN_POISON;
    else if (buffer->fill == FILL_FILE || buffer->is_from_module)
        contents.pattern = PATTERN_FILE;
    if (!buffer_is_random(buffer) || buffer->is_from_module)
        return contents;
    if (contents.is_whole) {
        vary_whole_numbers(&contents, inputs.kind, buffer);
        return contents;
    }
    if (inputs.is_only_positive && !buffer->has_stated_contents)
        contents.low = NEAREST_TO_ZERO * contents.high;
    vary_floats(&contents, inputs.kind, buffer->has_stated_contents, tiny_scale_for(job));
    return contents;
}

bool inputs_differ(const BenchmarkJob *job, Inputs a, Inputs b) {
    if (job->module) /* It varies only floats. */
        return a.kind != b.kind && a.kind <= INPUT_EXACT_SUMS && b.kind <= INPUT_EXACT_SUMS;
    for (size_t i = 0; i < job->buffer_count; i++) {
        Contents first = contents_of(job, i, a), second = contents_of(job, i, b);
        if (first.pattern != second.pattern || first.is_whole != second.is_whole ||
            first.low != second.low || first.high != second.high)
            return true;
    }
    return false;
}

bool contents_make(const BenchmarkJob *job, size_t index, Inputs inputs, unsigned char *data,
                   Error *error) {
    const BenchmarkBuffer *buffer = &job->buffers[index];
    if (buffer->fill == FILL_FILE)
        return file_part_read(buffer->file, buffer_bytes(buffer), data, error);
    Contents contents = contents_of(job, index, inputs);
    for (Bits i = 0; i < buffer->count; i++)
        store_element(data, contents.format.bytes, i, generated_bits(&contents, i));
    return true;
}
