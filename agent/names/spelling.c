/* Decodes each character of two or three bytes, and looks its code point up in a table of ranges.
 * Any other character, and any byte that is not UTF-8, is kept. */
#include "agent/names/spelling.h"

#include "runtime/base/memory.h"
#include "runtime/base/text.h"

/* The full-width forms of '!' to '~' lie in the same order as those do. */
enum { FIRST_FULL_WIDTH = 0xFF01, LAST_FULL_WIDTH = 0xFF5E };

static const struct {
    unsigned first, last;
    const char *ascii;
} REPLACEMENTS[] = {
    {0x00A0, 0x00A0, " "},  /* the no-break space */
    {0x00AD, 0x00AD, ""},   /* the soft hyphen */
    {0x2000, 0x200A, " "},  /* spaces of various widths */
    {0x200B, 0x200F, ""},   /* zero-width characters, and marks of direction */
    {0x2010, 0x2015, "-"},  /* hyphens and dashes */
    {0x2018, 0x201B, "'"},  /* single quotation marks */
    {0x201C, 0x201F, "\""}, /* double quotation marks */
    {0x2020, 0x203F, " "},  /* bullets, the ellipsis and the narrow no-break space */
    {0x205F, 0x205F, " "},  /* the mathematical space */
    {0x2060, 0x2060, ""},   /* the word joiner */
    {0x2192, 0x2192, "->"}, /* the arrow to the right */
    {0x2212, 0x2212, "-"},  /* the minus sign */
    {0x3000, 0x3000, " "},  /* the ideographic space */
    {0xFEFF, 0xFEFF, ""},   /* the byte order mark */
};

static bool is_continuation(unsigned char byte) { return (byte & 0xC0) == 0x80; }

/* Returns the length of the character at this position. A length of 1 gives the byte as it is. */
static size_t decode(const unsigned char *at, unsigned *code) {
    if ((at[0] & 0xE0) == 0xC0 && is_continuation(at[1])) {
        *code = (at[0] & 0x1FU) << 6 | (at[1] & 0x3FU);
        return 2;
    }
    if ((at[0] & 0xF0) == 0xE0 && is_continuation(at[1]) && is_continuation(at[2])) {
        *code = (at[0] & 0x0FU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
        return 3;
    }
    *code = at[0];
    return 1;
}

static const char *replacement_for(unsigned code) {
    for (size_t i = 0; i < COUNT_OF(REPLACEMENTS); i++)
        if (code >= REPLACEMENTS[i].first && code <= REPLACEMENTS[i].last)
            return REPLACEMENTS[i].ascii;
    return NULL;
}

char *plain_spelling(const char *text) {
    Text plain = {0};
    for (const char *at = text; *at;) {
        unsigned code;
        size_t length = decode((const unsigned char *)at, &code);
        const char *ascii = length > 1 ? replacement_for(code) : NULL;
        if (ascii)
            text_add(&plain, "%s", ascii);
        else if (code >= FIRST_FULL_WIDTH && code <= LAST_FULL_WIDTH)
            text_add(&plain, "%c", (int)(code - FIRST_FULL_WIDTH) + '!');
        else
            text_add_bytes(&plain, at, length);
        at += length;
    }
    return text_take(&plain);
}
