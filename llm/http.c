/* Uses libcurl's easy interface, with callbacks that collect the body and the headers about
 * retries. A transfer ends early if the body grows too large or the user interrupts sonde. */
#include "llm/http.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "runtime/base/clock.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

enum {
    MAX_BODY_BYTES = 8 << 20,
    MAX_STREAM_BYTES = 256 << 20,
    CONNECT_TIMEOUT_S = 5,
    KEEP_ALIVE_S = 60
};

struct Http {
    CURL *curl; /* reused for every request, so that the connection stays open */
};

/* The state that libcurl's callbacks share during one request. */
typedef struct {
    CURL *curl;
    const HttpRequest *request;
    HttpResponse *response;
    size_t received_bytes;
    double heard_s; /* when the last byte came */
    bool is_idle;
    double precise_wait_s; /* from the retry-after-ms header, or NaN */
    double wait_s;         /* from the Retry-After header, or NaN */
} Exchange;

/* Returns one part of the URL in lower case, or NULL if the URL lacks it. The caller frees it. */
static char *url_part(CURLU *handle, CURLUPart part, unsigned flags) {
    char *found = NULL, *copy = NULL;
    if (curl_url_get(handle, part, &found, flags) == CURLUE_OK)
        copy = copy_string(found);
    curl_free(found);
    if (copy)
        to_lower_case(copy);
    return copy;
}

static bool is_loopback(const char *host) {
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == 127;
    return strings_equal(host, "localhost") || strings_equal(host, "[::1]");
}

/* The error messages never quote the URL, in case it holds a secret. */
bool url_parse(const char *text, Url *url, Error *error) {
    CURLU *handle = curl_url();
    bool parsed = curl_url_set(handle, CURLUPART_URL, text, 0) == CURLUE_OK;
    char *scheme = url_part(handle, CURLUPART_SCHEME, 0);
    char *host = url_part(handle, CURLUPART_HOST, 0);
    char *port = url_part(handle, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    char *user = url_part(handle, CURLUPART_USER, 0);
    bool is_http = strings_equal(scheme, "http") || strings_equal(scheme, "https");
    if (!parsed || !host || !port || !is_http)
        error_set(error, "the base URL must look like https://HOST/PATH or http://HOST:PORT/PATH");
    else if (user || strpbrk(text, "?#"))
        error_set(
            error,
            "the base URL must not hold a user, a password or a query; put the key in API_KEY");
    else
        *url = (Url){format_string("%s://%s:%s", scheme, host, port), is_loopback(host)};
    char *const parts[] = {scheme, host, port, user};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        free(parts[i]);
    curl_url_cleanup(handle);
    return !error_is_set(error);
}

Http *http_open(Error *error) {
    CURL *curl = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_easy_init() : NULL;
    if (!curl) {
        error_set(error, "libcurl could not be initialised");
        return NULL;
    }
    Http *http = NEW(Http);
    http->curl = curl;
    return http;
}

static size_t take_body(char *bytes, size_t size, size_t count, void *context) {
    Exchange *exchange = context;
    HttpListener *listener = exchange->request->listener;
    long status = 0;
    curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
    exchange->heard_s = now_seconds();
    exchange->received_bytes += size * count;
    bool is_stream = status == 200 && listener->take(listener, bytes, size * count);
    if (exchange->received_bytes > (is_stream ? MAX_STREAM_BYTES : MAX_BODY_BYTES))
        return 0;
    if (!is_stream)
        text_add_bytes(&exchange->response->body, bytes, size * count);
    return size * count;
}

static double parse_seconds(const char *value) {
    char *end;
    double seconds = strtod(value, &end);
    bool is_number = end != value && !*end;
    return is_number && seconds >= 0 ? seconds : (double)NAN;
}

/* Retry-After holds either a number of seconds or a date. */
static double parse_retry_after(const char *value) {
    double seconds = parse_seconds(value);
    if (!isnan(seconds))
        return seconds;
    time_t date = curl_getdate(value, NULL);
    if (date < 0)
        return NAN;
    return fmax(0, difftime(date, time(NULL)));
}

static RetryAdvice parse_should_retry(const char *value) {
    if (strings_equal(value, "true"))
        return ADVICE_RETRY;
    return strings_equal(value, "false") ? ADVICE_GIVE_UP : ADVICE_NONE;
}

static void note_header(Exchange *exchange, const char *name, const char *value) {
    HttpResponse *response = exchange->response;
    if (strcasecmp(name, "retry-after-ms") == 0)
        exchange->precise_wait_s = parse_seconds(value) / 1e3;
    else if (strcasecmp(name, "retry-after") == 0)
        exchange->wait_s = parse_retry_after(value);
    else if (strcasecmp(name, "x-should-retry") == 0)
        response->advice = parse_should_retry(value);
    else if (strcasecmp(name, "x-request-id") == 0 || strcasecmp(name, "request-id") == 0)
        text_join(&response->request_id, " ", "%.200s", value);
}

static size_t take_header(char *bytes, size_t size, size_t count, void *context) {
    char *line = format_string("%.*s", (int)(size * count), bytes), *colon = strchr(line, ':');
    line[strcspn(line, "\r\n")] = '\0';
    if (colon && *colon) {
        *colon = '\0';
        note_header(context, line, colon + 1 + strspn(colon + 1, " \t"));
    }
    free(line);
    return size * count;
}

static int stop_if_unwanted(void *context, curl_off_t to_receive, curl_off_t received,
                            curl_off_t to_send, curl_off_t sent) {
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    Exchange *exchange = context;
    HttpListener *listener = exchange->request->listener;
    exchange->is_idle = now_seconds() - exchange->heard_s > exchange->request->idle_timeout_s;
    return interrupted() || exchange->is_idle || !listener->keeps_listening(listener);
}

static void configure(CURL *curl, HttpRequest request, Exchange *exchange) {
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, request.url);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sonde");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    /* The idle timeout alone would never end the wait for a server that sends only blank lines. */
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)fmax(1, request.timeout_s * 1e3));
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEP_ALIVE_S);
    if (request.bypass_proxy)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, stop_if_unwanted);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

bool http_post(Http *http, HttpRequest request, HttpResponse *response, Error *error) {
    *response = (HttpResponse){0};
    Exchange exchange = {.curl = http->curl,
                         .request = &request,
                         .response = response,
                         .heard_s = now_seconds(),
                         .precise_wait_s = NAN,
                         .wait_s = NAN};
    /* An empty Expect header stops libcurl from waiting for "100 Continue" before a large body. */
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (char *const *header = request.headers; *header; header++)
        headers = curl_slist_append(headers, *header);
    configure(http->curl, request, &exchange);
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, headers);
    CURLcode code = curl_easy_perform(http->curl);
    curl_easy_getinfo(http->curl, CURLINFO_RESPONSE_CODE, &response->status);
    curl_slist_free_all(headers);
    response->wait_s = isnan(exchange.precise_wait_s) ? exchange.wait_s : exchange.precise_wait_s;
    if (code == CURLE_WRITE_ERROR || code == CURLE_PEER_FAILED_VERIFICATION)
        response->advice = ADVICE_GIVE_UP;
    /* libcurl reports a write error when take_body rejects a body that is too large. */
    if (code == CURLE_WRITE_ERROR)
        return FAIL(error, "the reply is too large; the limit is %d MiB, or %d for a stream",
                    MAX_BODY_BYTES >> 20, MAX_STREAM_BYTES >> 20);
    if (exchange.is_idle)
        return FAIL(error, "the server was silent for %g s; --model-idle-timeout allows more",
                    request.idle_timeout_s);
    long sent_bytes = 0;
    curl_easy_getinfo(http->curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    response->took_too_long = code == CURLE_OPERATION_TIMEDOUT && sent_bytes > 0;
    if (response->took_too_long)
        return FAIL(error, "the reply was not finished after %.3g s; --model-timeout allows more",
                    request.timeout_s);
    return code == CURLE_OK || FAIL(error, "%s", curl_easy_strerror(code));
}

void http_response_free(HttpResponse *response) {
    text_free(&response->body);
    text_free(&response->request_id);
}

void http_close(Http *http) {
    if (!http)
        return;
    curl_easy_cleanup(http->curl);
    curl_global_cleanup();
    free(http);
}
