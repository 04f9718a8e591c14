/* A conversation with a model, in no protocol's form. */
#ifndef SONDE_CHAT_H
#define SONDE_CHAT_H

#include "runtime/base/json.h"

enum { MAX_CALLS_PER_TURN = 64 };

typedef struct {
    char *id, *name;
    json_t *arguments; /* always an object */
    char *problem;     /* why it must not be run, or NULL */
    char *result;      /* NULL until it is answered */
    bool failed;
} ToolCall;

typedef enum { ENDING_COMPLETE, ENDING_CUT_OFF, ENDING_REFUSED } Ending;

/* One reply of the model's, and our answer to it. */
typedef struct {
    char *protocol;
    /* The reply as it came, which is what goes back: servers hide reasoning and signatures in it.
     * NULL if it was empty. */
    json_t *message;
    Text text;
    ToolCall *calls;
    size_t call_count;
    bool native; /* the calls came in the protocol's own form, not as text */
    Ending ending;
    int64_t input_tokens, output_tokens;
    bool tokens_estimated;
    char *follow_up; /* what is said after the results; NULL until the turn is over */
} Turn;

typedef struct {
    const char *system, *task;
    const char
        *text_calling; /* how to call tools in plain text, for servers that offer no other way */
    /* Each has "name", "description" and "parameters", and may name a "code_argument" that a fenced
     * block of code can supply. */
    json_t *tools;
    const Turn *turns;
    size_t turn_count;
} Chat;

ToolCall *turn_add_call(Turn *turn, const char *id, const char *name);
/* Takes an object, or a string that holds one. Anything else becomes the call's problem. */
void call_set_arguments(ToolCall *call, json_t *arguments);
void call_set_problem(ToolCall *call, const char *problem);
/* These cover the reply, not the results or the follow-up. */
json_t *turn_to_json(const Turn *turn);
bool turn_from_json(json_t *json, Turn *turn, Error *error);
void turn_free(Turn *turn);

/* The pieces of a conversation as plain text. Turns before `first` are left out. */
void chat_describe_tools(const Chat *chat, Text *text);
void chat_describe_task(const Chat *chat, size_t first, Text *text);
void turn_describe_reply(const Turn *turn, Text *text);
void turn_describe_results(const Turn *turn, Text *text);
/* The first turn to send, so that the request stays within about `tokens`. */
size_t chat_first_fitting(const Chat *chat, int64_t tokens);
int64_t estimate_tokens(size_t bytes);

#endif
