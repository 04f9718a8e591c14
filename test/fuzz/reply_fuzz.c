/* Fuzzes the readers of a language model's reply. Each input is read as a response body of each
 * protocol, as a server's refusal, and as text that a user pasted. No request is sent. */
#include "agent/common/embedded.h"
#include "llm/paste.h"
#include "llm/recover.h"
#include "llm/refusal.h"
#include "runtime/base/memory.h"
#include "test/fuzz/fuzz.h"

static const Protocol *const PROTOCOLS[] = {&OPENAI_PROTOCOL, &ANTHROPIC_PROTOCOL};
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
    for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++)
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
    free(refusal_adapt(refusal, request, &dialect, overrides));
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Text text = text_of(data, size);
    for (size_t i = 0; i < COUNT_OF(PROTOCOLS); i++)
        read_as_body(PROTOCOLS[i], text_string(&text));
    Turn turn = paste_read_reply(&chat, &text, 0);
    use_turn(&turn);
    turn_free(&turn);
    text_free(&text);
    return 0;
}
