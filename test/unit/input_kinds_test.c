/* Tests the range of values that each kind of input gives a buffer. */
#include "runtime/worker/input_kinds.h"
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

RUN_TESTS(CASE(each_kind_stays_within_a_stated_range))
