#include "runtime/base/utf16.h"

static void add_code_point(Text *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    size_t extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    unsigned char bytes[4];
    for (size_t i = extra; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3F));
    bytes[0] = (unsigned char)(leads[extra] | code);
    text_add_bytes(text, (const char *)bytes, extra + 1);
}

static uint32_t unit_at(const Text *text, size_t at, bool big_endian) {
    const unsigned char *bytes = (const unsigned char *)text->data + at;
    return at + 1 < text->length ? (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian] : 0;
}

/* Without a mark, two ASCII characters at the start give it away. */
static bool is_utf16(const Text *text, bool big_endian) {
    uint32_t first = unit_at(text, 0, big_endian), second = unit_at(text, 2, big_endian);
    return first == 0xFEFF || (first && first < 0x80 && second && second < 0x80);
}

void text_from_utf16(Text *text) {
    bool big_endian = is_utf16(text, true);
    if (!big_endian && !is_utf16(text, false))
        return;
    Text decoded = {0};
    for (size_t at = unit_at(text, 0, big_endian) == 0xFEFF ? 2 : 0; at + 1 < text->length;
         at += 2) {
        uint32_t code = unit_at(text, at, big_endian), next = unit_at(text, at + 2, big_endian);
        if (code >> 10 == 0x36 && next >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3FF) << 10 | (next & 0x3FF));
            at += 2;
        }
        add_code_point(&decoded, code >> 11 == 0x1B ? 0xFFFD : code);
    }
    text_free(text);
    *text = decoded;
}
