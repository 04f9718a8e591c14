/* Implements the Chat Completions protocol, which OpenAI, DeepSeek, Gemini, Ollama, vLLM and
 * llama.cpp all offer. Calls arrive in a message's "tool_calls", and each result goes back as a
 * message with the role "tool". */
#include <string.h>

#include "llm/protocol.h"
#include "runtime/base/memory.h"

static json_t *offer_tools(const Chat *chat) {
    json_t *tools = json_array();
    for (size_t i = 0; i < json_array_size(chat->tools); i++) {
        json_t *tool = json_array_get(chat->tools, i);
        json_array_append_new(tools, json_pack("{ss s{sO sO sO}}", "type", "function", "function",
                                               "name", json_object_get(tool, "name"), "description",
                                               json_object_get(tool, "description"), "parameters",
                                               json_object_get(tool, "parameters")));
    }
    return tools;
}

static json_t *message_to_resend(const Turn *turn, const Dialect *dialect) {
    if (!dialect->bare_history)
        return json_incref(turn->message);
    return json_pack("{ss sO? sO*}", "role", "assistant", "content",
                     json_object_get(turn->message, "content"), "tool_calls",
                     json_object_get(turn->message, "tool_calls"));
}

static void add_turn(json_t *messages, const Turn *turn, const Dialect *dialect) {
    json_t *message = NULL;
    if (turn_is_resendable(turn, &OPENAI_PROTOCOL, dialect))
        message = message_to_resend(turn, dialect);
    if (message && turn->native) {
        json_array_append(messages, message);
        for (const ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++)
            json_array_append_new(messages,
                                  json_pack("{ss so so}", "role", "tool", "tool_call_id",
                                            make_string(call->id), "content",
                                            make_string(call->result ? call->result : "")));
        /* The follow-up is appended to the last result, because some servers reject a user message
         * that comes directly after a tool message. */
        add_user_text(messages, turn->follow_up ? turn->follow_up : "");
    } else {
        add_turn_as_text(messages, turn, message);
    }
    json_decref(message);
}

static json_t *build_request(const Chat *chat, size_t first_turn, const Dialect *dialect) {
    json_t *messages = json_pack("[{ss so} o]", "role", "system", "content",
                                 system_prompt(chat, dialect), task_prompt(chat, first_turn));
    for (size_t i = first_turn; i < chat->turn_count; i++)
        add_turn(messages, &chat->turns[i], dialect);
    return json_pack("{so so sI so*}", "model", make_string(dialect->model), "messages", messages,
                     dialect->cap_name, (json_int_t)dialect->cap, "tools",
                     dialect->text_tools ? NULL : offer_tools(chat));
}

/* Adds the call to the turn, and repairs `entry` so that it can be sent back. Some servers send
 * calls with no id or with malformed arguments, and a request that repeats such a call may be
 * rejected. */
static void read_call(json_t *entry, size_t turn_number, Turn *turn) {
    json_t *function = json_object_get(entry, "function"),
           *arguments = json_object_get(function, "arguments");
    ToolCall *call = turn_add_call(turn, string_in(entry, "id"), string_in(function, "name"));
    call_set_arguments(call, arguments);
    ensure_call_id(turn, call, turn_number);
    put_string(entry, "id", call->id);
    put_string(entry, "type", "function");
    repair_arguments(function, call);
}

static void read_calls(json_t *message, size_t turn_number, Turn *turn) {
    json_t *calls = json_object_get(message, "tool_calls");
    for (size_t i = 0; i < json_array_size(calls);) {
        if (json_is_object(json_object_get(json_array_get(calls, i), "function")))
            read_call(json_array_get(calls, i++), turn_number, turn);
        else
            json_array_remove(calls, i);
    }
    turn->native = turn->call_count > 0;
    if (!turn->native)
        json_object_del(message, "tool_calls");
}

/* A message's content is either a string or a list of parts that each have a "text". */
static void read_content(json_t *content, Text *text) {
    if (json_is_string(content))
        text_add(text, "%s", json_string_value(content));
    for (size_t i = 0; i < json_array_size(content); i++)
        text_add(text, "%s", string_or_empty(json_array_get(content, i), "text"));
}

static bool read_reply(json_t *body, size_t turn_number, Turn *turn, Error *error) {
    json_t *choice = json_array_get(json_object_get(body, "choices"), 0),
           *message = json_object_get(choice, "message");
    if (!json_is_object(message))
        return FAIL(
            error, "the server's reply is not a chat completion: it has no message in \"choices\"");
    read_content(json_object_get(message, "content"), &turn->text);
    read_calls(message, turn_number, turn);
    put_string(message, "role", "assistant");
    if (turn->native || turn->text.length)
        turn->message = json_incref(message);
    const char *finish = string_in(choice, "finish_reason");
    const char *refusal = string_in(message, "refusal");
    if (strings_equal(finish, "length"))
        turn->ending = ENDING_CUT_OFF;
    if (strings_equal(finish, "content_filter") || (refusal && *refusal))
        turn->ending = ENDING_REFUSED;
    turn->input_tokens = usage_count(json_object_get(body, "usage"), "prompt_tokens");
    turn->output_tokens = usage_count(json_object_get(body, "usage"), "completion_tokens");
    return true;
}

static json_t *child_of(json_t *object, const char *key, json_t *(*create)(void)) {
    json_t *empty = create(), *present = json_object_get(object, key);
    if (!present || json_typeof(present) != json_typeof(empty))
        json_object_set(object, key, empty);
    json_decref(empty);
    return json_object_get(object, key);
}

/* Some servers give every call the index 0, or none. A new id then tells that a call begins. */
static json_t *call_for(Stream *stream, json_t *calls, const json_t *delta) {
    char *key = format_string("%g", number_in(delta, "index"));
    const char *id = string_or_empty(delta, "id"),
               *known = string_or_empty(member(stream->parts, key), "id");
    if (*id && *known && !strings_equal(id, known))
        json_object_del(stream->parts, key);
    json_t *call = stream_part(stream, calls, key);
    free(key);
    return call;
}

static void take_call_delta(Stream *stream, json_t *calls, json_t *delta) {
    json_t *call = call_for(stream, calls, delta),
           *function = child_of(call, "function", json_object), *value;
    const char *key;
    json_object_foreach(delta, key, value) {
        bool is_blank = json_is_null(value) || strings_equal(json_string_value(value), "");
        if (!is_blank && !is_listed_word("index function", key))
            json_object_set(call, key, value);
    }
    const json_t *given = member(delta, "function");
    if (*string_or_empty(given, "name"))
        json_object_set(function, "name", member(given, "name"));
    if (json_is_object(member(given, "arguments")))
        json_object_set(function, "arguments", member(given, "arguments"));
    stream_append(stream, function, "arguments", member(given, "arguments"));
}

/* Every string is joined, and every list extended, so each server's own field for reasoning is. */
static void take_delta(Stream *stream, json_t *message, json_t *delta) {
    const char *key;
    json_t *value;
    json_object_foreach(delta, key, value) {
        if (strings_equal(key, "tool_calls")) {
            for (size_t i = 0; i < json_array_size(value); i++)
                take_call_delta(stream, child_of(message, key, json_array),
                                json_array_get(value, i));
        } else if (json_is_string(value) && !strings_equal(key, "role")) {
            stream_append(stream, message, key, value);
        } else if (json_is_array(value) && strings_equal(key, "content")) {
            for (size_t i = 0; i < json_array_size(value); i++)
                stream_append(stream, message, key, member(json_array_get(value, i), "text"));
        } else if (json_is_array(value)) {
            json_array_extend(child_of(message, key, json_array), value);
        } else if (!json_is_null(value) || !json_object_get(message, key)) {
            json_object_set(message, key, value);
        }
    }
}

static void take_event(Stream *stream, json_t *event) {
    json_t *choice = stream_part(stream, child_of(stream->body, "choices", json_array), "choice");
    json_t *given = json_array_get(member(event, "choices"), 0);
    if (given)
        take_delta(stream, child_of(choice, "message", json_object), member(given, "delta"));
    json_object_set(choice, "finish_reason", member(given, "finish_reason"));
    json_object_set(choice, "error", member(given, "error"));
    json_object_set(stream->body, "usage", member(event, "usage"));
    stream->is_closed = member(event, "is_done") || member(given, "error");
}

const Protocol OPENAI_PROTOCOL = {
    .name = "openai",
    .title = "chat",
    .path = "chat/completions",
    .key_header = BEARER_HEADER,
    .cap_name = "max_tokens",
    .other_cap_name = "max_completion_tokens",
    .essential_keys = "model messages tools",
    .stream_keys = "{\"stream_options\": {\"include_usage\": true}, \"stream\": true}",
    .request = build_request,
    .read = read_reply,
    .take_event = take_event};
