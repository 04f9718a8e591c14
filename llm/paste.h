/* Implements the provider "file", for machines with no network. The conversation is written as one
 * text that a person pastes into any chat, and the answer that they save is read as the next turn.
 */
#ifndef SONDE_PASTE_H
#define SONDE_PASTE_H

#include "llm/chat.h"

/* Returns the whole request as text, leaving out the oldest turns if it would exceed about
 * `context_tokens`. The caller frees the text. */
char *paste_request(const Chat *chat, int64_t context_tokens);
/* Reads a saved answer as a turn. `request_bytes` is used only to estimate the input tokens. */
Turn paste_read_reply(const Chat *chat, const Text *reply, size_t request_bytes);

#endif
