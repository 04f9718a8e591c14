/* Applies the events that record the conversation with a language model, so that a resumed run can
 * go on with it. A "model" event gives the prompts. Each turn is then a "reply" from the model, a
 * "result" for each of its tool calls, and a "follow_up" from sonde that ends the turn. */
#include "agent/ledger/events.h"
#include "runtime/base/memory.h"

void apply_model(Ledger *ledger, Fields fields) {
    static const char *const required_keys[] = {"provider", "model", "system", "task",
                                                "text_calling"};
    for (size_t i = 0; i < COUNT_OF(required_keys); i++)
        field_string(fields, required_keys[i]);
    event_keep(&ledger->model.briefing, fields.object);
}

/* Returns the latest turn if it has had no follow-up yet, or else NULL. */
static Turn *unfinished_turn(const Ledger *ledger) {
    if (!ledger->model.turn_count)
        return NULL;
    Turn *last = &ledger->model.turns[ledger->model.turn_count - 1];
    return last->follow_up ? NULL : last;
}

static Turn *require_unfinished_turn(const Ledger *ledger, Error *error) {
    Turn *turn = unfinished_turn(ledger);
    if (!turn)
        error_set(error, "there is no unanswered \"reply\" event before it");
    return turn;
}

void apply_reply(Ledger *ledger, Fields fields) {
    if (!ledger->model.briefing)
        error_set(fields.error, "there is no \"model\" event before it");
    else if (unfinished_turn(ledger))
        error_set(fields.error, "the reply before it has no \"follow_up\" event");
    else
        turn_from_json(fields.object, PUSH(ledger->model.turns, ledger->model.turn_count),
                       fields.error);
}

void apply_result(Ledger *ledger, Fields fields) {
    Turn *turn = require_unfinished_turn(ledger, fields.error);
    if (!turn)
        return;
    int64_t number = field_integer(fields, "call", 1, (int64_t)turn->call_count);
    if (error_is_set(fields.error))
        return;
    ToolCall *call = &turn->calls[number - 1];
    free(call->result);
    call->result = copy_string(field_string(fields, "text"));
    call->failed = field_flag(fields, "failed");
}

/* The follow-up carries the waiting hints to the model, so they are cleared. */
void apply_follow_up(Ledger *ledger, Fields fields) {
    Turn *turn = require_unfinished_turn(ledger, fields.error);
    if (turn)
        turn->follow_up = copy_string(field_string(fields, "text"));
    text_free(&ledger->model.hints);
}

void apply_hint(Ledger *ledger, Fields fields) {
    text_add(&ledger->model.hints, "%s\n", field_string(fields, "text"));
}
