/* Builds turns, converts them to and from the JSON of transcripts, and writes a conversation as
 * plain text. sonde has no tokenizer, so the size of a request is estimated from its length in
 * bytes. */
#include "llm/chat.h"

#include <string.h>

#include "runtime/base/memory.h"

static const char *const ENDING_NAMES[] = {
    [ENDING_COMPLETE] = "complete",
    [ENDING_CUT_OFF] = "cut_off",
    [ENDING_REFUSED] = "refused",
    NULL,
};
ASSERT_NAMES_END_AT(ENDING_NAMES, ENDING_REFUSED);

ToolCall *turn_add_call(Turn *turn, const char *id, const char *name) {
    ToolCall *call = PUSH(turn->calls, turn->call_count);
    call->id = copy_string(id ? id : "");
    call->name = copy_string(name ? name : "");
    call->arguments = json_object();
    return call;
}

void call_set_problem(ToolCall *call, const char *problem) {
    free(call->problem);
    call->problem = copy_string(problem);
}

/* Returns a copy of JSON with "\ufffd" for each "\u0000". The caller frees it. */
static char *without_nuls(const char *json) {
    char *copy = copy_string(json);
    for (char *at = copy; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (starts_with(at, "\\u0000"))
            memcpy(at + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    return copy;
}

void call_set_arguments(ToolCall *call, json_t *arguments) {
    const char *text = json_string_value(arguments);
    if (!arguments || json_is_null(arguments) || (text && !text[strspn(text, " \t\r\n")]))
        return;
    Error error = {0};
    json_t *value;
    char *clean = text ? without_nuls(text) : NULL;
    if (clean)
        value = parse_json("the arguments are not JSON", clean, strlen(clean), &error);
    else
        value = json_incref(arguments);
    free(clean);
    if (json_is_object(value))
        json_object_update(call->arguments, value);
    else
        call_set_problem(call, value ? "the arguments must be a JSON object" : error.message);
    json_decref(value);
}

json_t *turn_to_json(const Turn *turn) {
    json_t *calls = json_array();
    for (const ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++)
        json_array_append_new(calls,
                              json_pack("{so so sO so}", "id", make_string(call->id), "name",
                                        make_string(call->name), "arguments", call->arguments,
                                        "problem", make_string(call->problem)));
    return json_pack("{ss sO? so so sb ss sI sI sb}", "protocol", turn->protocol, "message",
                     turn->message, "text", make_string(text_string(&turn->text)), "calls", calls,
                     "native", turn->native, "ending", ENDING_NAMES[turn->ending], "input_tokens",
                     (json_int_t)turn->input_tokens, "output_tokens",
                     (json_int_t)turn->output_tokens, "tokens_estimated", turn->tokens_estimated);
}

bool turn_from_json(json_t *json, Turn *turn, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    turn->protocol = copy_string(field_string(fields, "protocol"));
    turn->message = json_incref(field_object(fields, "message"));
    text_add(&turn->text, "%s", field_string(fields, "text"));
    turn->native = field_flag(fields, "native");
    turn->ending = (Ending)field_choice(fields, "ending", ENDING_NAMES, -1);
    turn->input_tokens = field_integer(fields, "input_tokens", 0, INT32_MAX);
    turn->output_tokens = field_integer(fields, "output_tokens", 0, INT32_MAX);
    turn->tokens_estimated = field_flag(fields, "tokens_estimated");
    json_t *calls = field_array(fields, "calls", SIZE_MAX);
    for (size_t i = 0; i < json_array_size(calls); i++) {
        Fields entry = fields_of(json_array_get(calls, i), NULL, error);
        ToolCall *call =
            turn_add_call(turn, field_string(entry, "id"), field_string(entry, "name"));
        call_set_arguments(call, field_object(entry, "arguments"));
        if (field(entry, "problem"))
            call_set_problem(call, field_string(entry, "problem"));
    }
    return !error_is_set(error);
}

void turn_free(Turn *turn) {
    for (ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++) {
        free(call->id);
        free(call->name);
        free(call->problem);
        free(call->result);
        json_decref(call->arguments);
    }
    free(turn->calls);
    free(turn->protocol);
    free(turn->follow_up);
    json_decref(turn->message);
    text_free(&turn->text);
    *turn = (Turn){0};
}

void chat_describe_tools(const Chat *chat, Text *text) {
    text_add(text, "\n%s", chat->text_calling);
    for (size_t i = 0; i < json_array_size(chat->tools); i++) {
        json_t *tool = json_array_get(chat->tools, i);
        text_add(text, "\n### %s\n\n%s\n\nArguments: ", string_in(tool, "name"),
                 string_in(tool, "description"));
        text_add_json(text, json_object_get(tool, "parameters"));
        text_add(text, "\n");
    }
}

void chat_describe_task(const Chat *chat, size_t first, Text *text) {
    text_add(text, "%s", chat->task);
    if (first)
        text_add(text, "\n(Your first %zu turns are left out to save room.)\n", first);
    /* If every turn is left out, the last follow-up is kept, because it says where the work stands.
     */
    if (first && first == chat->turn_count && chat->turns[first - 1].follow_up)
        text_add(text, "\n%s", chat->turns[first - 1].follow_up);
}

void turn_describe_reply(const Turn *turn, Text *text) {
    text_add(text, "%s", text_string(&turn->text));
    for (size_t i = 0; turn->native && i < turn->call_count; i++) {
        json_t *call = json_pack("{so sO}", "name", make_string(turn->calls[i].name), "arguments",
                                 turn->calls[i].arguments);
        text_add(text, "\n");
        text_add_json(text, call);
        json_decref(call);
    }
}

void turn_describe_results(const Turn *turn, Text *text) {
    for (size_t i = 0; i < turn->call_count; i++)
        text_add(text, "Result of call %zu (%s):\n%s\n\n", i + 1, turn->calls[i].name,
                 turn->calls[i].result ? turn->calls[i].result : "");
    text_add(text, "%s", turn->follow_up ? turn->follow_up : "");
}

/* English prose has about four bytes to a token. Code and JSON have fewer, so three is assumed. */
int64_t estimate_tokens(size_t bytes) { return (int64_t)(bytes + 2) / 3; }

static size_t turn_bytes(const Turn *turn) {
    Text text = {0};
    if (turn->message)
        text_add_json(&text, turn->message);
    else
        turn_describe_reply(turn, &text);
    turn_describe_results(turn, &text);
    size_t bytes = text.length;
    text_free(&text);
    return bytes;
}

/* Only whole turns are left out, so a tool call is never sent without its result. */
ChatWindow chat_window(const Chat *chat, int64_t tokens) {
    Text tools = {0};
    text_add_json(&tools, chat->tools);
    int64_t room =
        tokens - estimate_tokens(strlen(chat->system) + strlen(chat->task) + tools.length);
    text_free(&tools);
    ChatWindow window = {0};
    size_t bytes = 0;
    for (size_t newest = 0; newest < chat->turn_count; newest++) {
        bytes += turn_bytes(&chat->turns[newest]);
        if (estimate_tokens(bytes) <= room)
            continue;
        while (window.first < newest && estimate_tokens(bytes) > room / 2) {
            bytes -= turn_bytes(&chat->turns[window.first++]);
            window.cut_before = newest + 1;
        }
    }
    return window;
}

json_t *parse_with_nuls(const char *text) {
    char *clean = without_nuls(text);
    json_t *json = json_loads(clean, 0, NULL);
    free(clean);
    return json;
}
