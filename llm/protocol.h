/* The interface that each provider's wire protocol implements: it turns a Chat into the body of a
 * request, and the body of a reply into a Turn. docs/models.md says how to add a protocol. */
#ifndef SONDE_PROTOCOL_H
#define SONDE_PROTOCOL_H

#include "llm/chat.h"
#include "llm/stream.h"

/* How requests must be written for one server. It starts from the user's options, and refusal_adapt
 * changes it when the server rejects a request. */
typedef struct {
    const char *model;
    const char *cap_name; /* the name of the parameter that limits a reply's tokens */
    int64_t cap;          /* the most tokens that a reply may have */
    bool text_tools;      /* the server has no tool calls, so the prompt describes the tools */
    bool bare_history;    /* the server rejects reasoning fields in replies that are sent back */
    size_t first_reasoning_turn; /* the reasoning of earlier turns followed another prompt */
    int64_t context_limit;       /* the most tokens in a request and its reply, or 0 if unknown */
    double prompt_margin;        /* the share that is added to the estimate of a request's tokens */
} Dialect;

typedef struct {
    const char *name;           /* transcripts store it with each turn */
    const char *title;          /* what --protocol calls it */
    const char *path;           /* appended to the provider's base URL */
    const char *key_header;     /* what precedes an API key */
    const char *version_header; /* a whole header line, or NULL */
    const char *cap_name,
        *other_cap_name;        /* the second is for servers that refuse the first, or NULL */
    const char *essential_keys; /* those of a request that are never dropped, separated by spaces */
    const char *stream_keys;    /* JSON that a request gains in order to be streamed */
    /* Returns the body of a request that holds the chat's turns from `first_turn` on. */
    json_t *(*request)(const Chat *chat, size_t first_turn, const Dialect *dialect);
    /* Fills a zeroed turn from the body of a reply, which is NULL if it was not JSON. It may change
     * the body. If the body is not a reply, it returns false and leaves the turn as it was. */
    bool (*read)(json_t *body, size_t turn_number, Turn *turn, Error *error);
    TakeEvent *take_event;
} Protocol;

extern const Protocol OPENAI_PROTOCOL, RESPONSES_PROTOCOL, ANTHROPIC_PROTOCOL;
/* All of them, and then NULL. */
extern const Protocol *const PROTOCOLS[];

#define BEARER_HEADER "Authorization: Bearer "

/* The functions below are for protocols to build on. Those that deal in messages assume objects
 * with a "role" and a "content". */

/* Returns the system prompt as a JSON string. It describes the tools if the dialect needs that. */
json_t *system_prompt(const Chat *chat, const Dialect *dialect);
/* Returns the first user message, which states the task. */
json_t *task_prompt(const Chat *chat, size_t first_turn);
/* Whether the turn's stored message can be sent back as it is. If not, the turn must be sent as
 * text, as happens when a run is resumed with another provider. */
bool turn_is_resendable(const Turn *turn, const Protocol *protocol, const Dialect *dialect);
/* Adds text from the user. If the last message is the user's or a tool's, the text is appended to
 * that message, because some servers require the roles to alternate. */
void add_user_text(json_t *messages, const char *text);
/* Adds a turn as an assistant message with the reply, and user text with the results. If `message`
 * is not NULL, it is used as the assistant message. */
void add_turn_as_text(json_t *messages, const Turn *turn, json_t *message);
/* Gives the call a new id if its own is empty or repeats that of an earlier call in the turn. */
void ensure_call_id(Turn *turn, ToolCall *call, size_t turn_number);
/* Makes the "arguments" of a call that is sent back a string of valid JSON, as servers demand. */
void repair_arguments(json_t *holder, const ToolCall *call);
/* Returns a token count from a reply's usage object, or 0 if the count is missing or invalid. */
int64_t usage_count(json_t *usage, const char *key);

#endif
