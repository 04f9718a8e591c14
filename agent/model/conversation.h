/* Lets a language model drive the measuring loop. In each turn the model is asked for a reply, its
 * tool calls are carried out, and their results are appended to the conversation. */
#ifndef SONDE_CONVERSATION_H
#define SONDE_CONVERSATION_H

#include "agent/loop/loop.h"
#include "llm/dialogue.h"

/* With --provider file, the request for the model is saved under this name in the run directory. */
#define REQUEST_FILE "request.md"

typedef struct {
    ModelAccess access;
    size_t max_turns;   /* --max-steps */
    int64_t max_tokens; /* --max-tokens, which counts input and output over the whole run */
    bool fallback;      /* the built-in planner finishes what the model does not */
} ConversationOptions;

/* Runs the conversation until no target is open, or until the model is stopped for its budget or
 * for making no progress. With `fallback`, the built-in planner then measures what is left. With
 * the provider "file", this stops the loop with STOP_PAUSED when it needs a reply. */
void model_run(Loop *loop, ConversationOptions options);
/* Returns whether the next event of the conversation must be a reply from the model. */
bool model_awaits_reply(const Ledger *ledger);

#endif
