/* Joins the prompts, the descriptions of the tools and the earlier turns under plain headings. Tool
 * calls in a saved answer are found by recover_calls. */
#include "llm/paste.h"

#include "llm/recover.h"
#include "runtime/base/memory.h"

char *paste_request(const Chat *chat, int64_t context_tokens) {
    size_t first = chat_window(chat, context_tokens).first;
    Text text = {0};
    text_add(&text, "%s", chat->system);
    chat_describe_tools(chat, &text);
    text_add(&text, "\n");
    chat_describe_task(chat, first, &text);
    for (size_t i = first; i < chat->turn_count; i++) {
        text_add(&text, "\n\n======== Your turn %zu ========\n\n", i + 1);
        turn_describe_reply(&chat->turns[i], &text);
        text_add(&text, "\n\n======== Results of turn %zu ========\n\n", i + 1);
        turn_describe_results(&chat->turns[i], &text);
    }
    if (chat->turn_count)
        text_add(&text, "\n\n======== Now write your turn %zu ========\n", chat->turn_count + 1);
    else
        text_add(&text, "\n\n======== Now write your reply ========\n");
    return text_take(&text);
}

Turn paste_read_reply(const Chat *chat, const Text *reply, size_t request_bytes) {
    Turn turn = {.protocol = copy_string("file"),
                 .input_tokens = estimate_tokens(request_bytes),
                 .output_tokens = estimate_tokens(reply->length),
                 .tokens_estimated = true};
    text_add_utf8(&turn.text, text_string(reply), reply->length);
    recover_calls(&turn, chat->tools);
    return turn;
}
