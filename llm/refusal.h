/* Interprets an error response from a model's server, and changes later requests to avoid it. */
#ifndef SONDE_REFUSAL_H
#define SONDE_REFUSAL_H

#include "llm/protocol.h"

/* The parts of an error response. The strings point into the response, and are empty for the parts
 * that it lacks. */
typedef struct {
    long status;
    const char *message, *parameter, *code, *type;
    const char *text; /* the whole body */
    double wait_s;    /* that the body asks for before a retry, or NaN */
} Refusal;

/* Reads an error response. `body` is `text` parsed as JSON, or NULL if the text is not JSON. */
Refusal refusal_read(long status, json_t *body, const char *text);
/* Whether the body describes an error. Some servers send such a body with status 200. */
bool is_error_body(json_t *body);
/* Whether the failure is temporary, so that the same request may succeed later. */
bool refusal_is_passing(Refusal refusal);
/* Whether the request was too long for the server or for the model's context window. */
bool refusal_is_overflow(Refusal refusal);
/* Returns the size of the context window that the message states, or 0. */
int64_t refusal_context_limit(Refusal refusal);
/* Whether the model can do what was asked only through the Responses protocol. */
bool refusal_asks_for_responses(Refusal refusal);

/* Makes one change that should avoid the refusal in later requests. It changes the dialect, or adds
 * to `overrides`, which the client merges into each request with merge_object. The result is a
 * phrase that describes the change, which the caller frees. No change is made twice, so the result
 * is NULL when there is nothing left to try. */
char *refusal_adapt(Refusal refusal, const Protocol *protocol, json_t *request, Dialect *dialect,
                    json_t *overrides);

#endif
