/* Sends one request after another until a reply is read or there is nothing left to try. A request
 * that was changed to suit the server is sent at once. After a temporary failure the client waits,
 * for as long as the server asks or else with exponential backoff. */
#include "llm/client.h"

#include <math.h>
#include <string.h>

#include "llm/http.h"
#include "llm/recover.h"
#include "llm/refusal.h"
#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

static const double FIRST_BACKOFF_S = 0.5, LONGEST_BACKOFF_S = 8;
/* If the server asks for a longer wait than this before a retry, the client gives up. */
static const double LONGEST_WAIT_S = 120;
/* A server may leave the connection open after a stream's last event. */
static const double CLOSING_S = 0.5, STATUS_EVERY_S = 0.25;
/* In a small context window, at least this share is kept for the reply. */
static const double LEAST_REPLY_SHARE = 0.25;
/* A server may count more tokens in a request than were estimated. */
static const double MARGIN_STEP = 0.5, MOST_MARGIN = 1;

struct Client {
    const Endpoint *endpoint;
    ClientOptions options;
    Reporter *reporter;
    Http *http;
    const Protocol *protocol;
    bool may_change_protocol;
    Dialect dialect;
    json_t *overrides;   /* changes to every request that the server's refusals have called for */
    size_t first_turn;   /* earlier turns are not sent, because the server found them too long */
    int64_t lost_tokens; /* of replies that broke off, which the next whole one is charged with */
};

typedef enum {
    NEXT_DONE,
    NEXT_RESEND, /* send a changed request at once; this does not count as a retry */
    NEXT_RETRY,  /* wait, and then send the same request again */
    NEXT_GIVE_UP,
} Next;

/* One request, with the response or the error that it produced. */
typedef struct {
    HttpListener listener;
    Reporter *reporter;
    Stream stream;
    double began_s, heard_s, shown_s;
    const Chat *chat;
    size_t first_turn;
    json_t *request;
    size_t request_bytes;
    HttpResponse response;
    Error problem;
} Attempt;

static void use_protocol(Client *client, const Protocol *protocol) {
    bool wants_other_name = client->endpoint->caps_completion_tokens && protocol->other_cap_name;
    client->protocol = protocol;
    client->dialect.cap_name = wants_other_name ? protocol->other_cap_name : protocol->cap_name;
    json_object_clear(client->overrides);
}

/* A resumed run goes on in the protocol that it began with. */
static void follow_earlier_turns(Client *client, const Chat *chat) {
    if (!client->may_change_protocol || !chat->turn_count)
        return;
    const Protocol *const choices[] = {&OPENAI_PROTOCOL, &RESPONSES_PROTOCOL};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        if (strings_equal(chat->turns[chat->turn_count - 1].protocol, choices[i]->name) &&
            choices[i] != client->protocol)
            use_protocol(client, choices[i]);
}

Client *client_open(const Endpoint *endpoint, ClientOptions options, Reporter *reporter,
                    Error *error) {
    if (endpoint->missing_key) {
        error_set(error, "%s is not set", endpoint->missing_key);
        return NULL;
    }
    Http *http = http_open(error);
    if (!http)
        return NULL;
    Client *client = NEW(Client);
    *client = (Client){endpoint,
                       options,
                       reporter,
                       http,
                       .may_change_protocol = endpoint->may_change_protocol,
                       .overrides = json_object()};
    client->dialect = (Dialect){
        .model = endpoint->model, .cap = options.output_tokens, .text_tools = options.text_tools};
    use_protocol(client, endpoint->protocol);
    return client;
}

/* Parses a reply with the API key redacted. The server may have written the key with JSON escapes,
 * so the reply is parsed, printed without them, redacted, and parsed again. */
static json_t *parse_redacted(const Client *client, const char *text) {
    json_t *raw = parse_with_nuls(text);
    char *plain = raw ? dump_line(raw) : copy_string("");
    char *clean = endpoint_redact(client->endpoint, plain);
    json_t *body = json_loads(clean, 0, NULL);
    json_decref(raw);
    free(plain);
    free(clean);
    return body;
}

/* The key may be whole only once the text's parts are joined and the arguments are parsed. */
static void redact_turn(const Client *client, Turn *turn) {
    char *text = endpoint_redact(client->endpoint, text_string(&turn->text));
    text_free(&turn->text);
    text_add(&turn->text, "%s", text);
    free(text);
    for (size_t i = 0; i < turn->call_count; i++) {
        char *arguments = dump_line(turn->calls[i].arguments);
        json_object_clear(turn->calls[i].arguments);
        json_object_update_new(turn->calls[i].arguments, parse_redacted(client, arguments));
        free(arguments);
    }
}

static void finish_turn(Client *client, const Attempt *attempt, json_t *body, Turn *turn) {
    turn->protocol = copy_string(client->protocol->name);
    /* Some servers label a reply as complete even though it reached the token limit. */
    json_int_t cap =
        json_integer_value(json_object_get(attempt->request, client->dialect.cap_name));
    if (turn->ending == ENDING_COMPLETE && cap > 0 && turn->output_tokens >= cap)
        turn->ending = ENDING_CUT_OFF;
    turn->tokens_estimated = !turn->input_tokens && !turn->output_tokens;
    if (turn->tokens_estimated) {
        turn->input_tokens = estimate_tokens(attempt->request_bytes);
        turn->output_tokens =
            estimate_tokens(attempt->stream.event_count ? attempt->stream.generated_bytes
                                                        : attempt->response.body.length);
    }
    /* Gemini counts its thinking only in the total. */
    int64_t total = usage_count(member(body, "usage"), "total_tokens");
    if (total > turn->input_tokens + turn->output_tokens)
        turn->output_tokens = total - turn->input_tokens;
    turn->output_tokens += client->lost_tokens;
    turn->tokens_estimated = turn->tokens_estimated || client->lost_tokens;
    client->lost_tokens = 0;
    recover_calls(turn, attempt->chat->tools);
    redact_turn(client, turn);
}

/* Leaves out the older half of the turns that were sent. Returns false if no turn was sent. */
static bool shorten_history(Client *client, const Attempt *attempt) {
    size_t sent = attempt->chat->turn_count - attempt->first_turn;
    if (!sent)
        return false;
    client->first_turn = attempt->first_turn + (sent + 1) / 2;
    client->dialect.first_reasoning_turn = attempt->chat->turn_count;
    report_progress(client->reporter,
                    "The conversation is too long for the model, so its older turns are left out.");
    return true;
}

/* A limit that was not known is tried first, since the reply's share may be all that is too large.
 */
static bool make_room(Client *client, const Attempt *attempt, Refusal refusal) {
    Dialect *dialect = &client->dialect;
    int64_t limit = refusal_context_limit(refusal);
    int64_t asked = json_integer_value(member(attempt->request, dialect->cap_name));
    if (limit && !dialect->context_limit &&
        estimate_tokens(attempt->request_bytes) + asked > limit) {
        dialect->context_limit = limit;
        report_progress(client->reporter,
                        "The model has a context of %lld tokens, so its replies are kept shorter.",
                        (long long)limit);
        return true;
    }
    bool can_shrink = (double)asked > LEAST_REPLY_SHARE * (double)dialect->context_limit;
    if (dialect->context_limit && can_shrink && dialect->prompt_margin < MOST_MARGIN) {
        dialect->prompt_margin += MARGIN_STEP;
        return true;
    }
    return shorten_history(client, attempt);
}

/* Returns a phrase for a change that concerns the whole conversation, or NULL. */
static char *adapt_conversation(Client *client, const Chat *chat, Refusal refusal) {
    bool began_with_chat =
        chat->turn_count &&
        strings_equal(chat->turns[chat->turn_count - 1].protocol, OPENAI_PROTOCOL.name);
    if (refusal_asks_for_responses(refusal) && client->may_change_protocol &&
        client->protocol == &OPENAI_PROTOCOL && !began_with_chat) {
        use_protocol(client, &RESPONSES_PROTOCOL);
        return copy_string("uses the Responses protocol");
    }
    bool rejects_thinking = refusal.status == 400 && strstr(refusal.message, "thinking") &&
                            strstr(refusal.message, "block");
    if (!rejects_thinking || client->dialect.first_reasoning_turn == chat->turn_count)
        return NULL;
    client->dialect.first_reasoning_turn = chat->turn_count;
    return copy_string("leaves the model's earlier thinking out");
}

static Next handle_refusal(Client *client, Attempt *attempt, Refusal refusal) {
    HttpResponse *response = &attempt->response;
    if (isnan(response->wait_s))
        response->wait_s = refusal.wait_s;
    bool redirect = refusal.status >= 300 && refusal.status < 400;
    const char *cause = refusal.message;
    if (redirect)
        cause = "the server sent a redirect, which sonde never follows; give the final URL";
    error_set(&attempt->problem, "HTTP %ld: %.400s", refusal.status, cause);
    if (response->request_id.length) {
        char *id = endpoint_redact(client->endpoint, response->request_id.data);
        error_prefix(&attempt->problem, "request %s", id);
        free(id);
    }
    if (refusal_is_overflow(refusal) && make_room(client, attempt, refusal))
        return NEXT_RESEND;
    char *change = adapt_conversation(client, attempt->chat, refusal);
    if (!change)
        change = refusal_adapt(refusal, client->protocol, attempt->request, &client->dialect,
                               client->overrides);
    if (change) {
        report_progress(client->reporter, "The server refused the request, so sonde now %s.",
                        change);
        free(change);
        return NEXT_RESEND;
    }
    if (response->advice != ADVICE_NONE)
        return response->advice == ADVICE_RETRY ? NEXT_RETRY : NEXT_GIVE_UP;
    return refusal_is_passing(refusal) ? NEXT_RETRY : NEXT_GIVE_UP;
}

static Next read_body(Client *client, Attempt *attempt, const char *raw, Turn *turn) {
    long status = attempt->response.status;
    char *text = endpoint_redact(client->endpoint, raw);
    json_t *body = parse_redacted(client, text);
    Next next = NEXT_RETRY;
    if (status != 200 || is_error_body(body)) {
        next = handle_refusal(client, attempt, refusal_read(status, body, text));
    } else if (client->protocol->read(body, attempt->chat->turn_count + 1, turn,
                                      &attempt->problem)) {
        finish_turn(client, attempt, body, turn);
        next = NEXT_DONE;
    }
    json_decref(body);
    free(text);
    return next;
}

/* A reply that was still being written at the deadline would be as slow again. */
static Next read_stream(Client *client, Attempt *attempt, Turn *turn) {
    json_t *body = stream_finish(&attempt->stream);
    Next next = NEXT_RETRY;
    if (body) {
        char *text = dump_line(body);
        attempt->problem = (Error){0};
        next = read_body(client, attempt, text, turn);
        free(text);
    } else {
        error_set(&attempt->problem,
                  "the reply's stream broke off, or was damaged; --no-stream avoids streams");
        bool was_writing = attempt->response.took_too_long && attempt->stream.generated_bytes;
        if (was_writing || attempt->response.advice == ADVICE_GIVE_UP)
            next = NEXT_GIVE_UP;
    }
    if (next != NEXT_DONE && client->lost_tokens < INT32_MAX / 4)
        client->lost_tokens += estimate_tokens(attempt->stream.generated_bytes);
    json_decref(body);
    return next;
}

/* A server may answer with plain JSON, which has no event. */
static bool take_bytes(HttpListener *self, const char *bytes, size_t count) {
    Attempt *attempt = (Attempt *)self;
    if (!attempt->stream.is_closed)
        attempt->heard_s = now_seconds();
    stream_feed(&attempt->stream, bytes, count);
    return attempt->stream.event_count > 0;
}

/* The status has no word of the reply, so it cannot show a part of the key. */
static bool keeps_listening(HttpListener *self) {
    Attempt *attempt = (Attempt *)self;
    double now = now_seconds();
    if (now - attempt->shown_s >= STATUS_EVERY_S) {
        attempt->shown_s = now;
        report_status(attempt->reporter, "The model has written about %lld tokens in %.0f s.",
                      (long long)estimate_tokens(attempt->stream.generated_bytes),
                      now - attempt->began_s);
    }
    return !attempt->stream.is_closed || now - attempt->heard_s < CLOSING_S;
}

static void choose_turns(Client *client, Attempt *attempt) {
    Dialect *dialect = &client->dialect;
    double tokens = (double)client->options.context_tokens;
    if (dialect->context_limit)
        tokens = fmin(tokens, (1 - LEAST_REPLY_SHARE) * (double)dialect->context_limit);
    ChatWindow window = chat_window(attempt->chat, (int64_t)tokens);
    attempt->first_turn = window.first > client->first_turn ? window.first : client->first_turn;
    if (window.first > client->first_turn && window.cut_before > dialect->first_reasoning_turn)
        dialect->first_reasoning_turn = window.cut_before;
}

static void fit_reply_into_context(const Dialect *dialect, json_t *request) {
    char *body = dump_line(request);
    double limit = (double)dialect->context_limit;
    double prompt = (1 + dialect->prompt_margin) * (double)estimate_tokens(strlen(body));
    double room = fmax(limit - prompt, LEAST_REPLY_SHARE * limit);
    if (number_in(request, dialect->cap_name) > room)
        json_object_set_new(request, dialect->cap_name, json_integer((json_int_t)room));
    free(body);
}

static json_t *make_request(const Client *client, const Attempt *attempt) {
    json_t *request =
        client->protocol->request(attempt->chat, attempt->first_turn, &client->dialect);
    if (client->options.streams)
        json_object_update_new(request, json_loads(client->protocol->stream_keys, 0, NULL));
    merge_object(request, client->options.extra_body, 0);
    merge_object(request, client->overrides, 0);
    if (!json_is_true(member(request, "stream")))
        json_object_del(request, "stream_options");
    if (client->dialect.context_limit)
        fit_reply_into_context(&client->dialect, request);
    return request;
}

static Next try_once(Client *client, Attempt *attempt, double deadline, Turn *turn) {
    const Endpoint *endpoint = client->endpoint;
    choose_turns(client, attempt);
    attempt->request = make_request(client, attempt);
    char *body = dump_line(attempt->request), *url = endpoint_url(endpoint, client->protocol);
    attempt->request_bytes = strlen(body);
    bool streams = json_is_true(member(attempt->request, "stream"));
    HttpRequest request = {url,
                           endpoint->headers,
                           body,
                           endpoint->loopback,
                           fmin(client->options.timeout_s, deadline - now_seconds()),
                           streams ? client->options.idle_timeout_s : (double)INFINITY,
                           &attempt->listener};
    bool answered = http_post(client->http, request, &attempt->response, &attempt->problem);
    report_status(client->reporter, "%s", "");
    free(body);
    free(url);
    if (attempt->stream.event_count)
        return read_stream(client, attempt, turn);
    if (answered)
        return read_body(client, attempt, text_string(&attempt->response.body), turn);
    bool is_too_slow = !streams && attempt->response.took_too_long;
    return is_too_slow || attempt->response.advice == ADVICE_GIVE_UP ? NEXT_GIVE_UP : NEXT_RETRY;
}

/* Waits before a retry. Returns false if the retries or the time have run out, or on an interrupt.
 */
static bool wait_to_retry(const Client *client, Attempt *attempt, int retries, double deadline) {
    /* A backoff is shortened by up to a quarter, so that parallel runs do not all retry together.
     * The clock's low digits serve as the random number. */
    double jitter = 1 - 0.25 * fmod(now_seconds() * 1e3, 1);
    double wait_s = attempt->response.wait_s;
    if (isnan(wait_s))
        wait_s = fmin(ldexp(FIRST_BACKOFF_S, retries), LONGEST_BACKOFF_S) * jitter;
    if (retries >= client->options.retries || interrupted())
        return false;
    if (wait_s > LONGEST_WAIT_S || now_seconds() + wait_s >= deadline)
        return FAIL_WITHIN(&attempt->problem, "there is no time to wait %.3g s and retry", wait_s);
    report_progress(client->reporter, "The model did not answer (%s); retrying in %.2g s.",
                    attempt->problem.message, wait_s);
    sleep_until(now_seconds() + wait_s);
    return !interrupted();
}

bool client_ask(Client *client, const Chat *chat, double deadline, Turn *turn, Error *error) {
    Next next = NEXT_RESEND;
    follow_earlier_turns(client, chat);
    for (int retries = 0; next == NEXT_RESEND || next == NEXT_RETRY;) {
        Attempt attempt = {.listener = {take_bytes, keeps_listening},
                           .reporter = client->reporter,
                           .stream = stream_open(client->protocol->take_event),
                           .began_s = now_seconds(),
                           .shown_s = now_seconds(),
                           .chat = chat};
        next = try_once(client, &attempt, deadline, turn);
        if (next == NEXT_RETRY && !wait_to_retry(client, &attempt, retries++, deadline))
            next = NEXT_GIVE_UP;
        if (next == NEXT_GIVE_UP)
            error_set(error, "%s: %s", client->endpoint->origin, attempt.problem.message);
        stream_free(&attempt.stream);
        json_decref(attempt.request);
        http_response_free(&attempt.response);
    }
    return next == NEXT_DONE;
}

void client_close(Client *client) {
    if (!client)
        return;
    http_close(client->http);
    json_decref(client->overrides);
    free(client);
}
