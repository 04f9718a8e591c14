/* Splits a cell of samples at its semicolons. A cell reads "TOTAL (VALUE; VALUE)", or with times
 * "TOTAL (TIME (+NS): VALUE; ...)". */
#include "runtime/ncu/sampling.h"

#include <ctype.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/ncu/number.h"

bool is_sampled_metric(const char *name) {
    return starts_with(name, "pmsampling:") || strstr(name, "Triage");
}

static double number_at(const char *at, char decimal_mark) {
    char cell[48];
    at += strspn(at, " ");
    snprintf(cell, sizeof cell, "%.*s", (int)strcspn(at, ";)"), at);
    return number_read(cell, decimal_mark);
}

/* Reads the digits as an integer. A time may count from 1970, and a double would hold that only to
 * a quarter of a microsecond. */
static uint64_t time_at(const char *at, const char *end) {
    uint64_t ns = 0;
    for (; at < end; at++)
        if (isdigit((unsigned char)*at))
            ns = 10 * ns + (uint64_t)(*at - '0');
    return ns;
}

static int by_size(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* The interval is the median of the times between samples, because ncu may put a sample that has
 * no time before the first real one. */
Samples sampling_read(const Sampling *sampling) {
    Samples samples = {.interval_ns = NAN};
    uint64_t *gaps = NULL;
    size_t gap_count = 0;
    for (const char *at = strchr(sampling->cell, '('); at; at = strchr(at, ';')) {
        size_t length = strcspn(++at, ";");
        const char *offset = memchr(at, '+', length), *colon = memchr(at, ':', length);
        uint64_t ns = offset && colon ? time_at(offset, colon) : 0;
        if (ns > samples.last_ns)
            *PUSH(gaps, gap_count) = ns - samples.last_ns;
        samples.last_ns = ns;
        double value = number_at(colon ? colon + 1 : at, sampling->decimal_mark);
        *PUSH(samples.values, samples.count) = isfinite(value) ? fmax(0, value) : 0;
    }
    if (gap_count) {
        size_t middle = (gap_count - 1) / 2;
        qsort(gaps, gap_count, sizeof *gaps, by_size);
        samples.interval_ns = (double)gaps[middle];
    }
    free(gaps);
    return samples;
}
