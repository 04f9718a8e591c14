/* Servers share no error codes, so a refusal is recognised by its status, by the parameter that it
 * names, and by phrases that known servers use in their messages. */
#include "llm/refusal.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* A limit on a reply's tokens that every model accepts. It is used if a higher one is rejected. */
enum { SAFE_TOKEN_LIMIT = 4096 };

enum { LEAST_TOKEN_LIMIT = 256 };

static json_t *first_choice(json_t *body) { return json_array_get(member(body, "choices"), 0); }

/* Some servers wrap the body in an array, and OpenRouter may put the error into the first choice.
 */
static json_t *error_in(json_t *body) {
    json_t *error = member(json_is_array(body) ? json_array_get(body, 0) : body, "error");
    return error ? error : member(first_choice(body), "error");
}

static const char *failed_finish(json_t *body) {
    const char *reason = string_or_empty(first_choice(body), "finish_reason");
    return is_listed_word("error insufficient_system_resource", reason) ? reason : NULL;
}

bool is_error_body(json_t *body) {
    return json_is_object(error_in(body)) || json_is_string(error_in(body)) || failed_finish(body);
}

/* Gemini gives it as "35s". */
static double retry_delay(const json_t *details) {
    for (size_t i = 0; i < json_array_size(details); i++) {
        const char *delay = string_or_empty(json_array_get(details, i), "retryDelay");
        if (isdigit((unsigned char)*delay))
            return strtod(delay, NULL);
    }
    return NAN;
}

/* An error that came with status 200 may hold its real status. Otherwise it counts as 502, Bad
 * Gateway, so that the request is retried, unless it says that the request is at fault. */
static long status_within(Refusal refusal, json_t *body, const json_t *detail) {
    json_int_t inner = json_integer_value(member(detail, "code"));
    if (inner >= 400 && inner < 600)
        return (long)inner;
    bool has_final_code = strings_equal(string_in(body, "status"), "failed") && *refusal.code &&
                          !is_listed_word("server_error rate_limit_exceeded", refusal.code);
    return has_final_code || strings_equal(refusal.type, "invalid_request_error") ? 400 : 502;
}

Refusal refusal_read(long status, json_t *body, const char *text) {
    json_t *error = error_in(body), *detail = json_is_object(error) ? error : body;
    Refusal refusal = {status,
                       string_or_empty(detail, "message"),
                       string_or_empty(detail, "param"),
                       string_or_empty(detail, "code"),
                       string_or_empty(detail, "type"),
                       text,
                       retry_delay(member(detail, "details"))};
    if (!*refusal.message && json_is_string(error))
        refusal.message = json_string_value(error);
    if (!*refusal.message)
        refusal.message = failed_finish(body) ? failed_finish(body) : text;
    if (status == 200)
        refusal.status = status_within(refusal, body, detail);
    return refusal;
}

bool refusal_is_passing(Refusal refusal) {
    /* An account with no credit gets status 429, like a rate limit, but waiting does not help it.
     */
    if (strings_equal(refusal.code, "insufficient_quota") ||
        strings_equal(refusal.type, "insufficient_quota") ||
        strstr(refusal.text, "enforced_spend_limit_reached"))
        return false;
    return refusal.status == 408 || refusal.status == 409 || refusal.status == 429 ||
           refusal.status >= 500;
}

static bool says(Refusal refusal, const char *phrase) {
    return strcasestr(refusal.message, phrase) != NULL;
}

bool refusal_is_overflow(Refusal refusal) {
    return refusal.status == 413 || strings_equal(refusal.type, "exceed_context_size_error") ||
           strings_equal(refusal.code, "context_length_exceeded") ||
           (refusal.status == 400 &&
            (says(refusal, "context length") || says(refusal, "context size") ||
             says(refusal, "context window") || says(refusal, "prompt is too long") ||
             says(refusal, "input token count")));
}

int64_t refusal_context_limit(Refusal refusal) {
    static const char lead[] = "maximum context length is ";
    const char *found = strcasestr(refusal.message, lead);
    long long limit = found ? strtoll(found + strlen(lead), NULL, 10) : 0;
    return limit >= LEAST_TOKEN_LIMIT && limit <= INT32_MAX ? limit : 0;
}

bool refusal_asks_for_responses(Refusal refusal) {
    return refusal.status < 500 &&
           (says(refusal, "v1/responses") || says(refusal, "responses api") ||
            says(refusal, "responses endpoint"));
}

/* Whether the refusal is about this parameter of the request. The message is searched only if the
 * server did not name a parameter. */
static bool blames(Refusal refusal, const char *parameter) {
    if (*refusal.parameter)
        return strstr(refusal.parameter, parameter) != NULL;
    return has_identifier(refusal.message, parameter);
}

static bool is_overridden(json_t *overrides, const char *key) {
    return json_object_get(overrides, key) != NULL;
}

/* Returns the largest number in the message that stands alone and is below `below`, or 0. */
static int64_t largest_number(const char *message, int64_t below) {
    int64_t largest = 0;
    for (const char *at = message; *at; at++) {
        long long number = at == message || strchr(" [(=<>", at[-1]) ? strtoll(at, NULL, 10) : 0;
        if (isdigit((unsigned char)*at) && number < below && number > largest)
            largest = number;
    }
    return largest;
}

/* The server rejected the limit on a reply's tokens. This switches to the parameter's other name if
 * the message suggests that the name is wrong, and otherwise lowers the limit to the one it states.
 */
static char *adapt_token_limit(Refusal refusal, const Protocol *protocol, const json_t *request,
                               Dialect *dialect, json_t *overrides) {
    int64_t asked = json_integer_value(member(request, dialect->cap_name));
    int64_t stated = largest_number(refusal.message, asked);
    const char *other = strings_equal(dialect->cap_name, protocol->cap_name)
                            ? protocol->other_cap_name
                            : protocol->cap_name;
    bool wrong_name = other && (says(refusal, other) || says(refusal, "unsupported") ||
                                says(refusal, "unknown") || says(refusal, "unrecognized"));
    if (wrong_name && stated < LEAST_TOKEN_LIMIT && !is_overridden(overrides, other)) {
        json_object_set_new(overrides, dialect->cap_name, json_null());
        dialect->cap_name = other;
        return format_string("uses %s", other);
    }
    int64_t lower = stated >= LEAST_TOKEN_LIMIT ? stated : SAFE_TOKEN_LIMIT;
    if (lower >= asked)
        return NULL;
    dialect->cap = lower;
    json_object_set_new(overrides, dialect->cap_name, json_integer(lower));
    return format_string("asks for at most %lld tokens", (long long)lower);
}

/* Returns the effort nearest to the one that was asked for, of those that the message offers. */
static const char *offered_effort(Refusal refusal, const char *asked) {
    static const char *const efforts[] = {"none", "minimal", "low", "medium",
                                          "high", "xhigh",   "max"};
    size_t position = 0;
    while (position < COUNT_OF(efforts) && !strings_equal(efforts[position], asked))
        position++;
    for (size_t distance = 1; distance <= COUNT_OF(efforts); distance++) {
        const size_t sides[] = {position + distance, position - distance};
        for (size_t i = 0; i < COUNT_OF(sides); i++)
            if (sides[i] < COUNT_OF(efforts) && has_identifier(refusal.message, efforts[sides[i]]))
                return efforts[sides[i]];
    }
    return NULL;
}

/* Chat Completions has the key "reasoning_effort", and Responses has "effort" inside "reasoning".
 */
static char *adapt_effort(Refusal refusal, const json_t *request, json_t *overrides) {
    json_t *nested = member(request, "reasoning");
    const char *key = string_in(nested, "effort") ? "reasoning" : "reasoning_effort";
    const char *asked =
        string_in(nested, "effort") ? string_in(nested, "effort") : string_in(request, key);
    bool is_blamed = blames(refusal, "reasoning_effort") || blames(refusal, "reasoning.effort");
    if (!is_blamed || is_overridden(overrides, key))
        return NULL;
    const char *effort = says(refusal, "tools") ? "none" : offered_effort(refusal, asked);
    if (!effort)
        return NULL;
    if (string_in(nested, "effort")) {
        json_object_set_new(overrides, key, json_deep_copy(nested));
        put_string(member(overrides, key), "effort", effort);
    } else {
        put_string(overrides, key, effort);
    }
    return format_string("asks for the reasoning effort \"%s\"", effort);
}

/* Leaves out the first optional key of the request that the refusal is about. */
static char *drop_blamed_key(Refusal refusal, const Protocol *protocol, json_t *request,
                             const Dialect *dialect, json_t *overrides) {
    const char *key;
    json_t *value;
    json_object_foreach(request, key, value) {
        if (blames(refusal, key) && !strings_equal(key, dialect->cap_name) &&
            !is_listed_word(protocol->essential_keys, key)) {
            json_object_set_new(overrides, key, json_null());
            return format_string("leaves out %s", key);
        }
    }
    return NULL;
}

/* These phrases come from Ollama, llama.cpp, vLLM and OpenRouter, in that order, when tool calls
 * are unavailable. */
static bool refuses_tools(Refusal refusal) {
    return says(refusal, "does not support tools") || says(refusal, "--jinja") ||
           says(refusal, "--enable-auto-tool-choice") || says(refusal, "that support tool use");
}

char *refusal_adapt(Refusal refusal, const Protocol *protocol, json_t *request, Dialect *dialect,
                    json_t *overrides) {
    if (refuses_tools(refusal) && !dialect->text_tools) {
        dialect->text_tools = true;
        return copy_string("describes the tools in the prompt");
    }
    if (refusal.status != 400 && refusal.status != 422)
        return NULL;
    char *change = adapt_effort(refusal, request, overrides);
    if (change)
        return change;
    /* Some servers reject "reasoning_content" in the history. Others complain that it must be
     * "passed back", and removing it would not help with those. */
    bool rejects_reasoning =
        (says(refusal, "reasoning_content") && !says(refusal, "passed back")) ||
        strings_equal(refusal.code, "invalid_encrypted_content");
    if (rejects_reasoning && !dialect->bare_history) {
        dialect->bare_history = true;
        return copy_string("leaves the model's reasoning out of the history");
    }
    change = drop_blamed_key(refusal, protocol, request, dialect, overrides);
    if (!change && blames(refusal, dialect->cap_name))
        change = adapt_token_limit(refusal, protocol, request, dialect, overrides);
    return change;
}
