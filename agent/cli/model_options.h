/* The options that name a language model and its server. */
#ifndef SONDE_MODEL_OPTIONS_H
#define SONDE_MODEL_OPTIONS_H

#include "agent/cli/command_line.h"
#include "llm/client.h"

typedef struct {
    EndpointChoice choice;
    const char *extra_body;
    int64_t output_tokens, context_tokens, retries;
    double timeout_s, idle_timeout_s;
    bool text_tools, never_streams;
} ModelOptions;

void model_options_declare(CommandLine *line, ModelOptions *options);
/* Completes the options from the environment. Whether or not this succeeds, free the endpoint and
 * release the client's `extra_body`. */
bool model_options_read(const ModelOptions *options, Endpoint *endpoint, ClientOptions *client,
                        Error *error);
/* Reads the file of --reply, in which a person has saved the model's answer. */
bool reply_file_read(const char *path, Text *reply, Error *error);

#endif
