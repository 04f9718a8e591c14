/* Runs a conversation until its caller is satisfied. One client serves all turns, so that what it
 * has learned about the server, such as a parameter that is refused, is not forgotten. */
#include "llm/dialogue.h"

#include <string.h>

#include "llm/paste.h"
#include "runtime/base/memory.h"

static void deliver(Dialogue *dialogue, Turn *turn) {
    dialogue->take_reply(dialogue, turn);
    turn_free(turn);
}

static DialogueEnd run_with_saved_replies(Dialogue *dialogue, ModelAccess model, char **request) {
    Chat chat;
    for (size_t used = 0; dialogue->next_request(dialogue, &chat); used++) {
        char *text = paste_request(&chat, model.client.context_tokens);
        if (used == model.saved_reply_count) {
            *request = text;
            return DIALOGUE_NEEDS_REPLY;
        }
        Turn turn = paste_read_reply(&chat, &model.saved_replies[used], strlen(text));
        free(text);
        deliver(dialogue, &turn);
    }
    return DIALOGUE_FINISHED;
}

static DialogueEnd run_with_server(Dialogue *dialogue, ModelAccess model, Error *error) {
    Client *client = NULL;
    bool answered = true;
    Chat chat;
    while (answered && dialogue->next_request(dialogue, &chat)) {
        if (!client)
            client = client_open(model.endpoint, model.client, dialogue->reporter, error);
        Turn turn = {0};
        answered = client && client_ask(client, &chat, dialogue->deadline, &turn, error);
        if (answered)
            deliver(dialogue, &turn);
        else
            turn_free(&turn);
    }
    client_close(client);
    return answered ? DIALOGUE_FINISHED : DIALOGUE_FAILED;
}

DialogueEnd dialogue_run(Dialogue *dialogue, ModelAccess model, char **request, Error *error) {
    *request = NULL;
    if (model.endpoint->protocol)
        return run_with_server(dialogue, model, error);
    return run_with_saved_replies(dialogue, model, request);
}
