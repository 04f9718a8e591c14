/* Tests the conversion of UTF-16, including text that is damaged or cut off. */
#include "runtime/base/utf16.h"
#include "test/unit/check.h"

#define BYTES(literal) literal, sizeof literal - 1
#define REPLACEMENT "\xEF\xBF\xBD"

TEST(utf16_becomes_utf8_and_other_text_is_unchanged) {
    static const struct {
        const char *input;
        size_t length;
        const char *expected;
    } cases[] = {
        /* Both byte orders, with and without a byte order mark. */
        {BYTES("\xFF\xFEx\0\xE9\0"), "x\xC3\xA9"},
        {BYTES("\xFE\xFF\0x\0\xE9"), "x\xC3\xA9"},
        {BYTES("x\0y\0\xAC\x20"), "xy\xE2\x82\xAC"},
        {BYTES("\0x\0y\x20\xAC"), "xy\xE2\x82\xAC"},
        {BYTES("\xFF\xFE"), ""},
        /* A surrogate pair, and then each half alone with more text after it. */
        {BYTES("\xFF\xFE\x3D\xD8\x00\xDE"), "\xF0\x9F\x98\x80"},
        {BYTES("\xFF\xFE\x3D\xD8x\0y\0"), REPLACEMENT "xy"},
        {BYTES("\xFF\xFE\x00\xDE\x00\xDEx\0"), REPLACEMENT REPLACEMENT "x"},
        /* Text that is cut off inside a pair, and inside a code unit. */
        {BYTES("\xFF\xFEx\0\x3D\xD8"), "x" REPLACEMENT},
        {BYTES("\xFF\xFEx\0y"), "x"},
        /* Text that is not UTF-16. */
        {BYTES("x\xC3\xA9 y"), "x\xC3\xA9 y"},
        {BYTES("x"), "x"},
        {BYTES(""), ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Text text = {0};
        text_add_bytes(&text, cases[i].input, cases[i].length);
        text_from_utf16(&text);
        assert_string_equal(text_string(&text), cases[i].expected);
        assert_int_equal(text.length, strlen(cases[i].expected));
        text_free(&text);
    }
}

RUN_TESTS(CASE(utf16_becomes_utf8_and_other_text_is_unchanged))
