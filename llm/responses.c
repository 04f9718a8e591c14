/* Implements OpenAI's Responses protocol. A conversation is a list of items, and nothing is stored
 * at the server, so each reply's items are sent back unchanged, with their encrypted reasoning. */
#include <string.h>

#include "llm/protocol.h"
#include "runtime/base/memory.h"

/* A schema that is not marked as lax may be made strict, so that every argument is required. */
static json_t *offer_tools(const Chat *chat) {
    json_t *tools = json_array();
    for (size_t i = 0; i < json_array_size(chat->tools); i++) {
        json_t *tool = json_array_get(chat->tools, i);
        json_array_append_new(tools, json_pack("{ss sO sO sO sb}", "type", "function", "name",
                                               member(tool, "name"), "description",
                                               member(tool, "description"), "parameters",
                                               member(tool, "parameters"), "strict", false));
    }
    return tools;
}

static bool has_type(const json_t *item, const char *type) {
    return strings_equal(string_in(item, "type"), type);
}

static void add_turn(json_t *input, const Turn *turn, const Dialect *dialect) {
    if (!turn_is_resendable(turn, &RESPONSES_PROTOCOL, dialect)) {
        add_turn_as_text(input, turn, NULL);
        return;
    }
    const json_t *items = member(turn->message, "output");
    for (size_t i = 0; i < json_array_size(items); i++)
        if (!dialect->bare_history || !has_type(json_array_get(items, i), "reasoning"))
            json_array_append_new(input, json_deep_copy(json_array_get(items, i)));
    Text words = {0};
    for (const ToolCall *call = turn->calls; turn->native && call < turn->calls + turn->call_count;
         call++)
        json_array_append_new(input, json_pack("{ss so so}", "type", "function_call_output",
                                               "call_id", make_string(call->id), "output",
                                               make_string(call->result ? call->result : "")));
    if (turn->native)
        text_add(&words, "%s", turn->follow_up ? turn->follow_up : "");
    else
        turn_describe_results(turn, &words);
    if (words.length)
        add_user_text(input, words.data);
    text_free(&words);
}

static json_t *build_request(const Chat *chat, size_t first_turn, const Dialect *dialect) {
    json_t *input = json_pack("[o]", task_prompt(chat, first_turn));
    for (size_t i = first_turn; i < chat->turn_count; i++)
        add_turn(input, &chat->turns[i], dialect);
    return json_pack("{so so so so* sI sb s[s]}", "model", make_string(dialect->model),
                     "instructions", system_prompt(chat, dialect), "input", input, "tools",
                     dialect->text_tools ? NULL : offer_tools(chat), dialect->cap_name,
                     (json_int_t)dialect->cap, "store", false, "include",
                     "reasoning.encrypted_content");
}

static void read_call(json_t *item, size_t turn_number, Turn *turn) {
    ToolCall *call = turn_add_call(turn, string_in(item, "call_id"), string_in(item, "name"));
    call_set_arguments(call, member(item, "arguments"));
    if (strings_equal(string_in(item, "status"), "incomplete"))
        call_set_problem(call, "the reply ended before this call did");
    ensure_call_id(turn, call, turn_number);
    put_string(item, "call_id", call->id);
    repair_arguments(item, call);
}

static void read_message(const json_t *item, Turn *turn) {
    const json_t *parts = member(item, "content");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        if (has_type(part, "refusal"))
            turn->ending = ENDING_REFUSED;
        else if (*string_or_empty(part, "text"))
            text_join(&turn->text, "\n", "%s", string_in(part, "text"));
    }
}

static bool read_reply(json_t *body, size_t turn_number, Turn *turn, Error *error) {
    json_t *items = member(body, "output");
    const char *status = string_or_empty(body, "status");
    if (!json_is_array(items) || is_listed_word("failed cancelled queued in_progress", status))
        return FAIL(error,
                    "the server's reply is not a finished response: it has no \"output\", or its "
                    "status is \"%.40s\"",
                    status);
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item = json_array_get(items, i);
        if (has_type(item, "function_call"))
            read_call(item, turn_number, turn);
        else if (has_type(item, "message"))
            read_message(item, turn);
    }
    /* Reasoning is refused if nothing follows it, as in a reply that was cut off. */
    for (size_t count; (count = json_array_size(items)) &&
                       has_type(json_array_get(items, count - 1), "reasoning");)
        json_array_remove(items, count - 1);
    turn->native = turn->call_count > 0;
    if (turn->native || turn->text.length)
        turn->message = json_pack("{sO}", "output", items);
    if (strings_equal(status, "incomplete")) {
        const char *reason = string_in(member(body, "incomplete_details"), "reason");
        turn->ending = strings_equal(reason, "content_filter") ? ENDING_REFUSED : ENDING_CUT_OFF;
    }
    turn->input_tokens = usage_count(member(body, "usage"), "input_tokens");
    turn->output_tokens = usage_count(member(body, "usage"), "output_tokens");
    return true;
}

/* The deltas only show progress. Each item comes whole when it is done, and most servers repeat
 * them all in the last event. */
static void take_event(Stream *stream, json_t *event) {
    const char *type = string_or_empty(event, "type");
    if (!member(stream->body, "output"))
        json_object_set_new(stream->body, "output", json_array());
    json_t *items = member(stream->body, "output"), *response = member(event, "response");
    if (ends_with(type, ".delta")) {
        stream->generated_bytes += strlen(string_or_empty(event, "delta"));
    } else if (strings_equal(type, "response.output_item.done")) {
        json_array_append(items, member(event, "item"));
    } else if (strings_equal(type, "error")) {
        json_t *failure = json_pack("{sO ss}", "error", event, "status", "failed");
        stream_close_with(stream, failure);
        json_decref(failure);
    } else if (is_listed_word("response.completed response.incomplete response.failed", type)) {
        if (json_array_size(items) >= json_array_size(member(response, "output")))
            json_object_set(response, "output", items);
        stream_close_with(stream, response);
    }
}

const Protocol RESPONSES_PROTOCOL = {.name = "responses",
                                     .title = "responses",
                                     .path = "responses",
                                     .key_header = BEARER_HEADER,
                                     .cap_name = "max_output_tokens",
                                     .essential_keys = "model input instructions tools store",
                                     .stream_keys = "{\"stream\": true}",
                                     .request = build_request,
                                     .read = read_reply,
                                     .take_event = take_event};
