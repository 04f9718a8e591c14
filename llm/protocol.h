/* A wire protocol: how a Chat becomes a request, and a reply a Turn. */
#ifndef SONDE_PROTOCOL_H
#define SONDE_PROTOCOL_H

#include "llm/chat.h"

/* What has been learnt about one server, from what it refused. */
typedef struct {
    const char *model;
    const char *cap_name; /* the parameter that limits output */
    int64_t cap;
    bool text_tools;   /* it takes no tools, so they are described in the prompt */
    bool bare_history; /* it refuses its own reasoning fields when they come back */
} Dialect;

typedef struct {
    const char *name;
    const char *path; /* joined to the base URL */
    json_t *(*request)(const Chat *chat, size_t first_turn, const Dialect *dialect);
    bool (*read)(json_t *body, size_t turn_number, Turn *turn, Error *error);
} Protocol;

extern const Protocol OPENAI_PROTOCOL, ANTHROPIC_PROTOCOL;

/* For protocols to share. */
json_t *system_prompt(const Chat *chat, const Dialect *dialect);
json_t *task_prompt(const Chat *chat, size_t first_turn);
/* Whether the turn can go back in the protocol's own form, rather than as text. */
bool turn_is_resendable(const Turn *turn, const Protocol *protocol, const Dialect *dialect);
/* Joins it to a user message just before, since some servers insist that roles alternate. */
void add_user_text(json_t *messages, const char *text);
/* Adds the turn as an assistant's text and a user's. `message`, if given, stands for the first. */
void add_turn_as_text(json_t *messages, const Turn *turn, json_t *message);
/* Gives the call an id if it has none, or one that an earlier call of the turn has. */
void ensure_call_id(Turn *turn, ToolCall *call, size_t turn_number);
int64_t usage_count(json_t *usage, const char *key);

#endif
