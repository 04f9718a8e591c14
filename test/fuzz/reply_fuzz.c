/* Fuzzes the readers of a language model's reply. Each input is read as a response body and as a
 * stream of each protocol, as a server's refusal, and as text that a user pasted. No request is
 * sent. */
#include "agent/common/embedded.h"
#include "llm/paste.h"
#include "llm/recover.h"
#include "llm/refusal.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

static Chat chat = {.system = "system", .task = "task", .text_calling = "calling"};

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    chat.tools = json_loads(embedded_text("prompts/tools.json"), 0, NULL);
    require(chat.tools, "the tools");
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed) {
    return mutate_json(data, size, max_size, seed);
}

static Dialect plain_dialect(void) {
    return (Dialect){.model = "model", .cap_name = "max_tokens", .cap = 4096};
}

/* A turn that was read must be storable in a transcript, and fit to send back in the next request.
 */
static void use_turn(const Turn *turn) {
    json_t *json = turn_to_json(turn);
    Turn again = {0};
    Error error = {0};
    require(turn_from_json(json, &again, &error), "a turn that can be read back");
    Chat longer = chat;
    longer.turns = &again;
    longer.turn_count = 1;
    Dialect dialect = plain_dialect();
    longer.tools = NULL; /* writing them would take most of the time */
    for (size_t i = 0; PROTOCOLS[i]; i++)
        dump_and_drop(PROTOCOLS[i]->request(&longer, 0, &dialect));
    turn_free(&again);
    dump_and_drop(json);
}

static void read_as_refusal(const Protocol *protocol, json_t *body, const char *text) {
    Refusal refusal = refusal_read(is_error_body(body) ? 200 : 400, body, text);
    Dialect dialect = plain_dialect();
    json_t *request = protocol->request(&chat, 0, &dialect), *overrides = json_object();
    refusal_is_passing(refusal);
    refusal_is_overflow(refusal);
    refusal_context_limit(refusal);
    free(refusal_adapt(refusal, protocol, request, &dialect, overrides));
    json_decref(request);
    json_decref(overrides);
}

/* The text is parsed anew for each protocol, because a reader repairs the body in place. */
static void read_as_body(const Protocol *protocol, const char *text) {
    json_t *body = json_loads(text, 0, NULL);
    Turn turn = {.protocol = copy_string(protocol->name)};
    Error error = {0};
    if (checked(protocol->read(body, 1, &turn, &error), &error)) {
        recover_calls(&turn, chat.tools);
        use_turn(&turn);
    } else {
        read_as_refusal(protocol, body, text);
    }
    turn_free(&turn);
    json_decref(body);
}

static char *read_in_pieces(const Protocol *protocol, const Text *text, size_t piece_bytes) {
    Stream stream = stream_open(protocol->take_event);
    for (size_t at = 0; at < text->length; at += piece_bytes)
        stream_feed(&stream, text->data + at,
                    text->length - at < piece_bytes ? text->length - at : piece_bytes);
    json_t *body = stream_finish(&stream);
    char *dumped = json_is_object(body) ? dump_line(body) : copy_string("");
    json_decref(body);
    stream_free(&stream);
    return dumped;
}

static void read_as_stream(const Protocol *protocol, const Text *text) {
    char *whole = read_in_pieces(protocol, text, text->length),
         *split = read_in_pieces(protocol, text, 1 + text->length % 7);
    require(strings_equal(whole, split), "a stream that reads the same in any pieces");
    read_as_body(protocol, whole);
    free(whole);
    free(split);
}

/* The mutator knows JSON, so a list stands for a stream of those events. */
static Text as_events(const Text *text) {
    Text events = {0};
    json_t *list = json_loads(text_string(text), 0, NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        text_add(&events, "data: %s", string_at(list, i) ? string_at(list, i) : "");
        if (!string_at(list, i))
            text_add_json(&events, json_array_get(list, i));
        text_add(&events, "\n\n");
    }
    if (!json_is_array(list))
        text_add_bytes(&events, text_string(text), text->length);
    json_decref(list);
    return events;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = text_of(data, size);
    Text events = as_events(&text);
    for (size_t i = 0; PROTOCOLS[i]; i++) {
        read_as_body(PROTOCOLS[i], text_string(&text));
        read_as_stream(PROTOCOLS[i], &events);
    }
    text_free(&events);
    Turn turn = paste_read_reply(&chat, &text, 0);
    use_turn(&turn);
    turn_free(&turn);
    text_free(&text);
    return 0;
}
