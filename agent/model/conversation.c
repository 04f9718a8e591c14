#include "agent/model/conversation.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/model/prompt.h"
#include "agent/model/tools.h"
#include "agent/planner/planner.h"
#include "llm/paste.h"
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
    Listener listener;
    Loop *loop;
    ModelOptions options;
    Client *client;
    int empty_turns, idle_turns;
    Error ending; /* why the model was let go before it had finished */
} Conversation;

static void relay(Listener *self, const char *news) {
    LoopHooks *hooks = ((Conversation *)self)->loop->hooks;
    hooks->note(hooks, news);
}

static const char *briefed(const Ledger *ledger, const char *key) {
    return string_in(ledger->briefing, key);
}

static Chat chat_of(const Ledger *ledger) {
    return (Chat){briefed(ledger, "system"),
                  briefed(ledger, "task"),
                  briefed(ledger, "text_calling"),
                  json_object_get(ledger->briefing, "tools"),
                  ledger->turns,
                  ledger->turn_count};
}

/* A resumed conversation keeps the briefing that it began with. */
static void brief(Conversation *conversation) {
    Loop *loop = conversation->loop;
    const Endpoint *endpoint = conversation->options.endpoint;
    json_t *earlier = loop->ledger.briefing;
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
    return ledger->briefing &&
           (!ledger->turn_count || ledger->turns[ledger->turn_count - 1].follow_up);
}

static size_t count_open(const Ledger *ledger) {
    size_t open = 0;
    for (size_t i = 0; i < ledger->target_count; i++)
        open += !ledger->targets[i].given_up && !target_is_planners(&ledger->targets[i]) &&
                !ledger_conclusion(ledger, ledger->targets[i].quantity);
    return open;
}

static bool ask_by_file(Conversation *conversation, const Chat *chat, Turn *turn) {
    Loop *loop = conversation->loop;
    const Text *reply = conversation->options.reply;
    char *request = paste_request(chat, conversation->options.client.context_tokens);
    if (reply)
        *turn = paste_read_reply(chat, reply, strlen(request));
    else
        loop->stop = run_dir_write(&loop->dir, REQUEST_FILE, request, &loop->error) ? STOP_PAUSED
                                                                                    : STOP_BROKEN;
    conversation->options.reply = NULL;
    free(request);
    return reply != NULL;
}

static bool ask_server(Conversation *conversation, const Chat *chat, Turn *turn) {
    if (!conversation->client)
        conversation->client =
            client_open(conversation->options.endpoint, conversation->options.client,
                        &conversation->listener, &conversation->ending);
    return (conversation->client &&
            client_ask(conversation->client, chat, conversation->loop->deadline, turn,
                       &conversation->ending)) ||
           FAIL_WITHIN(&conversation->ending, "could not be asked");
}

static bool within_budget(Conversation *conversation) {
    const Ledger *ledger = &conversation->loop->ledger;
    TokenUse used = ledger_tokens(ledger);
    if (ledger->turn_count >= conversation->options.max_turns)
        return FAIL(&conversation->ending, "used up its %zu turns (--max-steps)",
                    conversation->options.max_turns);
    if (used.input + used.output >= conversation->options.max_tokens)
        return FAIL(&conversation->ending, "used up its %lld tokens (--max-tokens)",
                    (long long)conversation->options.max_tokens);
    return true;
}

static bool take_reply(Conversation *conversation) {
    Chat chat = chat_of(&conversation->loop->ledger);
    Turn turn = {0};
    bool answered = conversation->options.endpoint->protocol
                        ? ask_server(conversation, &chat, &turn)
                        : ask_by_file(conversation, &chat, &turn);
    if (answered) {
        json_t *event =
            json_pack("{ss sI}", "event", "reply", "turn", (json_int_t)chat.turn_count + 1);
        json_object_update_new(event, turn_to_json(&turn));
        answered = loop_record(conversation->loop, event);
    }
    turn_free(&turn);
    return answered;
}

static size_t times_run_before(const Ledger *ledger, const ToolCall *call) {
    size_t times = 0;
    for (const Turn *turn = ledger->turns; turn < ledger->turns + ledger->turn_count; turn++)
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
    const Turn *turn = &ledger->turns[ledger->turn_count - 1];
    const ToolCall *call = &turn->calls[index];
    Error error = {0};
    Invocation invocation = {loop,
                             {call->arguments, &error},
                             -(int)(ledger->turn_count * MAX_CALLS_PER_TURN + index),
                             {0}};
    bool done = may_run(ledger, turn, index, &error) && tool_invoke(call->name, &invocation);
    char *text =
        done ? text_take(&invocation.result)
             : format_string("Refused: %s.%s%s", error.message,
                             invocation.result.length ? "\n" : "", text_string(&invocation.result));
    if (!loop_stopped(loop))
        loop_record(loop,
                    json_pack("{ss sI ss sb so}", "event", "result", "call", (json_int_t)index + 1,
                              "tool", call->name, "failed", !done, "text", make_string(text)));
    text_free(&invocation.result);
    free(text);
}

static void conclude_derived(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        bool ready = quantity_is_derived(quantity) && !ledger_conclusion(ledger, quantity);
        for (size_t part = 0; ready && part < json_array_size(quantity->needs); part++)
            ready = values_have(&ledger->known, string_at(quantity->needs, part));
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
    text_add(&text, "%sThat was turn %zu of at most %zu.\n", text_string(&ledger->hints),
             ledger->turn_count, conversation->options.max_turns);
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
    const Turn *turn = &loop->ledger.turns[loop->ledger.turn_count - 1];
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
        return FAIL(&conversation->ending, "refused the task");
    if (conversation->empty_turns >= MAX_EMPTY_TURNS)
        return FAIL(&conversation->ending, "made no usable call in %d turns", MAX_EMPTY_TURNS);
    return conversation->idle_turns < MAX_IDLE_TURNS ||
           FAIL(&conversation->ending, "got nowhere in %d turns", MAX_IDLE_TURNS);
}

static void converse(Conversation *conversation) {
    Loop *loop = conversation->loop;
    brief(conversation);
    bool going =
        !loop_stopped(loop) && (model_awaits_reply(&loop->ledger) || finish_turn(conversation));
    while (going && count_open(&loop->ledger) && !loop_stopped(loop))
        going = (conversation->options.reply || within_budget(conversation)) &&
                take_reply(conversation) && finish_turn(conversation);
    client_close(conversation->client);
}

static bool all_concluded(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].quantity && !target_is_planners(&ledger->targets[i]) &&
            !values_have(&ledger->known, ledger->targets[i].quantity->id))
            return false;
    return true;
}

void model_run(Loop *loop, ModelOptions options) {
    Conversation conversation = {.listener = {relay}, .loop = loop, .options = options};
    double reserve_s =
        options.fallback
            ? fmin(FALLBACK_RESERVE_S, FALLBACK_RESERVE_SHARE * (loop->deadline - loop->began))
            : 0;
    loop->deadline -= reserve_s;
    converse(&conversation);
    if (loop_stopped(loop) && loop->stop == STOP_TIME_LIMIT) {
        error_set(&conversation.ending, "ran out of time");
        loop->stop = STOP_NONE;
    }
    loop->deadline += reserve_s;
    if (loop->stop != STOP_NONE)
        return;
    if (error_is_set(&conversation.ending) && count_open(&loop->ledger))
        loop_note(loop, "The model %s. %s", conversation.ending.message,
                  options.fallback ? "The built-in planner finishes what it can."
                                   : "With --no-fallback, the rest stays open.");
    /* With the templates hidden and nothing left to rescue, every kernel stays the model's own. */
    if (options.fallback && (!loop->ledger.templates_hidden || !all_concluded(&loop->ledger)))
        planner_run(loop);
    loop_stopped(loop);
}
