/* The interface that each provider's wire protocol implements: it turns a Chat into the body of a
 * request, and the body of a reply into a Turn. docs/models.md says how to add a protocol. */
#ifndef SONDE_PROTOCOL_H
#define SONDE_PROTOCOL_H

#include "llm/chat.h"

/* How requests must be written for one server. It starts from the user's options, and refusal_adapt
 * changes it when the server rejects a request. */
typedef struct {
    const char *model;
    const char *cap_name; /* the name of the parameter that limits a reply's tokens */
    int64_t cap;          /* the most tokens that a reply may have */
    bool text_tools;      /* the server has no tool calls, so the prompt describes the tools */
    bool bare_history;    /* the server rejects reasoning fields in replies that are sent back */
} Dialect;

typedef struct {
    const char *name; /* transcripts store it with each turn */
    const char *path; /* appended to the provider's base URL */
    /* Returns the body of a request that holds the chat's turns from `first_turn` on. */
    json_t *(*request)(const Chat *chat, size_t first_turn, const Dialect *dialect);
    /* Fills a zeroed turn from the body of a reply, which is NULL if it was not JSON. It may change
     * the body. If the body is not a reply, it returns false and leaves the turn as it was. */
    bool (*read)(json_t *body, size_t turn_number, Turn *turn, Error *error);
} Protocol;

extern const Protocol OPENAI_PROTOCOL, ANTHROPIC_PROTOCOL;

/* The functions below are for protocols to build on. Those that deal in messages assume objects
 * with a "role" and a "content". */

/* Returns the system prompt as a JSON string. It describes the tools if the dialect needs that. */
json_t *system_prompt(const Chat *chat, const Dialect *dialect);
/* Returns the first user message, which states the task. */
json_t *task_prompt(const Chat *chat, size_t first_turn);
/* Whether the turn's stored message can be sent back as it is. If not, the turn must be sent as
 * text, as happens when a run is resumed with another provider. */
bool turn_is_resendable(const Turn *turn, const Protocol *protocol, const Dialect *dialect);
/* Adds text from the user. Unless the last message is the assistant's, the text is appended to that
 * message, because some servers require the roles to alternate. */
void add_user_text(json_t *messages, const char *text);
/* Adds a turn as an assistant message with the reply, and user text with the results. If `message`
 * is not NULL, it is used as the assistant message. */
void add_turn_as_text(json_t *messages, const Turn *turn, json_t *message);
/* Gives the call a new id if its own is empty or repeats that of an earlier call in the turn. */
void ensure_call_id(Turn *turn, ToolCall *call, size_t turn_number);
/* Returns a token count from a reply's usage object, or 0 if the count is missing or invalid. */
int64_t usage_count(json_t *usage, const char *key);

#endif
