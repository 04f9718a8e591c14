/* Tests which URL and which key are chosen for a language model. No request is sent. */
#include "llm/endpoint.h"
#include "test/unit/check.h"

static void expect(EndpointChoice choice, const char *url, const char *key) {
    Endpoint endpoint;
    assert_true(endpoint_resolve(choice, &endpoint, &(Error){0}));
    char *posted_to = endpoint_url(&endpoint, endpoint.protocol);
    assert_string_equal(posted_to, url);
    free(posted_to);
    assert_string_equal(endpoint.key ? endpoint.key : "none", key);
    endpoint_free(&endpoint);
}

static void set_provider_keys(void) {
    clearenv();
    setenv("OPENAI_API_KEY", "openai", 1);
    setenv("ANTHROPIC_API_KEY", "anthropic", 1);
    setenv("DEEPSEEK_API_KEY", "deepseek", 1);
}

TEST(only_openais_own_url_starts_with_responses) {
    set_provider_keys();
    const char *chat = "https://api.openai.com/v1/chat/completions";
    expect((EndpointChoice){.model = "any", .uses_chat_keys = true}, chat, "openai");
    expect((EndpointChoice){.model = "any", .protocol = "Chat"}, chat, "openai");
    expect((EndpointChoice){.model = "any", .base_url = chat}, chat, "openai");
    expect((EndpointChoice){.model = "any", .provider = "vllm", .protocol = "responses"},
           "http://localhost:8000/v1/responses", "none");
}

TEST(each_provider_gets_its_own_key) {
    set_provider_keys();
    expect((EndpointChoice){.model = "any"}, "https://api.openai.com/v1/responses", "openai");
    expect((EndpointChoice){.model = "claude-any"}, "https://api.anthropic.com/v1/messages",
           "anthropic");
    expect((EndpointChoice){.model = "any", .base_url = "https://API.deepseek.com/"},
           "https://API.deepseek.com/chat/completions", "deepseek");
    expect((EndpointChoice){.model = "any", .provider = "ollama"},
           "http://localhost:11434/v1/chat/completions", "none");
}

TEST(another_host_gets_no_providers_key) {
    set_provider_keys();
    EndpointChoice choice = {
        .model = "any", .provider = "openai", .base_url = "https://other.example"};
    expect(choice, "https://other.example/chat/completions", "none");
    expect((EndpointChoice){.model = "any", .base_url = "http://api.openai.com"},
           "http://api.openai.com/chat/completions", "none");
    setenv("API_KEY", "generic", 1);
    expect(choice, "https://other.example/chat/completions", "generic");
    choice.url_is_stored = true;
    expect(choice, "https://other.example/chat/completions", "none");
}

TEST(a_hosted_provider_without_a_key_is_known_to_lack_it) {
    set_provider_keys();
    Endpoint endpoint;
    assert_true(endpoint_resolve((EndpointChoice){.model = "gemini-any"}, &endpoint, &(Error){0}));
    assert_string_equal(endpoint.missing_key, "GEMINI_API_KEY");
    endpoint_free(&endpoint);
}

RUN_TESTS(CASE(only_openais_own_url_starts_with_responses), CASE(each_provider_gets_its_own_key),
          CASE(another_host_gets_no_providers_key),
          CASE(a_hosted_provider_without_a_key_is_known_to_lack_it))
