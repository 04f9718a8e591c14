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

struct Client {
    const Endpoint *endpoint;
    ClientOptions options;
    Reporter *reporter;
    Http *http;
    Dialect dialect;
    json_t *overrides; /* changes to every request that the server's refusals have called for */
    size_t first_turn; /* earlier turns are not sent, because the server found them too long */
};

typedef enum {
    NEXT_DONE,
    NEXT_RESEND, /* send a changed request at once; this does not count as a retry */
    NEXT_RETRY,  /* wait, and then send the same request again */
    NEXT_GIVE_UP,
} Next;

/* One request, with the response or the error that it produced. */
typedef struct {
    const Chat *chat;
    size_t first_turn;
    json_t *request;
    size_t request_bytes;
    HttpResponse response;
    Error problem;
} Attempt;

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
    *client = (Client){endpoint, options, reporter, http, .overrides = json_object()};
    client->dialect = (Dialect){
        .model = endpoint->model,
        .cap = options.output_tokens,
        .text_tools = options.text_tools,
        .cap_name = endpoint->caps_completion_tokens ? "max_completion_tokens" : "max_tokens"};
    return client;
}

/* Parses a reply with the API key redacted. The server may have written the key with JSON escapes,
 * so the reply is parsed, printed without them, redacted, and parsed again. */
static json_t *parse_redacted(const Client *client, const char *text) {
    json_t *raw = json_loads(text, 0, NULL);
    char *plain = raw ? dump_line(raw) : copy_string("");
    char *clean = endpoint_redact(client->endpoint, plain);
    json_t *body = json_loads(clean, 0, NULL);
    json_decref(raw);
    free(plain);
    free(clean);
    return body;
}

static void finish_turn(const Client *client, const Attempt *attempt, Turn *turn) {
    turn->protocol = copy_string(client->endpoint->protocol->name);
    /* Some servers label a reply as complete even though it reached the token limit. */
    json_int_t cap =
        json_integer_value(json_object_get(attempt->request, client->dialect.cap_name));
    if (turn->ending == ENDING_COMPLETE && cap > 0 && turn->output_tokens >= cap)
        turn->ending = ENDING_CUT_OFF;
    turn->tokens_estimated = !turn->input_tokens && !turn->output_tokens;
    if (turn->tokens_estimated) {
        turn->input_tokens = estimate_tokens(attempt->request_bytes);
        turn->output_tokens = estimate_tokens(attempt->response.body.length);
    }
    recover_calls(turn, attempt->chat->tools);
}

/* Leaves out the older half of the turns that were sent. Returns false if no turn was sent. */
static bool shorten_history(Client *client, const Attempt *attempt) {
    size_t sent = attempt->chat->turn_count - attempt->first_turn;
    if (!sent)
        return false;
    client->first_turn = attempt->first_turn + (sent + 1) / 2;
    report_progress(client->reporter,
                    "The conversation is too long for the model, so its older turns are left out.");
    return true;
}

static Next handle_refusal(Client *client, Attempt *attempt, Refusal refusal) {
    const HttpResponse *response = &attempt->response;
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
    if (refusal_is_overflow(refusal) && shorten_history(client, attempt))
        return NEXT_RESEND;
    char *change = refusal_adapt(refusal, attempt->request, &client->dialect, client->overrides);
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

static Next read_response(Client *client, Attempt *attempt, Turn *turn) {
    const HttpResponse *response = &attempt->response;
    char *text = endpoint_redact(client->endpoint, text_string(&response->body));
    json_t *body = parse_redacted(client, text);
    Next next = NEXT_RETRY;
    if (response->status != 200 || is_error_body(body)) {
        next = handle_refusal(client, attempt, refusal_read(response->status, body, text));
    } else if (client->endpoint->protocol->read(body, attempt->chat->turn_count + 1, turn,
                                                &attempt->problem)) {
        finish_turn(client, attempt, turn);
        next = NEXT_DONE;
    }
    json_decref(body);
    free(text);
    return next;
}

static Next try_once(Client *client, Attempt *attempt, double deadline, Turn *turn) {
    const Endpoint *endpoint = client->endpoint;
    size_t fitting = chat_first_fitting(attempt->chat, client->options.context_tokens);
    attempt->first_turn = fitting > client->first_turn ? fitting : client->first_turn;
    attempt->request =
        endpoint->protocol->request(attempt->chat, attempt->first_turn, &client->dialect);
    merge_object(attempt->request, client->options.extra_body, 0);
    merge_object(attempt->request, client->overrides, 0);
    char *body = dump_line(attempt->request);
    attempt->request_bytes = strlen(body);
    HttpRequest request = {endpoint->url, endpoint->headers, body, endpoint->loopback,
                           fmin(client->options.timeout_s, deadline - now_seconds())};
    bool answered = http_post(client->http, request, &attempt->response, &attempt->problem);
    free(body);
    if (answered)
        return read_response(client, attempt, turn);
    return attempt->response.advice == ADVICE_GIVE_UP ? NEXT_GIVE_UP : NEXT_RETRY;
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
    for (int retries = 0; next == NEXT_RESEND || next == NEXT_RETRY;) {
        Attempt attempt = {.chat = chat};
        next = try_once(client, &attempt, deadline, turn);
        if (next == NEXT_RETRY && !wait_to_retry(client, &attempt, retries++, deadline))
            next = NEXT_GIVE_UP;
        if (next == NEXT_GIVE_UP)
            error_set(error, "%s: %s", client->endpoint->origin, attempt.problem.message);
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
