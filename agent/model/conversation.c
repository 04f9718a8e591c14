/* The conversation is kept in the ledger, as "model", "reply", "result" and "follow_up" events, and
 * each request is built from there. A resumed run therefore goes on in the middle of a turn,
 * without asking the model again. llm/dialogue.c does the asking; this file supplies its two
 * callbacks. */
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
    MAX_EMPTY_TURNS = 3,    /* consecutive turns without a well-formed tool call */
    MAX_IDLE_TURNS = 5,     /* consecutive turns that measure, define and conclude nothing */
    MAX_IDENTICAL_RUNS = 2, /* of a probe, by calls with exactly the same arguments */
};

/* The model's deadline comes this much earlier than the run's, so that the built-in planner has
 * time to finish. The smaller of the two amounts applies. */
static const double FALLBACK_RESERVE_S = 60, FALLBACK_RESERVE_FRACTION = 0.3;

typedef struct {
    Dialogue dialogue;
    Loop *loop;
    ConversationOptions options;
    size_t unread_replies; /* how many of the replies that a person saved are still to be read */
    int empty_turns, idle_turns;
    const char *ending_id; /* the id of the note on why the model was stopped early, or NULL */
    Error ending;          /* that reason, in words that continue "The model ..." */
} Conversation;

/* Keeps the reason for stopping the model, unless there is one already. Always returns false. */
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

/* Records the "model" event, which holds the prompts and the tools. A resumed conversation keeps
 * the prompts that it began with, and records the event again only if the model or provider
 * differs. */
static void record_briefing(Conversation *conversation) {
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

static const Turn *last_turn(const Ledger *ledger) {
    return &ledger->model.turns[ledger->model.turn_count - 1];
}

bool model_awaits_reply(const Ledger *ledger) {
    if (!ledger->model.briefing)
        return false;
    return !ledger->model.turn_count || last_turn(ledger)->follow_up;
}

/* Returns whether a target is left that the model could still work on. */
static bool has_open_target(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Target *target = &ledger->targets[i];
        if (!target->given_up && !target_is_planners(target) &&
            !ledger_conclusion(ledger, target->quantity))
            return true;
    }
    return false;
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
            if (other->result && !other->failed && strings_equal(other->name, call->name) &&
                json_equal(other->arguments, call->arguments))
                times++;
    return times;
}

static bool may_run(const Ledger *ledger, const Turn *turn, size_t index, Error *error) {
    const ToolCall *call = &turn->calls[index];
    if (turn->ending == ENDING_CUT_OFF && (index + 1 == turn->call_count || call->problem))
        return FAIL(error, "your reply hit the length limit, so this call may be incomplete; send "
                           "it again in a shorter reply");
    if (turn->ending == ENDING_REFUSED)
        return FAIL(error, "this call was not run, because your reply ended in a refusal");
    if (index >= MAX_CALLS_PER_TURN)
        return FAIL(error, "this call was not run, because a turn may hold at most %d calls",
                    MAX_CALLS_PER_TURN);
    if (call->problem)
        return FAIL(error, "%s", call->problem);
    if (tool_runs_kernels(call->name) && times_run_before(ledger, call) >= MAX_IDENTICAL_RUNS)
        return FAIL(error, "you have already made this exact call %d times; change it, or conclude",
                    MAX_IDENTICAL_RUNS);
    return true;
}

/* If the loop stops during a call, no result is recorded, so a resumed run makes the call again. */
static void answer_call(Loop *loop, size_t index) {
    const Ledger *ledger = &loop->ledger;
    const Turn *turn = last_turn(ledger);
    const ToolCall *call = &turn->calls[index];
    /* Each call has an attempt number of its own. It is negative, to differ from the planner's. */
    int attempt = -(int)(ledger->model.turn_count * MAX_CALLS_PER_TURN + index);
    Error error = {0};
    Invocation invocation = {
        .loop = loop, .arguments = {call->arguments, &error}, .attempt = attempt};
    bool done = may_run(ledger, turn, index, &error) && tool_invoke(call->name, &invocation);
    Text text = {0};
    if (!done)
        text_add(&text, "Refused: %s.", error.message);
    if (invocation.result.length)
        text_join(&text, "\n", "%s", invocation.result.data);
    if (!loop_stopped(loop))
        loop_record(loop,
                    json_pack("{ss sI ss sb ss* so}", "event", "result", "call",
                              (json_int_t)index + 1, "tool", call->name, "failed", !done, "reason",
                              invocation.reason, "text", make_string(text_string(&text))));
    text_free(&invocation.result);
    text_free(&text);
}

/* Concludes each derived quantity whose parts are all known. The model need not ask for this. */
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

/* Records the message that ends a turn: any hints from the user, and the state of every target. */
static void follow_up(Conversation *conversation, const Turn *turn) {
    const Ledger *ledger = &conversation->loop->ledger;
    Text text = {0};
    if (!turn->call_count && turn->ending == ENDING_CUT_OFF)
        text_add(&text, "%s\n", embedded_text("prompts/cut_off.md"));
    else if (!turn->call_count)
        text_add(&text, "%s\n", embedded_text("prompts/no_call.md"));
    text_add(&text, "%sThat was turn %zu of at most %zu.\n", text_string(&ledger->model.hints),
             ledger->model.turn_count, conversation->options.max_turns);
    brief_run_state(ledger, &text);
    loop_record(conversation->loop,
                json_pack("{ss so}", "event", "follow_up", "text", make_string(text.data)));
    text_free(&text);
}

/* Returns a number that grows whenever the run makes progress of any kind. */
static size_t work_done(const Ledger *ledger) {
    return ledger->observation_count + ledger->conclusion_count + ledger->quantity_count +
           ledger->ncu_run_count;
}

static bool has_usable_call(const Turn *turn) {
    for (size_t i = 0; i < turn->call_count; i++) {
        bool is_cut_off = turn->ending == ENDING_CUT_OFF && i + 1 == turn->call_count;
        if (!turn->calls[i].problem && !is_cut_off)
            return true;
    }
    return false;
}

/* Carries out the calls of the last reply that have no result yet. Returns false if the
 * conversation must end. */
static bool finish_turn(Conversation *conversation) {
    Loop *loop = conversation->loop;
    const Turn *turn = last_turn(&loop->ledger);
    size_t before = work_done(&loop->ledger);
    for (size_t i = 0; i < turn->call_count && !loop_stopped(loop); i++)
        if (!turn->calls[i].result)
            answer_call(loop, i);
    if (loop_stopped(loop))
        return false;
    conclude_derived(loop);
    follow_up(conversation, turn);
    bool made_progress = work_done(&loop->ledger) != before;
    conversation->empty_turns = has_usable_call(turn) ? 0 : conversation->empty_turns + 1;
    conversation->idle_turns = made_progress ? 0 : conversation->idle_turns + 1;
    if (turn->ending == ENDING_REFUSED)
        return end_early(conversation, "model_refused", "refused the task");
    if (conversation->empty_turns >= MAX_EMPTY_TURNS)
        return end_early(conversation, "model_no_usable_call",
                         "made no usable tool call in %d turns", MAX_EMPTY_TURNS);
    if (conversation->idle_turns >= MAX_IDLE_TURNS)
        return end_early(conversation, "model_no_progress",
                         "measured and concluded nothing in %d turns", MAX_IDLE_TURNS);
    return true;
}

/* The last reply's calls are carried out here, rather than when the reply arrives. That also covers
 * a resumed run whose transcript ends in a reply with calls still unanswered. */
static bool next_request(Dialogue *self, Chat *chat) {
    Conversation *conversation = (Conversation *)self;
    Loop *loop = conversation->loop;
    if (loop_stopped(loop))
        return false;
    if (!model_awaits_reply(&loop->ledger) && !finish_turn(conversation))
        return false;
    if (!has_open_target(&loop->ledger) || loop_stopped(loop))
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
    record_briefing(conversation);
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

static bool every_target_has_a_value(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].quantity && !target_is_planners(&ledger->targets[i]) &&
            !values_have(&ledger->known, ledger->targets[i].quantity->id))
            return false;
    return true;
}

void model_run(Loop *loop, ConversationOptions options) {
    Conversation conversation = {
        .loop = loop, .options = options, .unread_replies = options.access.saved_reply_count};
    double time_limit_s = loop->deadline - loop->began, reserve_s = 0;
    if (options.fallback)
        reserve_s = fmin(FALLBACK_RESERVE_S, FALLBACK_RESERVE_FRACTION * time_limit_s);
    loop->deadline -= reserve_s;
    converse(&conversation);
    if (loop_stopped(loop) && loop->stop == STOP_TIME_LIMIT) {
        end_early(&conversation, "model_out_of_time", "ran out of time");
        loop->stop = STOP_NONE;
    }
    loop->deadline += reserve_s;
    if (loop->stop != STOP_NONE)
        return;
    const char *what_follows = options.fallback
                                   ? "The built-in planner finishes what it can."
                                   : "With --no-fallback, the remaining targets stay open.";
    if (conversation.ending_id && has_open_target(&loop->ledger))
        loop_note(loop, conversation.ending_id, "The model %s. %s", conversation.ending.message,
                  what_follows);
    /* If the model has answered every target under --no-templates, the planner is not run, so that
     * every kernel of the run is one that the model wrote. */
    bool is_all_models_work =
        loop->ledger.settings.templates_hidden && every_target_has_a_value(&loop->ledger);
    if (options.fallback && !is_all_models_work)
        planner_run(loop);
    loop_stopped(loop); /* this sets `stop` if the deadline has passed meanwhile */
}
