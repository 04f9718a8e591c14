/* Which server to talk to, and which key may go there. docs/models.md states the rules. */
#ifndef SONDE_ENDPOINT_H
#define SONDE_ENDPOINT_H

#include "llm/protocol.h"

/* What the user asked for; NULL where they said nothing. The environment fills the rest. */
typedef struct {
    const char *model, *provider, *base_url;
    bool url_is_stored; /* it was read from a file, not typed, so it earns no key */
} EndpointChoice;

typedef struct {
    const char *model; /* NULL if none is named, and then nothing else is set */
    const char *provider;
    const Protocol *protocol; /* NULL for the provider "file" */
    char *url;                /* where requests go */
    char *origin;             /* scheme://host:port, which is safe to show */
    bool loopback;
    bool caps_completion_tokens;
    char *key;               /* NULL if there is none for this URL */
    const char *missing_key; /* the variable to set, if this URL is useless without */
    bool key_withheld;       /* there is one that would go to this URL if it had been typed */
    char **headers;          /* NULL-terminated; these hold the key */
} Endpoint;

/* Free the endpoint whether or not this succeeds. */
bool endpoint_resolve(EndpointChoice choice, Endpoint *endpoint, Error *error);
/* A copy of the text with the key blotted out. The caller frees it. */
char *endpoint_redact(const Endpoint *endpoint, const char *text);
/* Takes every provider's key out of the environment, so that no program inherits one. */
void endpoint_forget_keys(void);
void endpoint_free(Endpoint *endpoint);

#endif
