/* A model as the loop's driver: ask, act, append. */
#ifndef SONDE_CONVERSATION_H
#define SONDE_CONVERSATION_H

#include "agent/loop/loop.h"
#include "llm/dialogue.h"

/* Where the provider "file" leaves its request, in the run directory. */
#define REQUEST_FILE "request.md"

typedef struct {
    ModelAccess access;
    size_t max_turns;
    int64_t max_tokens;
    bool fallback; /* the built-in planner finishes what the model does not */
} ConversationOptions;

/* Drives the loop until every target is closed or the model is spent, then falls back. With the
 * provider "file" it stops the loop with STOP_PAUSED when it needs a reply. */
void model_run(Loop *loop, ConversationOptions options);
/* Whether the transcript ends where a model's reply is due. */
bool model_awaits_reply(const Ledger *ledger);

#endif
