/* Declares the options for a language model, and turns them into an endpoint and a client's
 * settings. */
#include "agent/cli/model_options.h"

#include <string.h>

#include "runtime/base/file.h"

void model_options_declare(CommandLine *line, ModelOptions *options) {
    *options = (ModelOptions){.output_tokens = 16000,
                              .context_tokens = 60000,
                              .retries = 5,
                              .timeout_s = 3600,
                              .idle_timeout_s = 600};
    command_line_section(line, "Language model (optional)");
    command_line_option(line, (Option){"--model", 0, "NAME", "The language model to use.",
                                       .text = &options->choice.model, .is_saved = true});
    command_line_option(line, (Option){"--provider", 0, "NAME",
                                       "The provider whose protocol and API key to use. With "
                                       "'file', you copy each request and reply by hand.",
                                       .text = &options->choice.provider, .is_saved = true});
    command_line_option(line, (Option){"--base-url", 0, "URL", "The address of the model's server.",
                                       .text = &options->choice.base_url, .is_saved = true});
    command_line_section(line, "How the model is used");
    command_line_option(
        line, (Option){"--protocol", 0, "NAME",
                       "chat, responses or messages, if the provider's usual one is not wanted.",
                       .text = &options->choice.protocol, .is_saved = true});
    command_line_option(line, (Option){"--output-tokens", 0, "N", "The most tokens in one reply.",
                                       .integer = &options->output_tokens, .min = 1, .max = 1e7,
                                       .is_saved = true});
    command_line_option(line,
                        (Option){"--context-tokens", 0, "N",
                                 "The most tokens in one request. Older turns are left out to fit.",
                                 .integer = &options->context_tokens, .min = 1, .max = 1e8,
                                 .is_saved = true});
    command_line_option(
        line, (Option){"--model-timeout", 0, "SECONDS", "The longest wait for one reply.",
                       .number = &options->timeout_s, .min = 0.001, .max = 1e6, .is_saved = true});
    command_line_option(line, (Option){"--model-idle-timeout", 0, "SECONDS",
                                       "The longest silence in a reply that is streamed.",
                                       .number = &options->idle_timeout_s, .min = 0.001, .max = 1e6,
                                       .is_saved = true});
    command_line_option(line, (Option){"--no-stream", 0, NULL, "Ask for each reply as a whole.",
                                       .flag = &options->never_streams, .is_saved = true});
    command_line_option(line, (Option){"--model-retries", 0, "N",
                                       "How many times a failed request is sent again.",
                                       .integer = &options->retries, .max = 100, .is_saved = true});
    command_line_option(
        line, (Option){"--text-tools", 0, NULL,
                       "Describe the tools in the prompt, for a server that has no tool calls.",
                       .flag = &options->text_tools, .is_saved = true});
    command_line_option(line, (Option){"--extra-body", 0, "JSON",
                                       "A JSON object to merge into each request.",
                                       .text = &options->extra_body, .is_saved = true});
}

/* Responses has none of these, or gives them another form. */
static bool has_chat_keys(json_t *extra_body) {
    static const char chat_keys[] =
        "messages max_tokens max_completion_tokens reasoning_effort response_format stop seed n "
        "frequency_penalty presence_penalty logit_bias logprobs verbosity modalities audio "
        "prediction web_search_options functions function_call tools stream_options";
    const char *key;
    json_t *value;
    json_object_foreach(extra_body, key, value) {
        if (is_listed_word(chat_keys, key))
            return true;
    }
    return member(member(extra_body, "tool_choice"), "function") != NULL;
}

bool model_options_read(const ModelOptions *options, Endpoint *endpoint, ClientOptions *client,
                        Error *error) {
    *client = (ClientOptions){.retries = (int)options->retries,
                              .timeout_s = options->timeout_s,
                              .idle_timeout_s = options->idle_timeout_s,
                              .streams = !options->never_streams,
                              .output_tokens = options->output_tokens,
                              .context_tokens = options->context_tokens,
                              .text_tools = options->text_tools};
    const char *extra = options->extra_body;
    if (extra) {
        client->extra_body = parse_json("--extra-body", extra, strlen(extra), error);
        if (!json_is_object(client->extra_body))
            return FAIL(error, "--extra-body must be a JSON object");
    }
    EndpointChoice choice = options->choice;
    choice.uses_chat_keys = has_chat_keys(client->extra_body);
    return endpoint_resolve(choice, endpoint, error);
}

bool reply_file_read(const char *path, Text *reply, Error *error) {
    enum { MAX_REPLY_BYTES = 4 << 20 };
    if (!file_read(input_path(path), MAX_REPLY_BYTES, reply, error))
        return false;
    return (reply->length && !memchr(reply->data, '\0', reply->length)) ||
           FAIL(error, "%s: is empty, or not UTF-8 text", path);
}
