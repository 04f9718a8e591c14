#include "runtime/gpu/buffer_data.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A prime, so that no stride of a kernel's meets the same numbers again. */
enum { PERIOD = 1048573, MOST_SAMPLED = 4096 };

size_t buffer_bytes(const TrialBuffer *buffer) {
    return buffer->count * element_bytes(buffer->type);
}

/* SplitMix64, as a share from 0 up to 1. */
static double draw(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

static bool read_file_part(const TrialBuffer *buffer, unsigned char *bytes, Error *error) {
    FILE *file = fopen(buffer->path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", buffer->path, strerror(errno));
    bool whole = fseeko(file, (off_t)buffer->offset, SEEK_SET) == 0 &&
                 fread(bytes, 1, buffer_bytes(buffer), file) == buffer_bytes(buffer);
    fclose(file);
    return whole || FAIL(error, "%s: ends before its data does", buffer->path);
}

/* Small floats are slow to make, so they repeat. Whole numbers may be indices, and never do. */
bool contents_fill(const TrialBuffer *buffer, uint64_t seed, unsigned char *bytes, Error *error) {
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

/* With sizes that the compiler knows, since this runs for every element. */
static inline bool differ(const unsigned char *a, const unsigned char *b, size_t size) {
    return size == 4   ? memcmp(a, b, 4) != 0
           : size == 2 ? memcmp(a, b, 2) != 0
           : size == 8 ? memcmp(a, b, 8) != 0
                       : *a != *b;
}

static size_t count_changed(const TrialBuffer *buffer, Outputs outputs) {
    size_t size = element_bytes(buffer->type), total = buffer_bytes(buffer), changed = 0;
    for (size_t at = 0; at < total; at += size)
        changed += differ(outputs.before + at, outputs.old + at, size);
    return changed;
}

/* The median size of what the old kernel wrote, or 0 if that was only zeros and infinities. A sum
 * that nearly cancels is still rounded at the size of its terms, so this is what a result near zero
 * is held to. Each size counts once, or a mask of -1e9 would excuse anything. */
static double typical_result(const TrialBuffer *buffer, Outputs outputs, size_t changed) {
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

/* Text, since JSON has no NaN. */
static json_t *element_text(Element type, const unsigned char *at) {
    return json_sprintf(element_bytes(type) == 8 ? "%.17g" : "%.10g", element_read(type, at));
}

json_t *contents_compare(const TrialBuffer *buffer, Outputs outputs, double rtol, double atol) {
    size_t size = element_bytes(buffer->type), changed = count_changed(buffer, outputs);
    bool is_float = element_is_float(buffer->type);
    rtol = !is_float ? 0 : isnan(rtol) ? element_tolerance(buffer->type) : rtol;
    double typical = typical_result(buffer, outputs, changed);
    atol = !is_float ? 0 : isnan(atol) ? rtol * typical : atol;
    size_t differing = 0, nans = 0, first = 0;
    double largest = 0;
    for (size_t at = 0, total = buffer_bytes(buffer); at < total; at += size) {
        bool is_copy = !differ(outputs.old + at, outputs.new + at, size);
        double old = element_read(buffer->type, outputs.old + at),
               new = is_copy ? old : element_read(buffer->type, outputs.new + at),
               gap = fabs(new - old);
        bool same =
            is_float ? old == new || (isfinite(gap) && gap <= atol + rtol * fabs(old)) : is_copy;
        nans += isnan(old) || isnan(new);
        largest = gap > largest ? gap : largest;
        if (!same && !differing++)
            first = at;
    }
    json_t *json =
        json_pack("{ss sI sI sI sI so so so}", "type", ELEMENT_NAMES[buffer->type], "count",
                  (json_int_t)buffer->count, "written", (json_int_t)changed, "differing",
                  (json_int_t)differing, "nans", (json_int_t)nans, "largest_gap",
                  make_number(largest), "rtol", make_number(rtol), "atol", make_number(atol));
    put_number(json, "typical", typical);
    if (differing)
        json_object_set_new(json, "first",
                            json_pack("{sI so so}", "index", (json_int_t)(first / size), "old",
                                      element_text(buffer->type, outputs.old + first), "new",
                                      element_text(buffer->type, outputs.new + first)));
    return json;
}
