/* Asks a model's server for the next turn of a conversation. It retries after temporary failures,
 * and changes the request if the server rejects a part of it. */
#ifndef SONDE_CLIENT_H
#define SONDE_CLIENT_H

#include "llm/endpoint.h"
#include "runtime/base/reporter.h"

typedef struct Client Client;

typedef struct {
    int retries;           /* how many times a failed request is sent again */
    double timeout_s;      /* the longest wait for one reply */
    double idle_timeout_s; /* the longest silence while a stream is awaited */
    bool streams;
    int64_t output_tokens;  /* the most tokens in one reply */
    int64_t context_tokens; /* the most tokens in one request; older turns are left out to fit */
    json_t *extra_body;     /* merged into each request; it may be NULL, and the caller owns it */
    bool text_tools; /* describe the tools in the prompt, for a server that silently ignores them */
} ClientOptions;

/* The endpoint must outlive the client. */
Client *client_open(const Endpoint *endpoint, ClientOptions options, Reporter *reporter,
                    Error *error);
/* Fills a zeroed turn with the model's reply. If the server echoes the API key, the key is redacted
 * from the turn, the error and every progress message. */
bool client_ask(Client *client, const Chat *chat, double deadline, Turn *turn, Error *error);
void client_close(Client *client);

#endif
