/* Asking a model for its next turn: retries, waits, and adapting to what the server refuses. */
#ifndef SONDE_CLIENT_H
#define SONDE_CLIENT_H

#include "llm/endpoint.h"
#include "runtime/base/reporter.h"

typedef struct Client Client;

typedef struct {
    int retries;
    double timeout_s;
    int64_t output_tokens, context_tokens;
    json_t *extra_body; /* borrowed; laid over each request; may be NULL */
    bool text_tools;    /* for models whose chat template drops the tools without a word */
} ClientOptions;

/* The endpoint must outlive the client. */
Client *client_open(const Endpoint *endpoint, ClientOptions options, Reporter *reporter,
                    Error *error);
/* No text that comes out of this holds the key. */
bool client_ask(Client *client, const Chat *chat, double deadline, Turn *turn, Error *error);
void client_close(Client *client);

#endif
