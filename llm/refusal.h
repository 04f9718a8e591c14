/* What a server's error means, and how a request can be changed to suit it. */
#ifndef SONDE_REFUSAL_H
#define SONDE_REFUSAL_H

#include "llm/protocol.h"

/* Borrowed from the body. Strings are empty where it has none. */
typedef struct {
    long status;
    const char *message, *parameter, *code, *type;
} Refusal;

/* `body` is NULL if `text` was not JSON. */
Refusal refusal_read(long status, json_t *body, const char *text);
/* Whether a body that came with status 200 is an error all the same. */
bool is_error_body(json_t *body);
bool refusal_is_passing(Refusal refusal);
bool refusal_is_overflow(Refusal refusal);

/* Changes the one thing that the refusal names, for this request and all later ones. `overrides` is
 * laid over each request, a null removing its key. Gives what was changed, or NULL if nothing is
 * left to change: each change is made once. The caller frees the text. */
char *refusal_adapt(Refusal refusal, json_t *request, Dialect *dialect, json_t *overrides);

#endif
