/* Recognises UTF-16 and its byte order from the first two characters, and converts it with iconv.
 */
#include "runtime/base/utf16.h"

#include <iconv.h>

#include "runtime/base/memory.h"

enum { UNIT_BYTES = 2, BYTE_ORDER_MARK = 0xFEFF, MAX_UTF8_BYTES_PER_UNIT = 3 };
static const char REPLACEMENT_CHARACTER[] = "\xEF\xBF\xBD";

/* Returns the 16-bit code unit with this index, or 0 if the text is too short to hold it. */
static unsigned code_unit(const Text *text, size_t index, bool big_endian) {
    if (text->length < (index + 1) * UNIT_BYTES)
        return 0;
    const unsigned char *bytes = (const unsigned char *)text->data + index * UNIT_BYTES;
    return big_endian ? 256U * bytes[0] + bytes[1] : 256U * bytes[1] + bytes[0];
}

static bool is_ascii_unit(unsigned unit) { return unit > 0 && unit < 0x80; }

/* Text without a byte order mark counts as UTF-16 if it starts with two ASCII characters in that
 * encoding. Each of those has a zero byte, which UTF-8 text does not. */
static bool is_utf16(const Text *text, bool big_endian) {
    unsigned first = code_unit(text, 0, big_endian), second = code_unit(text, 1, big_endian);
    return first == BYTE_ORDER_MARK || (is_ascii_unit(first) && is_ascii_unit(second));
}

static Text convert(iconv_t converter, char *input, size_t unit_count) {
    size_t input_left = unit_count * UNIT_BYTES;
    size_t capacity = unit_count * MAX_UTF8_BYTES_PER_UNIT + 1;
    Text utf8 = {.data = allocate(capacity, 1), .capacity = capacity};
    char *output = utf8.data;
    size_t output_left = capacity - 1;
    /* The output always fits, so iconv stops early only at half of a surrogate pair. */
    while (iconv(converter, &input, &input_left, &output, &output_left) == (size_t)-1) {
        size_t written = (size_t)snprintf(output, output_left + 1, "%s", REPLACEMENT_CHARACTER);
        output += written;
        output_left -= written;
        input += UNIT_BYTES;
        input_left -= UNIT_BYTES;
    }
    utf8.length = (size_t)(output - utf8.data);
    return utf8;
}

void text_from_utf16(Text *text) {
    bool big_endian = is_utf16(text, true);
    if (!big_endian && !is_utf16(text, false))
        return;
    /* This fails only if the C library's UTF-16 module is not installed. The text then stays as it
     * is, NUL bytes included. */
    iconv_t converter = iconv_open("UTF-8", big_endian ? "UTF-16BE" : "UTF-16LE");
    if ((intptr_t)converter == -1)
        return;
    size_t mark_units = code_unit(text, 0, big_endian) == BYTE_ORDER_MARK ? 1 : 0;
    Text utf8 = convert(converter, text->data + mark_units * UNIT_BYTES,
                        text->length / UNIT_BYTES - mark_units);
    iconv_close(converter);
    text_free(text);
    *text = utf8;
}
