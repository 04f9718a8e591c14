#include "agent/model/conversation.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/model/prompt.h"
#include "agent/model/tools.h"
#include "agent/planner/planner.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"

enum {
    MAX_EMPTY_TURNS = 3, /* in a row, with no call that could be carried out */
    MAX_IDLE_TURNS = 5,  /* in a row, that measure and conclude nothing */
    MAX_IDENTICAL_RUNS = 2,
};

/* Kept back from the model, so that the planner has time to finish. */
static const double FALLBACK_RESERVE_S = 60, FALLBACK_RESERVE_SHARE = 0.3;

typedef struct {
    Dialogue dialogue;
    Loop *loop;
    ConversationOptions options;
    size_t unread_replies; /* of those that a person has saved */
    int empty_turns, idle_turns;
    const char *ending_id; /* why the model was stopped before it had finished, or NULL */
    Error ending;          /* the same in words that follow "The model" */
} Conversation;

/* Always false. The first ending is kept. */
static bool end_early(Conversation *conversation, const char *id, const char *format, ...)
    PRINTF_LIKE(3);
static bool end_early(Conversation *conversation, const char *id, const char *format, ...) {
    if (!conversation->ending_id)
        conversation->ending_id = id;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&conversation->ending, format, arguments);
    va_end(arguments);
    return false;
}

static const char *briefed(const Ledger *ledger, const char *key) {
    return string_in(ledger->model.briefing, key);
}

static Chat chat_of(const Ledger *ledger) {
    return (Chat){briefed(ledger, "system"),
                  briefed(ledger, "task"),
                  briefed(ledger, "text_calling"),
                  json_object_get(ledger->model.briefing, "tools"),
                  ledger->model.turns,
                  ledger->model.turn_count};
}

/* A resumed conversation keeps the briefing that it began with. */
static void brief(Conversation *conversation) {
    Loop *loop = conversation->loop;
    const Endpoint *endpoint = conversation->options.access.endpoint;
    json_t *earlier = loop->ledger.model.briefing;
    json_t *event = earlier ? json_copy(earlier) : json_pack("{ss}", "event", "model");
    put_string(event, "provider", endpoint->provider);
    put_string(event, "model", endpoint->model);
    if (!earlier)
        briefing_put(event, loop);
    if (json_equal(event, earlier))
        json_decref(event);
    else
        loop_record(loop, event);
}

bool model_awaits_reply(const Ledger *ledger) {
    return ledger->model.briefing && (!ledger->model.turn_count ||
                                      ledger->model.turns[ledger->model.turn_count - 1].follow_up);
}

static size_t count_open(const Ledger *ledger) {
    size_t open = 0;
    for (size_t i = 0; i < ledger->target_count; i++)
        open += !ledger->targets[i].given_up && !target_is_planners(&ledger->targets[i]) &&
                !ledger_conclusion(ledger, ledger->targets[i].quantity);
    return open;
}

static bool within_budget(Conversation *conversation) {
    const Ledger *ledger = &conversation->loop->ledger;
    TokenUse used = ledger_tokens(ledger);
    if (ledger->model.turn_count >= conversation->options.max_turns)
        return end_early(conversation, "model_out_of_turns", "used up its %zu turns (--max-steps)",
                         conversation->options.max_turns);
    if (used.input + used.output >= conversation->options.max_tokens)
        return end_early(conversation, "model_out_of_tokens",
                         "used up its %lld tokens (--max-tokens)",
                         (long long)conversation->options.max_tokens);
    return true;
}

static size_t times_run_before(const Ledger *ledger, const ToolCall *call) {
    size_t times = 0;
    for (const Turn *turn = ledger->model.turns;
         turn < ledger->model.turns + ledger->model.turn_count; turn++)
        for (const ToolCall *other = turn->calls; other < turn->calls + turn->call_count; other++)
            times += other->result && !other->failed && strings_equal(other->name, call->name) &&
                     json_equal(other->arguments, call->arguments);
    return times;
}

static bool may_run(const Ledger *ledger, const Turn *turn, size_t index, Error *error) {
    const ToolCall *call = &turn->calls[index];
    if (turn->ending == ENDING_CUT_OFF && (index + 1 == turn->call_count || call->problem))
        return FAIL(error, "your reply hit the length limit, so this call may be incomplete; say "
                           "less, and send it again");
    if (turn->ending == ENDING_REFUSED || index >= MAX_CALLS_PER_TURN)
        return FAIL(error, "this call was not run");
    if (call->problem)
        return FAIL(error, "%s", call->problem);
    if (tool_runs_kernels(call->name) && times_run_before(ledger, call) >= MAX_IDENTICAL_RUNS)
        return FAIL(error, "you have made this very call %d times; change something, or conclude",
                    MAX_IDENTICAL_RUNS);
    return true;
}

/* A call that the loop's stopping cut short gets no result, so a resumed run takes it up again. */
static void answer_call(Loop *loop, size_t index) {
    const Ledger *ledger = &loop->ledger;
    const Turn *turn = &ledger->model.turns[ledger->model.turn_count - 1];
    const ToolCall *call = &turn->calls[index];
    Error error = {0};
    Invocation invocation = {.loop = loop,
                             .arguments = {call->arguments, &error},
                             .attempt =
                                 -(int)(ledger->model.turn_count * MAX_CALLS_PER_TURN + index)};
    bool done = may_run(ledger, turn, index, &error) && tool_invoke(call->name, &invocation);
    char *text =
        done ? text_take(&invocation.result)
             : format_string("Refused: %s.%s%s", error.message,
                             invocation.result.length ? "\n" : "", text_string(&invocation.result));
    if (!loop_stopped(loop))
        loop_record(loop, json_pack("{ss sI ss sb ss* so}", "event", "result", "call",
                                    (json_int_t)index + 1, "tool", call->name, "failed", !done,
                                    "reason", invocation.reason, "text", make_string(text)));
    text_free(&invocation.result);
    free(text);
}

static void conclude_derived(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        bool ready = quantity_is_derived(quantity) && !ledger_conclusion(ledger, quantity);
        for (size_t part = 0; ready && part < quantity->needs.count; part++)
            ready = values_have(&ledger->known, quantity->needs.items[part]);
        if (ready)
            loop_conclude(loop, quantity, &(Observations){0}, BY_MODEL, "");
    }
}

static void follow_up(Conversation *conversation, const Turn *turn) {
    const Ledger *ledger = &conversation->loop->ledger;
    Text text = {0};
    if (!turn->call_count)
        text_add(&text, "%s\n",
                 embedded_text(turn->ending == ENDING_CUT_OFF ? "prompts/cut_off.md"
                                                              : "prompts/no_call.md"));
    text_add(&text, "%sThat was turn %zu of at most %zu.\n", text_string(&ledger->model.hints),
             ledger->model.turn_count, conversation->options.max_turns);
    brief_standing(ledger, &text);
    loop_record(conversation->loop,
                json_pack("{ss so}", "event", "follow_up", "text", make_string(text.data)));
    text_free(&text);
}

static size_t work_done(const Ledger *ledger) {
    return ledger->observation_count + ledger->conclusion_count + ledger->quantity_count +
           ledger->ncu_run_count;
}

static bool is_empty(const Turn *turn) {
    for (size_t i = 0; i < turn->call_count; i++)
        if (!turn->calls[i].problem &&
            !(turn->ending == ENDING_CUT_OFF && i + 1 == turn->call_count))
            return false;
    return true;
}

static bool finish_turn(Conversation *conversation) {
    Loop *loop = conversation->loop;
    const Turn *turn = &loop->ledger.model.turns[loop->ledger.model.turn_count - 1];
    size_t before = work_done(&loop->ledger);
    for (size_t i = 0; i < turn->call_count && !loop_stopped(loop); i++)
        if (!turn->calls[i].result)
            answer_call(loop, i);
    if (loop_stopped(loop))
        return false;
    conclude_derived(loop);
    follow_up(conversation, turn);
    conversation->empty_turns = is_empty(turn) ? conversation->empty_turns + 1 : 0;
    conversation->idle_turns =
        work_done(&loop->ledger) == before ? conversation->idle_turns + 1 : 0;
    if (turn->ending == ENDING_REFUSED)
        return end_early(conversation, "model_refused", "refused the task");
    if (conversation->empty_turns >= MAX_EMPTY_TURNS)
        return end_early(conversation, "model_no_usable_call", "made no usable call in %d turns",
                         MAX_EMPTY_TURNS);
    return conversation->idle_turns < MAX_IDLE_TURNS ||
           end_early(conversation, "model_no_progress", "got nowhere in %d turns", MAX_IDLE_TURNS);
}

/* The transcript may end in a reply whose calls are not all answered, so that is seen to first. */
static bool next_request(Dialogue *self, Chat *chat) {
    Conversation *conversation = (Conversation *)self;
    Loop *loop = conversation->loop;
    if (loop_stopped(loop) || (!model_awaits_reply(&loop->ledger) && !finish_turn(conversation)))
        return false;
    if (!count_open(&loop->ledger) || loop_stopped(loop))
        return false;
    /* A reply that a person has already fetched is read even if the budget is spent. */
    if (!conversation->unread_replies && !within_budget(conversation))
        return false;
    *chat = chat_of(&loop->ledger);
    return true;
}

static void record_reply(Dialogue *self, Turn *turn) {
    Conversation *conversation = (Conversation *)self;
    json_int_t number = (json_int_t)conversation->loop->ledger.model.turn_count + 1;
    json_t *event = json_pack("{ss sI}", "event", "reply", "turn", number);
    json_object_update_new(event, turn_to_json(turn));
    loop_record(conversation->loop, event);
    if (conversation->unread_replies)
        conversation->unread_replies--;
}

static void converse(Conversation *conversation) {
    Loop *loop = conversation->loop;
    brief(conversation);
    conversation->dialogue = (Dialogue){next_request, record_reply, loop->deadline, loop->reporter};
    char *request;
    Error error = {0};
    DialogueEnd end =
        dialogue_run(&conversation->dialogue, conversation->options.access, &request, &error);
    if (end == DIALOGUE_FAILED)
        end_early(conversation, "model_unreachable", "could not be asked: %s", error.message);
    if (end == DIALOGUE_NEEDS_REPLY) {
        bool saved = run_dir_write(&loop->dir, REQUEST_FILE, request, &loop->error);
        loop->stop = saved ? STOP_PAUSED : STOP_BROKEN;
    }
    free(request);
}

static bool all_concluded(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].quantity && !target_is_planners(&ledger->targets[i]) &&
            !values_have(&ledger->known, ledger->targets[i].quantity->id))
            return false;
    return true;
}

void model_run(Loop *loop, ConversationOptions options) {
    Conversation conversation = {
        .loop = loop, .options = options, .unread_replies = options.access.saved_reply_count};
    double reserve_s =
        options.fallback
            ? fmin(FALLBACK_RESERVE_S, FALLBACK_RESERVE_SHARE * (loop->deadline - loop->began))
            : 0;
    loop->deadline -= reserve_s;
    converse(&conversation);
    if (loop_stopped(loop) && loop->stop == STOP_TIME_LIMIT) {
        end_early(&conversation, "model_out_of_time", "ran out of time");
        loop->stop = STOP_NONE;
    }
    loop->deadline += reserve_s;
    if (loop->stop != STOP_NONE)
        return;
    if (conversation.ending_id && count_open(&loop->ledger))
        loop_note(loop, conversation.ending_id, "The model %s. %s", conversation.ending.message,
                  options.fallback ? "The built-in planner finishes what it can."
                                   : "With --no-fallback, the rest stays open.");
    /* With the templates hidden and nothing left to rescue, every kernel stays the model's own. */
    if (options.fallback &&
        (!loop->ledger.settings.templates_hidden || !all_concluded(&loop->ledger)))
        planner_run(loop);
    loop_stopped(loop);
}
