/* Works out from the options and the environment which server to talk to, and which API key may be
 * sent to it. docs/models.md states the rules. */
#ifndef SONDE_ENDPOINT_H
#define SONDE_ENDPOINT_H

#include "llm/protocol.h"

/* The values of --model, --provider, --base-url and --protocol. Each is NULL if the option was not
 * given. */
typedef struct {
    const char *model, *provider, *base_url, *protocol;
    bool uses_chat_keys; /* --extra-body has keys that only Chat Completions knows */
    /* The URL was read from a run directory, which someone else may have written. Such a URL gets a
     * key only if it is a provider's default URL or the environment names it too. */
    bool url_is_stored;
} EndpointChoice;

typedef struct {
    const char *model; /* NULL if no model is named, and then no other field is set */
    const char *provider;
    const Protocol *protocol; /* NULL for the provider "file" */
    bool
        may_change_protocol; /* between Chat Completions and Responses, as nothing has chosen one */
    char *base_url;          /* without any protocol's path */
    char *origin;            /* scheme://host:port, which holds no secret and is safe to show */
    bool loopback;
    bool caps_completion_tokens; /* the server wants "max_completion_tokens", not "max_tokens" */
    char *key;                   /* NULL if no key may be sent to this URL */
    const char *missing_key;     /* the variable to set, if the server needs a key and has none */
    bool key_withheld;           /* a key is not sent only because the URL is a stored one */
    char **headers;              /* the HTTP headers, which include the key; ends with NULL */
} Endpoint;

/* The caller must free the endpoint, whether or not this succeeds. */
bool endpoint_resolve(EndpointChoice choice, Endpoint *endpoint, Error *error);
/* Returns the URL to which this protocol's requests are posted. The caller frees it. */
char *endpoint_url(const Endpoint *endpoint, const Protocol *protocol);
/* Returns a copy of the text with "[key]" in place of the API key. The caller frees it. */
char *endpoint_redact(const Endpoint *endpoint, const char *text);
/* Removes every provider's key from the environment, so that no program that sonde starts can
 * inherit one. */
void endpoint_forget_keys(void);
void endpoint_free(Endpoint *endpoint);

#endif
