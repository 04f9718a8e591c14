/* Runs a conversation: it asks the model, hands the reply to the caller, and repeats. It is used
 * both when a model drives a measurement and when one reviews a diagnosis. Replies come from a
 * server or, with the provider "file", from texts that a person has saved. */
#ifndef SONDE_DIALOGUE_H
#define SONDE_DIALOGUE_H

#include "llm/client.h"

/* Where a model's replies come from. */
typedef struct {
    const Endpoint *endpoint;
    ClientOptions client;
    const Text *saved_replies; /* for the provider "file": the replies to the next requests */
    size_t saved_reply_count;
} ModelAccess;

/* The caller's side of a conversation. To give it state, embed it as the first member of a larger
 * struct. */
typedef struct Dialogue Dialogue;
struct Dialogue {
    /* Fills `chat` with the conversation so far, or returns false if no further reply is wanted. */
    bool (*next_request)(Dialogue *self, Chat *chat);
    /* Acts on a reply. It may move the turn's contents away, and leave a zeroed turn behind. */
    void (*take_reply)(Dialogue *self, Turn *turn);
    double deadline;    /* the value of now_seconds() by which every reply must have come */
    Reporter *reporter; /* gets a progress message for each retry; may be NULL */
};

typedef enum {
    DIALOGUE_FINISHED,    /* the caller wanted no further reply */
    DIALOGUE_NEEDS_REPLY, /* the saved replies ran out, and `request` is set */
    DIALOGUE_FAILED,      /* the server gave no reply, and `error` is set */
} DialogueEnd;

/* Runs the conversation to its end. For DIALOGUE_NEEDS_REPLY, `request` gets the text that a person
 * must give to the model. The caller frees that text. */
DialogueEnd dialogue_run(Dialogue *dialogue, ModelAccess model, char **request, Error *error);

#endif
