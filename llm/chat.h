/* A conversation with a language model, in a form that belongs to no provider. Each Protocol
 * translates between this form and its own requests and replies. */
#ifndef SONDE_CHAT_H
#define SONDE_CHAT_H

#include "runtime/base/json.h"

enum { MAX_CALLS_PER_TURN = 64 };

/* One call that the model made to a tool, and the result that sonde gave it. */
typedef struct {
    char *id, *name;
    json_t *arguments; /* always a JSON object, which is empty if the arguments were unreadable */
    char *problem;     /* why the call is malformed and must not be run; NULL for a valid call */
    char *result;      /* NULL until the call has been answered */
    bool failed;       /* the result is an error message */
} ToolCall;

/* Why a reply ended: the model finished, reached the token limit, or declined to answer. */
typedef enum { ENDING_COMPLETE, ENDING_CUT_OFF, ENDING_REFUSED } Ending;

/* One reply from the model, together with sonde's answer to it. */
typedef struct {
    char *protocol; /* the name of the Protocol that read the reply, or "file" */
    /* The reply in the protocol's own form, or NULL if it was empty. Later requests send this back,
     * because servers put the model's reasoning and signatures in it and expect to see them again.
     */
    json_t *message;
    Text text;
    ToolCall *calls;
    size_t call_count;
    bool native; /* the calls came in the protocol's fields for tool calls, not in the text */
    Ending ending;
    int64_t input_tokens, output_tokens;
    bool tokens_estimated; /* no counts were reported, so they were estimated from the lengths */
    char *follow_up;       /* sonde's message after the results; NULL until the turn is over */
} Turn;

typedef struct {
    const char *system, *task; /* the system prompt, and the first user message */
    /* Instructions for calling tools in plain text, used when the server has no tool calls. */
    const char *text_calling;
    /* An array of tools, each with a "name", a "description" and a JSON schema in "parameters". A
     * tool may name one argument in "code_argument", which a fenced code block can then supply. */
    json_t *tools;
    const Turn *turns;
    size_t turn_count;
} Chat;

/* Appends a call with no arguments. A NULL id or name becomes "". */
ToolCall *turn_add_call(Turn *turn, const char *id, const char *name);
/* Sets the arguments from a JSON object, or from a string that holds one. Missing or blank
 * arguments count as an empty object, and any other value sets the call's `problem`. */
void call_set_arguments(ToolCall *call, json_t *arguments);
void call_set_problem(ToolCall *call, const char *problem);
/* The JSON form of a turn holds the model's reply, but not the calls' results or the follow-up. */
json_t *turn_to_json(const Turn *turn);
bool turn_from_json(json_t *json, Turn *turn, Error *error);
void turn_free(Turn *turn);

/* Appends the instructions for calling tools in text, and a description of each tool. */
void chat_describe_tools(const Chat *chat, Text *text);
/* Appends the task. `first` is the index of the first turn that will be sent; if it is not 0, a
 * note tells the model that earlier turns are left out. */
void chat_describe_task(const Chat *chat, size_t first, Text *text);
/* Appends the model's reply as plain text, with its native tool calls written as JSON. */
void turn_describe_reply(const Turn *turn, Text *text);
/* Appends the result of each call, and then the follow-up. */
void turn_describe_results(const Turn *turn, Text *text);
/* Which turns of a long conversation are sent. */
typedef struct {
    size_t first;      /* the index of the oldest */
    size_t cut_before; /* the index of the turn whose request was the first to begin there */
} ChatWindow;
/* Keeps a request within about `tokens`, and always has the newest turn. Half of the room is freed
 * at once, so that the requests after it begin alike, and a server can cache them. */
ChatWindow chat_window(const Chat *chat, int64_t tokens);
/* Parses a server's JSON, or returns NULL. A NUL in a string becomes the replacement character. */
json_t *parse_with_nuls(const char *text);
/* Estimates how many tokens a text of this length takes. */
int64_t estimate_tokens(size_t bytes);

#endif
