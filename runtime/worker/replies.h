/* The worker's output: its replies to the agent, kept apart from what kernels print. */
#ifndef SONDE_REPLIES_H
#define SONDE_REPLIES_H

#include "runtime/base/json.h"

typedef struct {
    int descriptor; /* a duplicate of the standard output that the worker was started with */
} Replies;

/* Moves the replies to a new descriptor, and points standard output at a file in memory. After this
 * a kernel's printf cannot be mistaken for a reply. */
bool replies_open(Replies *replies, Error *error);
/* Sends the message as one line, and releases it. */
void replies_send(const Replies *replies, json_t *message);
/* Whether the agent has stopped reading, so that further work would be wasted. */
bool replies_are_abandoned(const Replies *replies);
/* Returns the start of what kernels have printed since the last call, which the caller frees, or
 * NULL if they printed nothing. */
char *take_printed_text(void);

#endif
