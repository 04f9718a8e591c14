/* Tests the handling of untrusted text, of numbers in JSON, and of error messages. */
#include "runtime/base/json.h"
#include "test/unit/check.h"

TEST(broken_utf8_still_becomes_a_json_string) {
    json_t *string = make_string("a\xC3\xA9 \xC3 \xC0\x80 \xED\xA0\x80 \xF0\x9F\x98");
    assert_string_equal(json_string_value(string), "a\xC3\xA9 ? ?? ??? ???");
    json_decref(string);
}

TEST(printed_text_cannot_steer_a_terminal) {
    char *shown = NULL;
    size_t size;
    FILE *stream = open_memstream(&shown, &size);
    const char reverse[] = {'\xE2', '\x80', '\xAE', '\0'};
    print_plain(stream, "%s%s\n", "\033[2J\r\a\xC2\x9B\x9B\xC3\xA9\t", reverse);
    fclose(stream);
    assert_string_equal(shown, "?[2J????\xC3\xA9\t?\n");
    free(shown);
}

TEST(numbers_keep_their_kind) {
    json_t *numbers = json_pack("[oooo]", make_number(48), make_number(0.1), make_number(NAN),
                                make_number(1e300));
    char *line = dump_line(numbers);
    assert_string_equal(line, "[48,0.1,null,1e300]\n");
    free(line);
    json_decref(numbers);
}

TEST(the_first_error_is_kept_and_gains_context) {
    Error error = {0};
    error_set(&error, "cause");
    error_set(&error, "consequence");
    error_prefix(&error, "line %d", 3);
    assert_string_equal(error.message, "line 3: cause");
}

RUN_TESTS(CASE(broken_utf8_still_becomes_a_json_string), CASE(printed_text_cannot_steer_a_terminal),
          CASE(numbers_keep_their_kind), CASE(the_first_error_is_kept_and_gains_context))
