/* Base64 as in RFC 4648: every three bytes become four characters, and '=' pads the last group. */
#include "runtime/worker/transfer.h"

#include <string.h>

#include "runtime/base/memory.h"

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

json_t *bytes_to_json(const char *bytes, size_t count) {
    size_t length = 0;
    char *text = allocate((count + 2) / 3, 4);
    for (size_t from = 0; from < count; from += 3) {
        size_t present = count - from < 3 ? count - from : 3;
        uint32_t group = 0;
        for (size_t i = 0; i < present; i++)
            group |= (uint32_t)(unsigned char)bytes[from + i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            text[length++] = (char)(i <= present ? ALPHABET[group >> (18 - 6 * i) & 63] : '=');
    }
    json_t *json = json_stringn_nocheck(text, length);
    free(text);
    return json;
}

bool bytes_from_json(const json_t *json, Text *bytes, Error *error) {
    const char *text = json_string_value(json);
    size_t length = text ? strspn(text, ALPHABET) : 0;
    if (!text || text[length + strspn(text + length, "=")])
        return FAIL(error, "expected a Base64 string");
    unsigned char values[256] = {0};
    for (size_t i = 0; ALPHABET[i]; i++)
        values[(unsigned char)ALPHABET[i]] = (unsigned char)i;
    char *decoded = allocate(length, 1);
    size_t count = 0;
    uint32_t bits = 0;
    int bit_count = 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 6 | values[(unsigned char)text[i]];
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            decoded[count++] = (char)(bits >> bit_count);
        }
    }
    text_add_bytes(bytes, decoded, count);
    free(decoded);
    return true;
}

json_t *exact_string_to_json(const char *string) {
    json_t *plain = json_string(string);
    return plain ? plain : json_pack("{so}", "base64", bytes_to_json(string, strlen(string)));
}

char *exact_string_from_json(const json_t *json, Error *error) {
    if (json_is_string(json))
        return copy_string(json_string_value(json));
    Text string = {0};
    if (json_is_object(json))
        bytes_from_json(json_object_get(json, "base64"), &string, error);
    else
        error_set(error, "expected a string");
    return text_take(&string);
}
