/* Tests how tool calls are recovered from a language model's reply when it writes them as plain
 * text. */
#include "llm/recover.h"
#include "test/unit/check.h"

static Turn recovered(const char *text) {
    json_t *tools =
        json_pack("[{ss} {ss ss}]", "name", "look", "name", "write", "code_argument", "source");
    Turn turn = {0};
    text_add(&turn.text, "%s", text);
    recover_calls(&turn, tools);
    json_decref(tools);
    return turn;
}

static const char *argument(const Turn *turn, size_t call, const char *key) {
    return json_string_value(json_object_get(turn->calls[call].arguments, key));
}

static size_t count_calls(const char *text) {
    Turn turn = recovered(text);
    size_t count = turn.call_count;
    turn_free(&turn);
    return count;
}

TEST(thinking_and_unoffered_tools_are_no_calls) {
    assert_int_equal(count_calls("<think>{\"name\": \"look\"}</think> Done."), 0);
    assert_int_equal(count_calls("{\"name\": \"look\"}</think>{\"name\": \"look\"}"), 1);
    assert_int_equal(count_calls("<think>never closed {\"name\": \"look\"}"), 0);
    assert_int_equal(
        count_calls("{\"name\": \"shell\", \"arguments\": {}} <function=shell></function>"), 0);
}

TEST(calls_are_found_in_any_wrapping) {
    assert_int_equal(count_calls("<tool_call>[{\"name\": \"look\"}, {\"arguments\": {}, \"name\": "
                                 "\"look\"}]</tool_call>"),
                     2);
    Turn turn = recovered("{\"type\": \"function\", \"function\": {\"name\": \"look\", "
                          "\"arguments\": \"{\\\"at\\\": \\\"x\\\"}\"}}");
    assert_int_equal(turn.call_count, 1);
    assert_string_equal(argument(&turn, 0, "at"), "x");
    turn_free(&turn);
}

TEST(a_broken_call_is_reported_and_spares_the_next) {
    Turn turn = recovered("{\"name\": \"look\", \"arguments\": {oops}}\n{\"name\": \"write\"}");
    assert_int_equal(turn.call_count, 2);
    assert_mentions(turn.calls[0].problem, "JSON");
    assert_mentions(turn.calls[0].problem, "oops");
    assert_null(turn.calls[1].problem);
    turn_free(&turn);
}

TEST(fenced_code_goes_to_the_calls_that_lack_it) {
    Turn turn = recovered("```json\n{\"name\": \"write\", \"arguments\": {\"source\": "
                          "\"```c\\nown() {}\\n```\"}}\n```\n"
                          "{\"name\": \"write\", \"arguments\": {\"source\": \"see "
                          "below\"}}\n```cuda\nfirst();\n```\n"
                          "{\"name\": \"look\"}\n{\"name\": \"write\"}\n```\nsecond();\n```\n");
    assert_int_equal(turn.call_count, 4);
    assert_string_equal(argument(&turn, 0, "source"), "own() {}\n");
    assert_string_equal(argument(&turn, 1, "source"), "first();\n");
    assert_string_equal(argument(&turn, 3, "source"), "second();\n");
    turn_free(&turn);
}

TEST(a_call_with_little_or_no_code_does_not_take_the_next_calls) {
    Turn turn = recovered("{\"name\": \"write\"}\n```cuda\nvoid unused() {}\n```\n"
                          "{\"name\": \"write\"}\n{\"name\": \"write\"}\n```cuda\nthird();\n```\n");
    assert_int_equal(turn.call_count, 3);
    assert_string_equal(argument(&turn, 0, "source"), "void unused() {}\n");
    assert_null(string_in(turn.calls[1].arguments, "source"));
    assert_string_equal(argument(&turn, 2, "source"), "third();\n");
    turn_free(&turn);
}

RUN_TESTS(CASE(a_call_with_little_or_no_code_does_not_take_the_next_calls),
          CASE(thinking_and_unoffered_tools_are_no_calls), CASE(calls_are_found_in_any_wrapping),
          CASE(a_broken_call_is_reported_and_spares_the_next),
          CASE(fenced_code_goes_to_the_calls_that_lack_it))
