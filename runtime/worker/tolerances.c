/* Starts from the tolerance of the buffer's type, or the one that the user stated, and scales its
 * absolute part to the reference's results. */
#include "runtime/worker/tolerances.h"

#include <float.h>
#include <stdlib.h>

static const double UNORDERED_ULPS = 2;
/* A sum of whole numbers is exact in any order, so less than one term may be missing from it. The
 * few last places are for a kernel that gets there by other arithmetic, such as from a mean. */
static const double EXACT_ATOL = 0.5, EXACT_ULPS = 4;
/* On uneven inputs a sum may have one large term. A reference that adds the others to it one by one
 * loses up to half a last place with each, so a more accurate kernel differs from it. This allows
 * for 16,000 such terms. Narrower arithmetic still shows on the other kinds of input. */
static const double UNEVEN_F32_RTOL = 1e-3;

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* This sets the absolute tolerance: a sum that nearly cancels still has the rounding error of its
 * terms, so a result near zero cannot be held to a relative one. Each distinct magnitude counts
 * once, or an attention mask full of -1e9 would make any error pass. */
double typical_of(double magnitudes[], size_t count) {
    qsort(magnitudes, count, sizeof *magnitudes, ascending);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (magnitudes[i] > 0 && (!distinct || magnitudes[i] != magnitudes[distinct - 1]))
            magnitudes[distinct++] = magnitudes[i];
    return distinct ? magnitudes[(distinct - 1) / 2] : 0;
}

/* Below this a float may be flushed to zero, or has only one last place left. */
static double smallest_step(Element type) {
    const ElementFormat *format = element_format(type);
    bool may_be_flushed = type == ELEMENT_F32 || type == ELEMENT_BF16;
    return may_be_flushed ? (double)FLT_MIN : ldexp(1, 1 - format->bias - format->fraction_bits);
}

/* In a sorted buffer, a lost element only shifts the others by the distance to their neighbours.
 * The usual tolerance would hide that, so such a buffer gets next to none. */
static double default_rtol(const BenchmarkBuffer *buffer, Rounding rounding) {
    const ElementFormat *format = element_format(buffer->type);
    double rtol = element_tolerance(buffer->type);
    if (buffer->is_unordered)
        rtol = format->bytes < sizeof(float) ? 0 : ldexp(UNORDERED_ULPS, -format->fraction_bits);
    return fmax(rtol, rounding_tolerance(rounding));
}

/* A tolerance that suits a kernel's floats would hide any error in its indices. */
static double integer_atol(Tolerance stated, ReferenceOutput output) {
    return isnan(stated.atol) || output.wrote_floats ? 0 : floor(stated.atol);
}

static bool is_exact_sum(const BenchmarkJob *job, ReferenceOutput output) {
    Tolerance stated = job->tolerance;
    return job->inputs.kind == INPUT_EXACT_SUMS && output.is_exact && isnan(stated.rtol) &&
           isnan(stated.atol) && stated.rounding == ROUNDING_OF_TYPE;
}

/* A module's expected output is worked out in float64. */
static bool may_lose_small_terms(const BenchmarkJob *job, const BenchmarkBuffer *buffer) {
    return job->inputs.kind == INPUT_UNEVEN && buffer->type == ELEMENT_F32 &&
           !buffer->is_unordered && !job->module && isnan(job->tolerance.rtol);
}

Limits plain_limits(const BenchmarkJob *job, size_t index, ReferenceOutput output) {
    const BenchmarkBuffer *buffer = &job->buffers[index];
    Tolerance stated = job->tolerance;
    Limits limits = {.typical = output.typical};
    /* On other kinds of input, a buffer may be unchanged only because the change rounds to nothing.
     */
    bool is_input = output.is_unchanged && !buffer->is_output && job->inputs.kind == INPUT_UNIFORM;
    if (buffer->is_read_only || is_input)
        return limits;
    if (!element_is_float(buffer->type)) {
        limits.atol = integer_atol(stated, output);
        return limits;
    }
    limits.rtol = isnan(stated.rtol) ? default_rtol(buffer, stated.rounding) : stated.rtol;
    if (!isnan(stated.atol))
        limits.atol = stated.atol;
    else if (limits.rtol > 0)
        limits.atol = fmax(limits.rtol * output.typical, smallest_step(buffer->type));
    if (may_lose_small_terms(job, buffer))
        limits.rtol = fmax(limits.rtol, UNEVEN_F32_RTOL);
    if (is_exact_sum(job, output) && 2 * limits.atol > EXACT_ATOL) {
        limits.atol = EXACT_ATOL;
        limits.rtol = ldexp(EXACT_ULPS, -element_format(buffer->type)->fraction_bits);
    }
    return limits;
}
