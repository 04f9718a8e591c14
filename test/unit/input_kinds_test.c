/* Tests the range of values that each kind of input gives a buffer, its tolerance, and which
 * values the jitter moves. */
#include "runtime/worker/input_kinds.h"
#include "runtime/worker/tolerances.h"
#include "test/unit/check.h"

static const struct {
    Element type;
    InputKind kind;
    double low, high; /* as stated; NaN for the type's default */
    double wanted_low, wanted_high;
} CASES[] = {
    {ELEMENT_F32, INPUT_LARGE, NAN, NAN, -128, 128},
    {ELEMENT_F32, INPUT_LARGE, -32, 0, -32, -30},
    {ELEMENT_F32, INPUT_TINY, -1, 2, -0x1p-14, 0x1p-13},
    {ELEMENT_F32, INPUT_TINY, 0, 1, 0, 0x1p-14},
    {ELEMENT_F32, INPUT_TINY, 1e-12, 1, 1e-12, 0x1p-14},
    {ELEMENT_F32, INPUT_TINY, -1, -1e-12, -0x1p-14, -1e-12},
    {ELEMENT_F32, INPUT_TINY, 0.5, 2, 0.5, 2},
    {ELEMENT_F32, INPUT_EXACT_SUMS, NAN, NAN, 0, 1},
    {ELEMENT_F32, INPUT_EXACT_SUMS, 0.5, 9, 1, 2},
    {ELEMENT_F32, INPUT_EXACT_SUMS, -9, -2.5, -4, -3},
    {ELEMENT_F32, INPUT_EXACT_SUMS, 0.5, 1.5, 0.5, 1.5},
    {ELEMENT_I8, INPUT_WHOLE_RANGE, NAN, NAN, -128, 127},
    {ELEMENT_I32, INPUT_SIGNED_INTEGERS, NAN, NAN, -131071, 131071},
    {ELEMENT_U32, INPUT_SIGNED_INTEGERS, NAN, NAN, 0, 127},
    {ELEMENT_U32, INPUT_LARGE_INTEGERS, NAN, NAN, 0, 131071},
    {ELEMENT_I32, INPUT_SIGNED_INTEGERS, 0, 9, 0, 9},
};

TEST(each_kind_stays_within_a_stated_range) {
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        bool is_float = element_is_float(CASES[i].type);
        BenchmarkBuffer buffer = {.type = CASES[i].type,
                                  .count = 1,
                                  .fill = is_float ? FILL_RANDOM : FILL_INTEGERS,
                                  .low = is_float ? -1 : 0,
                                  .high = is_float ? 1 : 127};
        if (!isnan(CASES[i].low)) {
            buffer.has_stated_contents = true;
            buffer.low = CASES[i].low;
            buffer.high = CASES[i].high;
        }
        BenchmarkJob job = {.buffers = &buffer, .buffer_count = 1};
        Contents contents = contents_of(&job, 0, (Inputs){.kind = CASES[i].kind});
        if (contents.low != CASES[i].wanted_low || contents.high != CASES[i].wanted_high)
            fail_msg("case %zu gives %g to %g", i, contents.low, contents.high);
    }
}

static double rtol_for(InputKind kind, double stated_rtol) {
    BenchmarkBuffer buffer = {.type = ELEMENT_F32, .count = 1, .is_output = true};
    BenchmarkJob job = {.buffers = &buffer,
                        .buffer_count = 1,
                        .inputs.kind = kind,
                        .tolerance = {.rtol = stated_rtol, .atol = NAN}};
    return plain_limits(&job, 0, (ReferenceOutput){.typical = 1}).rtol;
}

TEST(only_uneven_inputs_allow_for_what_a_serial_sum_loses) {
    float serial = 1, term = 0x1p-25F;
    for (int i = 0; i < 4096; i++)
        serial += term;
    double lost = 1 + 4096 * (double)term - (double)serial;
    for (InputKind kind = 0; kind < INPUT_KIND_COUNT; kind++)
        assert_int_equal(rtol_for(kind, NAN) > lost, kind == INPUT_UNEVEN);
    assert_true(rtol_for(INPUT_UNEVEN, 1e-6) < lost);
}

enum { JITTERED_VALUES = 1 << 16, JITTER_ULPS = 8 };

/* Fails if a value leaves its range, or moves further than the jitter and a rounding. */
static size_t count_moved(Element type, Contents contents) {
    contents.format = *element_format(type);
    double last_place = ldexp(1, -contents.format.fraction_bits);
    contents.jitter = JITTER_ULPS * last_place;
    contents.jitter_seed = 1;
    size_t count = 0;
    for (Bits i = 0; i < JITTERED_VALUES; i++) {
        Bits bits = generated_bits(&contents, i), moved_bits = jittered_bits(&contents, i, bits);
        double value = value_of_bits(&contents.format, bits);
        double moved = value_of_bits(&contents.format, moved_bits);
        assert_true(moved >= contents.low && moved <= contents.high);
        assert_true(fabs(moved - value) <= (contents.jitter + last_place) * fabs(value));
        count += moved_bits != bits;
    }
    return count;
}

TEST(jitter_moves_every_wide_float_from_a_continuous_range) {
    static const struct {
        Element type;
        double low, high;
    } RANGES[] = {{ELEMENT_F32, -1, 1},
                  {ELEMENT_F32, 4096.25, 4096.75}, /* so few floats that the ends recur */
                  {ELEMENT_F32, -0x1p30, -0x1p24}, /* all whole */
                  {ELEMENT_F64, -1, 1},
                  {ELEMENT_F64, 0x1p53, 0x1p60}};
    for (size_t i = 0; i < COUNT_OF(RANGES); i++) {
        Contents contents = {.low = RANGES[i].low, .high = RANGES[i].high};
        assert_int_equal(count_moved(RANGES[i].type, contents), JITTERED_VALUES);
    }
}

TEST(jitter_leaves_whole_numbers_that_may_be_indices_or_are_narrow) {
    Contents integers = {.is_whole = true, .low = 1, .high = 999};
    Contents file = {.pattern = PATTERN_FILE, .low = 0x1p24, .high = 0x1p30};
    assert_int_equal(count_moved(ELEMENT_F32, integers), 0);
    assert_int_equal(count_moved(ELEMENT_F32, file), 0);
    assert_int_equal(count_moved(ELEMENT_BF16, (Contents){.low = 128, .high = 512}), 0);
}

RUN_TESTS(CASE(each_kind_stays_within_a_stated_range),
          CASE(jitter_moves_every_wide_float_from_a_continuous_range),
          CASE(jitter_leaves_whole_numbers_that_may_be_indices_or_are_narrow),
          CASE(only_uneven_inputs_allow_for_what_a_serial_sum_loses))
