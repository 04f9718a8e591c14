/* Servers share no error codes, so a refusal is recognised by its status, by the parameter that it
 * names, and by phrases that known servers use in their messages. */
#include "llm/refusal.h"

#include <string.h>

#include "runtime/base/memory.h"

/* A limit on a reply's tokens that every model accepts. It is used if a higher one is rejected. */
enum { SAFE_TOKEN_LIMIT = 4096 };

/* Returns the "error" member of the body. Some servers wrap the body in an array. */
static json_t *error_in(json_t *body) {
    return json_object_get(json_is_array(body) ? json_array_get(body, 0) : body, "error");
}

bool is_error_body(json_t *body) {
    return json_is_object(error_in(body)) || json_is_string(error_in(body));
}

Refusal refusal_read(long status, json_t *body, const char *text) {
    json_t *error = error_in(body), *detail = json_is_object(error) ? error : body;
    Refusal refusal = {status, string_or_empty(detail, "message"), string_or_empty(detail, "param"),
                       string_or_empty(detail, "code"), string_or_empty(detail, "type")};
    if (!*refusal.message)
        refusal.message = json_is_string(error) ? json_string_value(error) : text;
    /* An error that came with status 200 may hold its real status in "code". If it does not, it is
     * treated as 502, Bad Gateway, so that the request is retried. */
    if (status == 200) {
        json_int_t inner = json_integer_value(json_object_get(detail, "code"));
        refusal.status = inner >= 400 && inner < 600 ? (long)inner : 502;
    }
    return refusal;
}

bool refusal_is_passing(Refusal refusal) {
    /* An account with no credit gets status 429, like a rate limit, but waiting does not help it.
     */
    if (strings_equal(refusal.code, "insufficient_quota") ||
        strings_equal(refusal.type, "insufficient_quota"))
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
             says(refusal, "context window") || says(refusal, "prompt is too long")));
}

/* Whether the refusal is about this parameter of the request. The message is searched only if the
 * server did not name a parameter. */
static bool blames(Refusal refusal, const char *parameter) {
    if (*refusal.parameter)
        return strstr(refusal.parameter, parameter) != NULL;
    return says(refusal, parameter);
}

static bool is_overridden(json_t *overrides, const char *key) {
    return json_object_get(overrides, key) != NULL;
}

/* The server rejected the limit on a reply's tokens. This switches to the parameter's other name if
 * the message suggests that the name is wrong, and otherwise lowers the limit. */
static char *adapt_token_limit(Refusal refusal, Dialect *dialect, json_t *overrides) {
    const char *other =
        strings_equal(dialect->cap_name, "max_tokens") ? "max_completion_tokens" : "max_tokens";
    bool wrong_name = says(refusal, other) || says(refusal, "unsupported") ||
                      says(refusal, "unknown") || says(refusal, "unrecognized");
    if (wrong_name && !is_overridden(overrides, other)) {
        json_object_set_new(overrides, dialect->cap_name, json_null());
        dialect->cap_name = other;
        return format_string("uses %s", other);
    }
    if (dialect->cap <= SAFE_TOKEN_LIMIT)
        return NULL;
    dialect->cap = SAFE_TOKEN_LIMIT;
    return format_string("asks for at most %d tokens", SAFE_TOKEN_LIMIT);
}

/* Leaves out the first optional key of the request that the refusal is about. */
static char *drop_blamed_key(Refusal refusal, json_t *request, const Dialect *dialect,
                             json_t *overrides) {
    static const char *const essential[] = {"model", "messages", "system", "tools"};
    const char *key;
    json_t *value;
    json_object_foreach(request, key, value) {
        bool droppable = blames(refusal, key) && !strings_equal(key, dialect->cap_name);
        for (size_t i = 0; i < COUNT_OF(essential); i++)
            droppable = droppable && !strings_equal(key, essential[i]);
        if (droppable) {
            json_object_set_new(overrides, key, json_null());
            return format_string("leaves out %s", key);
        }
    }
    return NULL;
}

/* These phrases come from Ollama, llama.cpp and vLLM, in that order, when tool calls are
 * unavailable. */
static bool refuses_tools(Refusal refusal) {
    return says(refusal, "does not support tools") || says(refusal, "--jinja") ||
           says(refusal, "--enable-auto-tool-choice");
}

char *refusal_adapt(Refusal refusal, json_t *request, Dialect *dialect, json_t *overrides) {
    if (refuses_tools(refusal) && !dialect->text_tools) {
        dialect->text_tools = true;
        return copy_string("describes the tools in the prompt");
    }
    if (refusal.status != 400 && refusal.status != 422)
        return NULL;
    if (blames(refusal, "reasoning_effort") && !is_overridden(overrides, "reasoning_effort")) {
        put_string(overrides, "reasoning_effort", "none");
        return copy_string("turns reasoning off, which this model needs to use tools");
    }
    /* Some servers reject "reasoning_content" in the history. Others complain that it must be
     * "passed back", and removing it would not help with those. */
    if (says(refusal, "reasoning_content") && !says(refusal, "passed back") &&
        !dialect->bare_history) {
        dialect->bare_history = true;
        return copy_string("leaves the model's reasoning out of the history");
    }
    char *change = drop_blamed_key(refusal, request, dialect, overrides);
    if (!change && blames(refusal, dialect->cap_name))
        change = adapt_token_limit(refusal, dialect, overrides);
    return change;
}
