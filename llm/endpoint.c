#include "llm/endpoint.h"

#include <ctype.h>
#include <string.h>

#include "llm/http.h"
#include "runtime/base/memory.h"

/* Shorter "keys" are placeholders such as "none", and blotting those out would garble replies. */
enum { SHORTEST_SECRET = 8 };

typedef struct {
    const char *name;
    const Protocol *protocol;
    const char *url, *url_variable, *key_variable;
    const char *model_prefix; /* names the provider when nothing else does */
} Provider;

static const Provider PROVIDERS[] = {
    {"openai", &OPENAI_PROTOCOL, "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY",
     NULL},
    {"anthropic", &ANTHROPIC_PROTOCOL, "https://api.anthropic.com", "ANTHROPIC_BASE_URL",
     "ANTHROPIC_API_KEY", "claude"},
    {"gemini", &OPENAI_PROTOCOL, "https://generativelanguage.googleapis.com/v1beta/openai", NULL,
     "GEMINI_API_KEY", "gemini"},
    {"deepseek", &OPENAI_PROTOCOL, "https://api.deepseek.com", NULL, "DEEPSEEK_API_KEY",
     "deepseek"},
    {"ollama", &OPENAI_PROTOCOL, "http://localhost:11434/v1", NULL, NULL, NULL},
    {"vllm", &OPENAI_PROTOCOL, "http://localhost:8000/v1", NULL, NULL, NULL},
    {"llamacpp", &OPENAI_PROTOCOL, "http://localhost:8080/v1", NULL, NULL, NULL},
};
static const Provider *const OPENAI = &PROVIDERS[0];

static const char *variable(const char *name) {
    const char *value = name ? getenv(name) : NULL;
    return value && value[strspn(value, " \t\r\n")] ? value : NULL;
}

static bool has_origin(const char *url, const char *origin) {
    Url parsed = {0};
    bool same = url && url_parse(url, &parsed, &(Error){0}) && strings_equal(parsed.origin, origin);
    free(parsed.origin);
    return same;
}

static const Provider *named_provider(const char *name, Error *error) {
    Text known = {0};
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        if (strings_equal(PROVIDERS[i].name, name)) {
            text_free(&known);
            return &PROVIDERS[i];
        }
        text_add(&known, "%s, ", PROVIDERS[i].name);
    }
    error_set(error, "unknown provider \"%s\" (known: %sfile)", name, known.data);
    text_free(&known);
    return NULL;
}

static bool owns(const Provider *provider, const char *origin) {
    return has_origin(provider->url, origin) ||
           has_origin(variable(provider->url_variable), origin);
}

static const Provider *provider_at(const char *origin) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (owns(&PROVIDERS[i], origin))
            return &PROVIDERS[i];
    return OPENAI;
}

/* A compatible server that the user has set up wins over a guess from the model's name. */
static const Provider *provider_of(const char *model) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        const Provider *provider = &PROVIDERS[i];
        bool set_up = variable(provider->key_variable) || variable(provider->url_variable);
        if (provider->model_prefix && starts_with(model, provider->model_prefix) &&
            (set_up || !variable(OPENAI->url_variable)))
            return provider;
    }
    return OPENAI;
}

static char *join_url(const char *base, const Protocol *protocol) {
    Text url = {0};
    text_add(&url, "%s", base);
    while (url.length && url.data[url.length - 1] == '/')
        url.data[--url.length] = '\0';
    bool has_version = starts_with(protocol->path, "v1/") && ends_with(url.data, "/v1");
    if (!ends_with(url.data, protocol->path))
        text_add(&url, "/%s", protocol->path + (has_version ? strlen("v1/") : 0));
    return text_take(&url);
}

static char *header_value(const char *name, Error *error) {
    const char *value = variable(name);
    if (!value)
        return NULL;
    value += strspn(value, " \t\r\n");
    size_t length = strlen(value);
    while (isspace((unsigned char)value[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++) {
        if (!isgraph((unsigned char)value[i])) {
            error_set(error, "%s holds a line break or another character that no key has", name);
            return NULL;
        }
    }
    return format_string("%.*s", (int)length, value);
}

/* The variable whose key belongs at this origin, or NULL. */
static const char *key_variable_for(EndpointChoice choice, const Provider *provider, Url url) {
    const char *origin = url.origin;
    bool typed = choice.base_url && !choice.url_is_stored, own = owns(provider, origin);
    const char *generic_url = variable("BASE_URL");
    bool generic = variable("API_KEY") && (generic_url ? has_origin(generic_url, origin)
                                                       : typed || (own && provider->key_variable));
    if (generic && (generic_url || !own))
        return "API_KEY";
    if (own || (typed && choice.provider && url.loopback)) {
        if (variable(provider->key_variable))
            return provider->key_variable;
        if (provider->protocol == &ANTHROPIC_PROTOCOL && variable("ANTHROPIC_AUTH_TOKEN"))
            return "ANTHROPIC_AUTH_TOKEN";
    }
    return generic ? "API_KEY" : NULL;
}

static void build_headers(Endpoint *endpoint, const char *key_variable, Error *error) {
    static const char *const openai_extras[][2] = {{"OPENAI_ORG_ID", "OpenAI-Organization"},
                                                   {"OPENAI_PROJECT_ID", "OpenAI-Project"}};
    size_t count = 0;
    bool anthropic = endpoint->protocol == &ANTHROPIC_PROTOCOL;
    *PUSH(endpoint->headers, count) = copy_string("Content-Type: application/json");
    if (anthropic)
        *PUSH(endpoint->headers, count) = copy_string("anthropic-version: 2023-06-01");
    endpoint->key = header_value(key_variable, error);
    bool bearer = !anthropic || strings_equal(key_variable, "ANTHROPIC_AUTH_TOKEN");
    if (endpoint->key)
        *PUSH(endpoint->headers, count) =
            format_string("%s%s", bearer ? "Authorization: Bearer " : "x-api-key: ", endpoint->key);
    for (size_t i = 0;
         i < COUNT_OF(openai_extras) && strings_equal(key_variable, OPENAI->key_variable); i++) {
        char *value = header_value(openai_extras[i][0], error);
        if (value)
            *PUSH(endpoint->headers, count) = format_string("%s: %s", openai_extras[i][1], value);
        free(value);
    }
    *PUSH(endpoint->headers, count) = NULL;
}

static const char *choose_base_url(EndpointChoice choice, const Provider *provider) {
    const char *own = variable(provider->url_variable);
    const char *const candidates[] = {choice.base_url, choice.provider ? own : NULL,
                                      variable("BASE_URL"), own};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i])
            return candidates[i];
    return provider->url;
}

static bool resolve_server(EndpointChoice choice, Endpoint *endpoint, Error *error) {
    const Provider *provider =
        choice.provider ? named_provider(choice.provider, error) : provider_of(endpoint->model);
    Url url = {0};
    const char *base = provider ? choose_base_url(choice, provider) : NULL;
    if (!provider || !url_parse(base, &url, error))
        return false;
    if (!choice.provider && (choice.base_url || variable("BASE_URL")))
        provider = provider_at(url.origin);
    endpoint->provider = provider->name;
    endpoint->protocol = provider->protocol;
    endpoint->url = join_url(base, provider->protocol);
    endpoint->origin = url.origin;
    endpoint->loopback = url.loopback;
    endpoint->caps_completion_tokens = has_origin(OPENAI->url, url.origin);
    build_headers(endpoint, key_variable_for(choice, provider, url), error);
    choice.url_is_stored = false;
    endpoint->key_withheld = !endpoint->key && key_variable_for(choice, provider, url);
    if (!endpoint->key && has_origin(provider->url, url.origin))
        endpoint->missing_key = provider->key_variable;
    return !error_is_set(error);
}

bool endpoint_resolve(EndpointChoice choice, Endpoint *endpoint, Error *error) {
    *endpoint = (Endpoint){.model = choice.model ? choice.model : variable("BASE_MODEL")};
    if (strings_equal(choice.provider, "file")) {
        *endpoint =
            (Endpoint){.model = choice.model ? choice.model : "unnamed", .provider = "file"};
        return true;
    }
    if (endpoint->model)
        return resolve_server(choice, endpoint, error);
    return (!choice.provider && !choice.base_url) ||
           FAIL(error, "name a model too, with --model or BASE_MODEL");
}

char *endpoint_redact(const Endpoint *endpoint, const char *text) {
    Text redacted = {0};
    size_t length = endpoint->key ? strlen(endpoint->key) : 0;
    for (const char *found; length >= SHORTEST_SECRET && (found = strstr(text, endpoint->key));
         text = found + length)
        text_add(&redacted, "%.*s[key]", (int)(found - text), text);
    text_add(&redacted, "%s", text);
    return text_take(&redacted);
}

void endpoint_forget_keys(void) {
    unsetenv("API_KEY");
    unsetenv("ANTHROPIC_AUTH_TOKEN");
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (PROVIDERS[i].key_variable)
            unsetenv(PROVIDERS[i].key_variable);
}

void endpoint_free(Endpoint *endpoint) {
    for (char **header = endpoint->headers; header && *header; header++)
        free(*header);
    free(endpoint->headers);
    free(endpoint->url);
    free(endpoint->origin);
    free(endpoint->key);
    *endpoint = (Endpoint){0};
}
