/* Fills buffers from a seeded random generator or from a file, and compares outputs element by
 * element. Buffers can hold gigabytes, so the inner loops are kept cheap. */
#include "runtime/gpu/buffer_data.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* Where random data repeats, it does so after this many elements. The number is prime, so that a
 * kernel which reads with a wrong power-of-two stride does not meet the same values. */
enum { PERIOD = 1048573 };
/* The most elements from which a typical magnitude is estimated. */
enum { MOST_SAMPLED = 4096 };

/* Returns the next random number, at least 0 and below 1. The generator is SplitMix64. */
static double draw(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static bool read_file_part(const BenchmarkBuffer *buffer, unsigned char *bytes, Error *error) {
    FILE *file = fopen(buffer->path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", buffer->path, strerror(errno));
    bool whole = fseeko(file, (off_t)buffer->offset, SEEK_SET) == 0 &&
                 fread(bytes, 1, buffer_bytes(buffer), file) == buffer_bytes(buffer);
    fclose(file);
    return whole || FAIL(error, "%s: the file ends before its array does", buffer->path);
}

/* Floats of 8 and 16 bits are slow to convert, so only PERIOD of them are drawn, and then repeated.
 * Integers are never repeated, because a kernel may use them as indices. */
bool buffer_fill(const BenchmarkBuffer *buffer, uint64_t seed, unsigned char *bytes, Error *error) {
    if (buffer->fill == FILL_FILE)
        return read_file_part(buffer, bytes, error);
    size_t size = element_bytes(buffer->type), total = buffer_bytes(buffer), done = 0;
    bool repeats = buffer->fill == FILL_CONSTANT || (element_is_float(buffer->type) && size < 4);
    size_t fresh = repeats && total > PERIOD * size ? PERIOD * size : total;
    double span = buffer->high - buffer->low;
    uint64_t state = (seed + 1) * 0xD1342543DE82EF95;
    for (; done < fresh; done += size) {
        double step =
            buffer->fill == FILL_INTEGERS ? floor(draw(&state) * (span + 1)) : draw(&state) * span;
        element_write(buffer->type, buffer->low + step, bytes + done);
    }
    for (; done < total; done += fresh)
        memcpy(bytes + done, bytes, total - done < fresh ? total - done : fresh);
    return true;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* This runs for every element. A memcmp of a constant size compiles to one instruction. */
static inline bool differ(const unsigned char *a, const unsigned char *b, size_t size) {
    if (size == 4)
        return memcmp(a, b, 4) != 0;
    if (size == 2)
        return memcmp(a, b, 2) != 0;
    if (size == 8)
        return memcmp(a, b, 8) != 0;
    return *a != *b;
}

static size_t count_changed(const BenchmarkBuffer *buffer, Outputs outputs) {
    size_t size = element_bytes(buffer->type), total = buffer_bytes(buffer), changed = 0;
    for (size_t at = 0; at < total; at += size)
        changed += differ(outputs.before + at, outputs.old + at, size);
    return changed;
}

/* Returns the median magnitude of what the old kernel wrote, or 0 if it wrote only zeros and
 * infinities. This sets the absolute tolerance: a sum that nearly cancels still has the rounding
 * error of its terms, so a result near zero cannot be held to a relative one. Each distinct
 * magnitude counts once, or an attention mask full of -1e9 would make any error pass. */
static double typical_result(const BenchmarkBuffer *buffer, Outputs outputs, size_t changed) {
    size_t size = element_bytes(buffer->type), stride = changed / MOST_SAMPLED + 1, count = 0;
    double *sizes = allocate(MOST_SAMPLED + 1, sizeof *sizes);
    for (size_t at = 0, met = 0, next = 0; met < changed && next < changed; at += size) {
        if (!differ(outputs.before + at, outputs.old + at, size) || met++ < next)
            continue;
        sizes[count] = fabs(element_read(buffer->type, outputs.old + at));
        if (sizes[count] > 0 && isfinite(sizes[count]))
            next = ++count * stride;
    }
    qsort(sizes, count, sizeof *sizes, ascending);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (!distinct || sizes[i] != sizes[distinct - 1])
            sizes[distinct++] = sizes[i];
    double median = distinct ? sizes[(distinct - 1) / 2] : 0;
    free(sizes);
    return median;
}

static void note_first_difference(BufferComparison *comparison, Outputs outputs, size_t at) {
    Element type = comparison->type;
    int digits = element_bytes(type) == 8 ? 17 : 10;
    comparison->first_difference.index = at / element_bytes(type);
    snprintf(comparison->first_difference.old, sizeof comparison->first_difference.old, "%.*g",
             digits, element_read(type, outputs.old + at));
    snprintf(comparison->first_difference.new, sizeof comparison->first_difference.new, "%.*g",
             digits, element_read(type, outputs.new + at));
}

static void count_differences(const BenchmarkBuffer *buffer, Outputs outputs,
                              BufferComparison *comparison) {
    size_t size = element_bytes(buffer->type);
    bool is_float = element_is_float(buffer->type);
    for (size_t at = 0, total = buffer_bytes(buffer); at < total; at += size) {
        bool is_copy = !differ(outputs.old + at, outputs.new + at, size);
        double old = element_read(buffer->type, outputs.old + at);
        double new = is_copy ? old : element_read(buffer->type, outputs.new + at);
        double difference = fabs(new - old);
        double allowed = comparison->atol + comparison->rtol * fabs(old);
        /* Equal infinities match. NaN matches nothing, since every comparison with it is false. */
        bool is_close = old == new || (isfinite(difference) && difference <= allowed);
        bool matches = is_float ? is_close : is_copy;
        comparison->nans += isnan(old) || isnan(new);
        if (difference > comparison->largest_difference)
            comparison->largest_difference = difference;
        if (!matches && !comparison->differing)
            note_first_difference(comparison, outputs, at);
        comparison->differing += !matches;
    }
}

BufferComparison buffer_compare(const BenchmarkBuffer *buffer, Outputs outputs, double rtol,
                                double atol) {
    size_t changed = count_changed(buffer, outputs);
    BufferComparison comparison = {.was_compared = true,
                                   .type = buffer->type,
                                   .count = buffer->count,
                                   .written = changed,
                                   .typical = typical_result(buffer, outputs, changed)};
    if (element_is_float(buffer->type)) {
        comparison.rtol = isnan(rtol) ? element_tolerance(buffer->type) : rtol;
        comparison.atol = isnan(atol) ? comparison.rtol * comparison.typical : atol;
    }
    count_differences(buffer, outputs, &comparison);
    return comparison;
}
