/* Implements Anthropic's Messages protocol. A reply is a list of content blocks, in which each
 * "tool_use" block is a call. The results go back as "tool_result" blocks in one user message. */
#include <string.h>

#include "llm/protocol.h"
#include "runtime/base/memory.h"

static json_t *offer_tools(const Chat *chat) {
    json_t *tools = json_array();
    for (size_t i = 0; i < json_array_size(chat->tools); i++) {
        json_t *tool = json_array_get(chat->tools, i);
        json_array_append_new(tools,
                              json_pack("{sO sO sO}", "name", json_object_get(tool, "name"),
                                        "description", json_object_get(tool, "description"),
                                        "input_schema", json_object_get(tool, "parameters")));
    }
    return tools;
}

/* A thinking block is valid only after the very prompt and messages that preceded it. */
static json_t *message_to_resend(const Turn *turn, bool keeps_thinking) {
    json_t *blocks = member(turn->message, "content"), *kept = json_array();
    for (size_t i = 0; i < json_array_size(blocks); i++)
        if (keeps_thinking ||
            !ends_with(string_or_empty(json_array_get(blocks, i), "type"), "thinking"))
            json_array_append(kept, json_array_get(blocks, i));
    return json_pack("{ss so}", "role", "assistant", "content", kept);
}

static void add_turn(json_t *messages, const Turn *turn, const Dialect *dialect,
                     bool keeps_thinking) {
    bool is_resendable = turn_is_resendable(turn, &ANTHROPIC_PROTOCOL, dialect);
    json_t *message = is_resendable ? message_to_resend(turn, keeps_thinking) : NULL;
    if (!message || !turn->native) {
        add_turn_as_text(messages, turn, message);
        json_decref(message);
        return;
    }
    json_t *results = json_array();
    for (const ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++)
        json_array_append_new(results, json_pack("{ss so so sb}", "type", "tool_result",
                                                 "tool_use_id", make_string(call->id), "content",
                                                 make_string(call->result ? call->result : "-"),
                                                 "is_error", call->failed));
    json_array_append_new(messages, message);
    json_array_append_new(messages, json_pack("{ss so}", "role", "user", "content", results));
    if (turn->follow_up && *turn->follow_up)
        add_user_text(messages, turn->follow_up);
}

static json_t *build_request(const Chat *chat, size_t first_turn, const Dialect *dialect) {
    json_t *messages = json_pack("[o]", task_prompt(chat, first_turn));
    for (size_t i = first_turn; i < chat->turn_count; i++)
        add_turn(messages, &chat->turns[i], dialect, i >= dialect->first_reasoning_turn);
    /* "cache_control" asks the server to cache the prompt, most of which the next turn repeats. */
    return json_pack("{so sI so so so* s{ss}}", "model", make_string(dialect->model), "max_tokens",
                     (json_int_t)dialect->cap, "system", system_prompt(chat, dialect), "messages",
                     messages, "tools", dialect->text_tools ? NULL : offer_tools(chat),
                     "cache_control", "type", "ephemeral");
}

/* Adds the block's text or call to the turn. Returns false for a block that must not be sent back,
 * because the server would reject it: one with blank text or with no type. */
static bool read_block(json_t *block, size_t turn_number, Turn *turn) {
    const char *type = string_in(block, "type");
    if (strings_equal(type, "text")) {
        const char *text = string_in(block, "text");
        if (!text || !text[strspn(text, " \t\r\n")])
            return false;
        text_join(&turn->text, "\n", "%s", text);
    } else if (strings_equal(type, "tool_use")) {
        ToolCall *call = turn_add_call(turn, string_in(block, "id"), string_in(block, "name"));
        call_set_arguments(call, json_object_get(block, "input"));
        ensure_call_id(turn, call, turn_number);
        put_string(block, "id", call->id);
        json_object_set_new(block, "input", json_deep_copy(call->arguments));
    }
    return type != NULL;
}

static bool read_reply(json_t *body, size_t turn_number, Turn *turn, Error *error) {
    json_t *blocks = json_object_get(body, "content"), *usage = json_object_get(body, "usage");
    if (!json_is_array(blocks))
        return FAIL(error,
                    "the server's reply is not an Anthropic message: it has no \"content\" array");
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(blocks); i++)
        if (read_block(json_array_get(blocks, i), turn_number, turn))
            json_array_append(kept, json_array_get(blocks, i));
    turn->native = turn->call_count > 0;
    if (turn->native || turn->text.length)
        turn->message = json_pack("{ss sO}", "role", "assistant", "content", kept);
    json_decref(kept);
    const char *stop = string_in(body, "stop_reason");
    if (strings_equal(stop, "max_tokens") || strings_equal(stop, "model_context_window_exceeded"))
        turn->ending = ENDING_CUT_OFF;
    if (strings_equal(stop, "refusal"))
        turn->ending = ENDING_REFUSED;
    turn->input_tokens = usage_count(usage, "input_tokens") +
                         usage_count(usage, "cache_creation_input_tokens") +
                         usage_count(usage, "cache_read_input_tokens");
    turn->output_tokens = usage_count(usage, "output_tokens");
    return true;
}

/* A call's input arrives as pieces of JSON, which `read_block` parses. */
static void take_block_delta(Stream *stream, json_t *block, json_t *delta) {
    static const char *const joined[] = {"text", "thinking", "signature"};
    for (size_t i = 0; i < COUNT_OF(joined); i++)
        stream_append(stream, block, joined[i], member(delta, joined[i]));
    if (*string_or_empty(delta, "partial_json"))
        stream_append(stream, block, "input", member(delta, "partial_json"));
}

static void take_event(Stream *stream, json_t *event) {
    const char *type = string_or_empty(event, "type");
    json_t *body = stream->body;
    char *index = format_string("%g", number_in(event, "index"));
    if (strings_equal(type, "message_start")) {
        json_object_set_new(body, "content", json_array());
        json_object_set_new(body, "usage", json_object());
        merge_object(member(body, "usage"), member(member(event, "message"), "usage"), 0);
    } else if (strings_equal(type, "content_block_start")) {
        json_object_update(stream_part(stream, member(body, "content"), index),
                           member(event, "content_block"));
    } else if (strings_equal(type, "content_block_delta")) {
        take_block_delta(stream, member(stream->parts, index), member(event, "delta"));
    } else if (strings_equal(type, "message_delta")) {
        const char *key;
        json_t *count;
        json_object_set(body, "stop_reason", member(member(event, "delta"), "stop_reason"));
        json_object_foreach(member(event, "usage"), key, count) {
            if (!json_is_null(count))
                json_object_set(member(body, "usage"), key, count);
        }
    }
    stream->is_closed = strings_equal(type, "message_stop");
    free(index);
}

const Protocol ANTHROPIC_PROTOCOL = {.name = "anthropic",
                                     .title = "messages",
                                     .path = "v1/messages",
                                     .key_header = "x-api-key: ",
                                     .version_header = "anthropic-version: 2023-06-01",
                                     .cap_name = "max_tokens",
                                     .essential_keys = "model messages system tools",
                                     .stream_keys = "{\"stream\": true}",
                                     .request = build_request,
                                     .read = read_reply,
                                     .take_event = take_event};
