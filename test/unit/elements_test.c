/* Checks the conversions between a buffer's element types and doubles, above all for the 8-bit and
 * 16-bit floats that C lacks. */
#include "runtime/worker/dtype.h"
#include "test/unit/check.h"

static double value_of(Element type, uint64_t bits) {
    return element_read(type, (unsigned char *)&bits);
}

static uint64_t bits_of(Element type, double value) {
    uint64_t bits = 0;
    element_write(type, value, (unsigned char *)&bits);
    return bits;
}

TEST(small_floats_have_their_known_values) {
    assert_near(value_of(ELEMENT_F16, 0x3555), 0.333251953125, 0);
    assert_near(value_of(ELEMENT_F16, 0x8001), -0x1p-24, 0);
    assert_near(value_of(ELEMENT_BF16, 0x4049), 3.140625, 0);
    assert_near(value_of(ELEMENT_E4M3, 0x7E), 448, 0);
    assert_near(value_of(ELEMENT_E5M2, 0x7B), 57344, 0);
    assert_true(isinf(value_of(ELEMENT_F16, 0x7C00)) && isinf(value_of(ELEMENT_BF16, 0xFF80)));
    assert_true(isnan(value_of(ELEMENT_F16, 0x7C01)) && isnan(value_of(ELEMENT_BF16, 0x7FC0)));
    assert_true(isnan(value_of(ELEMENT_E4M3, 0x7F)) && isnan(value_of(ELEMENT_E5M2, 0x7D)));
}

TEST(every_narrow_value_survives_a_round_trip) {
    for (Element type = 0; type < ELEMENT_BOOL; type++)
        for (uint64_t bits = 0; element_bytes(type) <= 2 && bits < 1U << 8 * element_bytes(type);
             bits++)
            if (isfinite(value_of(type, bits)))
                assert_int_equal(bits_of(type, value_of(type, bits)), bits);
}

TEST(halves_round_to_even_and_carry) {
    assert_int_equal(bits_of(ELEMENT_F16, 1 + 0x1p-11), 0x3C00);
    assert_int_equal(bits_of(ELEMENT_F16, 1 + 0x3p-11), 0x3C02);
    assert_int_equal(bits_of(ELEMENT_F16, 1.9999), 0x4000);
    assert_near(value_of(ELEMENT_I64, bits_of(ELEMENT_I64, -0x1p63)), -0x1p63, 0);
}

RUN_TESTS(CASE(small_floats_have_their_known_values),
          CASE(every_narrow_value_survives_a_round_trip), CASE(halves_round_to_even_and_carry))
