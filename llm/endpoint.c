/* Chooses a provider from a table, then a base URL, and then a key. URLs are compared by origin
 * (scheme, host and port), so that a key meant for one server is never sent to another. */
#include "llm/endpoint.h"

#include <ctype.h>
#include <string.h>

#include "llm/http.h"
#include "runtime/base/memory.h"

/* A key shorter than this is a placeholder such as "none". It is not redacted, because that would
 * also replace ordinary words in the model's replies. */
enum { SHORTEST_SECRET = 8 };

typedef struct {
    const char *name;
    const Protocol *protocol;
    const char *url;                         /* the default base URL */
    const char *url_variable, *key_variable; /* names of environment variables; each may be NULL */
    const char *model_prefix; /* without --provider, a model named like this selects the provider */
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

/* Returns the value of an environment variable, or NULL if it is unset or blank or `name` is NULL.
 */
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

static bool is_providers_origin(const Provider *provider, const char *origin) {
    return has_origin(provider->url, origin) ||
           has_origin(variable(provider->url_variable), origin);
}

static const Provider *provider_for_origin(const char *origin) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++)
        if (is_providers_origin(&PROVIDERS[i], origin))
            return &PROVIDERS[i];
    return OPENAI;
}

/* Guesses the provider from the start of the model's name. The guess is not used if the user has
 * set OPENAI_BASE_URL and none of that provider's variables, because the model is then probably
 * served at that URL. */
static const Provider *provider_for_model(const char *model) {
    for (size_t i = 0; i < COUNT_OF(PROVIDERS); i++) {
        const Provider *provider = &PROVIDERS[i];
        bool set_up = variable(provider->key_variable) || variable(provider->url_variable);
        if (provider->model_prefix && starts_with(model, provider->model_prefix) &&
            (set_up || !variable(OPENAI->url_variable)))
            return provider;
    }
    return OPENAI;
}

/* A "/v1" that the base ends with is not repeated. */
char *endpoint_url(const Endpoint *endpoint, const Protocol *protocol) {
    const char *path = protocol->path;
    if (starts_with(path, "v1/") && ends_with(endpoint->base_url, "/v1"))
        path += strlen("v1/");
    return format_string("%s/%s", endpoint->base_url, path);
}

/* Sets `base_url`. Returns the protocol whose whole path the given URL ends with, or NULL. */
static const Protocol *take_base_url(const char *given, Endpoint *endpoint) {
    char *url = endpoint->base_url = copy_string(given);
    while (ends_with(url, "/"))
        url[strlen(url) - 1] = '\0';
    for (const Protocol *const *each = PROTOCOLS; *each; each++) {
        size_t length = strlen(url) - strlen((*each)->path);
        if (ends_with(url, (*each)->path) && length > strlen("https://") &&
            url[length - 1] == '/') {
            url[length - 1] = '\0';
            return *each;
        }
    }
    return NULL;
}

static const Protocol *named_protocol(const char *name, Error *error) {
    for (const Protocol *const *each = PROTOCOLS; *each; each++)
        if (strcasecmp(name, (*each)->title) == 0)
            return *each;
    error_set(error, "--protocol must be chat, responses or messages");
    return NULL;
}

static void choose_protocol(EndpointChoice choice, const Provider *provider, const char *base,
                            Endpoint *endpoint, Error *error) {
    const Protocol *chosen = take_base_url(base, endpoint);
    if (choice.protocol)
        chosen = named_protocol(choice.protocol, error);
    endpoint->protocol = chosen ? chosen : provider->protocol;
    endpoint->may_change_protocol =
        !chosen && provider->protocol == &OPENAI_PROTOCOL && !choice.uses_chat_keys;
    if (endpoint->may_change_protocol && has_origin(OPENAI->url, endpoint->origin))
        endpoint->protocol = &RESPONSES_PROTOCOL;
}

/* Returns a copy of an environment variable's value without the white space around it, or NULL. A
 * line break inside the value is an error, because it would start a new HTTP header. */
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
            error_set(
                error,
                "%s holds a line break, a space or another character that is not valid in a key",
                name);
            return NULL;
        }
    }
    return format_string("%.*s", (int)length, value);
}

/* Returns the name of the provider's own key variable if it is set, or else NULL. */
static const char *own_key_variable(const Provider *provider) {
    if (variable(provider->key_variable))
        return provider->key_variable;
    if (provider->protocol == &ANTHROPIC_PROTOCOL && variable("ANTHROPIC_AUTH_TOKEN"))
        return "ANTHROPIC_AUTH_TOKEN";
    return NULL;
}

/* Returns the name of the variable whose key may be sent to this URL, or NULL if none may. */
static const char *key_variable_for(EndpointChoice choice, const Provider *provider, Url url) {
    bool is_typed = choice.base_url && !choice.url_is_stored;
    bool is_providers = is_providers_origin(provider, url.origin);
    bool has_generic_key = variable("API_KEY") != NULL;
    const char *generic_url = variable("BASE_URL");
    /* If BASE_URL is set, API_KEY goes to that URL and to no other. */
    if (has_generic_key && has_origin(generic_url, url.origin))
        return "API_KEY";
    bool generic_key_is_unbound = has_generic_key && !generic_url;
    if (generic_key_is_unbound && is_typed && !is_providers)
        return "API_KEY";
    /* A loopback URL that is typed together with --provider is a local proxy for that provider. */
    bool is_local_proxy = is_typed && choice.provider && url.loopback;
    if ((is_providers || is_local_proxy) && own_key_variable(provider))
        return own_key_variable(provider);
    /* API_KEY stands in for a provider's missing key. A local provider, which has no key variable,
     * gets it only if the user typed the URL. */
    if (generic_key_is_unbound && is_providers && (is_typed || provider->key_variable))
        return "API_KEY";
    return NULL;
}

static void build_headers(Endpoint *endpoint, const char *key_variable, Error *error) {
    static const struct {
        const char *variable, *header;
    } openai_extras[] = {{"OPENAI_ORG_ID", "OpenAI-Organization"},
                         {"OPENAI_PROJECT_ID", "OpenAI-Project"}};
    size_t count = 0;
    *PUSH(endpoint->headers, count) = copy_string("Content-Type: application/json");
    if (endpoint->protocol->version_header)
        *PUSH(endpoint->headers, count) = copy_string(endpoint->protocol->version_header);
    endpoint->key = header_value(key_variable, error);
    bool is_token = strings_equal(key_variable, "ANTHROPIC_AUTH_TOKEN");
    if (endpoint->key)
        *PUSH(endpoint->headers, count) = format_string(
            "%s%s", is_token ? BEARER_HEADER : endpoint->protocol->key_header, endpoint->key);
    /* The ids of an OpenAI account go only where that account's key goes. */
    bool has_openai_key = strings_equal(key_variable, OPENAI->key_variable);
    for (size_t i = 0; has_openai_key && i < COUNT_OF(openai_extras); i++) {
        char *value = header_value(openai_extras[i].variable, error);
        if (value)
            *PUSH(endpoint->headers, count) =
                format_string("%s: %s", openai_extras[i].header, value);
        free(value);
    }
    *PUSH(endpoint->headers, count) = NULL;
}

/* The provider's URL variable comes before BASE_URL only if the user named the provider. */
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
    const Provider *provider;
    if (choice.provider)
        provider = named_provider(choice.provider, error);
    else
        provider = provider_for_model(endpoint->model);
    if (!provider)
        return false;
    Url url = {0};
    const char *base = choose_base_url(choice, provider);
    if (!url_parse(base, &url, error))
        return false;
    if (!choice.provider && (choice.base_url || variable("BASE_URL")))
        provider = provider_for_origin(url.origin);
    endpoint->provider = provider->name;
    endpoint->origin = url.origin;
    choose_protocol(choice, provider, base, endpoint, error);
    endpoint->loopback = url.loopback;
    endpoint->caps_completion_tokens = has_origin(OPENAI->url, url.origin);
    build_headers(endpoint, key_variable_for(choice, provider, url), error);
    /* Find out whether the same URL would have been given a key if the user had typed it. */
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
    if (choice.provider || choice.base_url || choice.protocol)
        return FAIL(
            error,
            "a provider, a protocol or a base URL was given, but no model; name one with --model "
            "or BASE_MODEL");
    return true;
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
    free(endpoint->base_url);
    free(endpoint->origin);
    free(endpoint->key);
    *endpoint = (Endpoint){0};
}
