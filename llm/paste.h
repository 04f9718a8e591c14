/* The conversation as one text that can be pasted into any chat, for machines with no network. */
#ifndef SONDE_PASTE_H
#define SONDE_PASTE_H

#include "llm/chat.h"

/* The caller frees the text. */
char *paste_request(const Chat *chat, int64_t context_tokens);
/* `request_bytes` is only for the estimate of tokens. */
Turn paste_read_reply(const Chat *chat, const Text *reply, size_t request_bytes);

#endif
