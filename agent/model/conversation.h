/* A model as the loop's driver: ask, act, append. */
#ifndef SONDE_CONVERSATION_H
#define SONDE_CONVERSATION_H

#include "agent/loop/loop.h"
#include "llm/client.h"

/* Where the provider "file" leaves its request, in the run directory. */
#define REQUEST_FILE "request.md"

typedef struct {
    const Endpoint *endpoint;
    ClientOptions client;
    size_t max_turns;
    int64_t max_tokens;
    bool fallback;     /* the built-in planner finishes what the model does not */
    const Text *reply; /* for the provider "file": the answer to the last request, or NULL */
} ModelOptions;

/* Drives the loop until every target is closed or the model is spent, then falls back. With the
 * provider "file" it stops the loop with STOP_PAUSED when it needs a reply. */
void model_run(Loop *loop, ModelOptions options);
/* Whether the transcript ends where a model's reply is due. */
bool model_awaits_reply(const Ledger *ledger);

#endif
