/* The helpers that the fuzz targets share. The JSON mutator uses its seed to pick a place in the
 * input and a replacement value, and lets Jansson find where the old value ends. */
#include "test/fuzz/fuzz.h"

#include <string.h>

#include "runtime/base/memory.h"

void require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "expected: %s\n", what);
    abort();
}

bool checked(bool ok, const Error *error) {
    require(ok != error_is_set(error), ok ? "no error after success" : "a reason for failure");
    return ok;
}

Text text_of(const uint8_t *data, size_t size) {
    Text text = {allocate(size + 1, 1), size, size + 1};
    memcpy(text.data, data, size);
    return text;
}

void dump_and_drop(json_t *value) {
    require(json_dumpb(value, NULL, 0, JSON_ENCODE_ANY) > 0, "JSON that can be written");
    json_decref(value);
}

size_t mutate_json(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    static const char *const awkward[] = {"null",
                                          "true",
                                          "0",
                                          "-1",
                                          "1",
                                          "0.5",
                                          "1e308",
                                          "-1e308",
                                          "1e-320",
                                          "2147483647",
                                          "9223372036854775807",
                                          "\"\"",
                                          "\"x\"",
                                          "[]",
                                          "[0]",
                                          "[null]",
                                          "{}"};
    size_t from = size ? seed / 2 / COUNT_OF(awkward) % size : 0;
    uint8_t *colon = seed % 2 ? memmem(data + from, size - from, "\":", 2) : NULL;
    if (!colon)
        return LLVMFuzzerMutate(data, size, max_size);
    size_t start = (size_t)(colon - data) + 2;
    json_error_t progress;
    json_t *old = json_loadb((const char *)data + start, size - start,
                             JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &progress);
    const char *value = awkward[seed / 2 % COUNT_OF(awkward)];
    size_t length = strlen(value), end = old ? start + (size_t)progress.position : start;
    json_decref(old);
    if (end == start || start + length + (size - end) > max_size)
        return LLVMFuzzerMutate(data, size, max_size);
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++)
        data[start + i] = (uint8_t)value[i];
    return start + length + (size - end);
}
