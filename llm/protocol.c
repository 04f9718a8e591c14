/* Builds the parts of a request that are the same in every protocol: the prompts, and turns that
 * are sent as plain text. */
#include "llm/protocol.h"

#include "runtime/base/memory.h"

const Protocol *const PROTOCOLS[] = {&OPENAI_PROTOCOL, &RESPONSES_PROTOCOL, &ANTHROPIC_PROTOCOL,
                                     NULL};

static json_t *take_as_string(Text *text) {
    json_t *string = make_string(text_string(text));
    text_free(text);
    return string;
}

json_t *system_prompt(const Chat *chat, const Dialect *dialect) {
    Text text = {0};
    text_add(&text, "%s", chat->system);
    if (dialect->text_tools)
        chat_describe_tools(chat, &text);
    return take_as_string(&text);
}

json_t *task_prompt(const Chat *chat, size_t first_turn) {
    Text text = {0};
    chat_describe_task(chat, first_turn, &text);
    return json_pack("{ss so}", "role", "user", "content", take_as_string(&text));
}

bool turn_is_resendable(const Turn *turn, const Protocol *protocol, const Dialect *dialect) {
    return turn->message && strings_equal(turn->protocol, protocol->name) &&
           !(turn->native && dialect->text_tools);
}

void add_user_text(json_t *messages, const char *text) {
    json_t *last = json_array_get(messages, json_array_size(messages) - 1);
    json_t *content = json_object_get(last, "content");
    if (!is_listed_word("user tool", string_or_empty(last, "role"))) {
        json_array_append_new(messages,
                              json_pack("{ss so}", "role", "user", "content", make_string(text)));
    } else if (json_is_array(content)) {
        json_array_append_new(content,
                              json_pack("{ss so}", "type", "text", "text", make_string(text)));
    } else {
        char *joined = format_string("%s\n\n%s", json_string_value(content), text);
        put_string(last, "content", joined);
        free(joined);
    }
}

void add_turn_as_text(json_t *messages, const Turn *turn, json_t *message) {
    Text reply = {0}, results = {0};
    turn_describe_reply(turn, &reply);
    turn_describe_results(turn, &results);
    if (message)
        json_array_append(messages, message);
    else if (reply.length)
        json_array_append_new(messages, json_pack("{ss so}", "role", "assistant", "content",
                                                  make_string(reply.data)));
    add_user_text(messages, text_string(&results));
    text_free(&reply);
    text_free(&results);
}

void ensure_call_id(Turn *turn, ToolCall *call, size_t turn_number) {
    bool usable = *call->id;
    for (const ToolCall *earlier = turn->calls; earlier < call; earlier++)
        usable = usable && !strings_equal(earlier->id, call->id);
    if (usable)
        return;
    free(call->id);
    call->id = format_string("call_%zu_%td", turn_number, call - turn->calls + 1);
}

void repair_arguments(json_t *holder, const ToolCall *call) {
    if (!call->problem && string_in(holder, "arguments") && json_object_size(call->arguments))
        return;
    Text json = {0};
    text_add_json(&json, call->arguments);
    put_string(holder, "arguments", json.data);
    text_free(&json);
}

/* The upper limit lets a protocol add several counts and still fit in the transcript's 32 bits. */
int64_t usage_count(json_t *usage, const char *key) {
    Error ignored = {0};
    return field_integer_or((Fields){usage, &ignored}, key, 0, INT32_MAX / 4, 0);
}
