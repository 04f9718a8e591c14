/* Sends one HTTP POST at a time, using libcurl. Redirects are never followed, because that could
 * send the API key to another host. */
#ifndef SONDE_HTTP_H
#define SONDE_HTTP_H

#include "runtime/base/text.h"

typedef struct {
    char *origin; /* scheme://host:port; the caller frees it */
    bool loopback;
} Url;

/* Parses an http or https URL. A user name, a query or a fragment is an error, because it could
 * hold a secret that would then be saved with the run. */
bool url_parse(const char *text, Url *url, Error *error);

typedef struct Http Http;

/* Sees a body of status 200 as it arrives. To give it state, embed it as the first member of a
 * larger struct. */
typedef struct HttpListener HttpListener;
struct HttpListener {
    /* Returns true once it knows that it keeps all that matters, and the response need not. */
    bool (*take)(HttpListener *self, const char *bytes, size_t count);
    /* This is called at least once a second, and returns false if no more bytes are wanted. */
    bool (*keeps_listening)(HttpListener *self);
};

typedef struct {
    const char *url;
    char *const *headers; /* lines of the form "Name: value", ending with NULL */
    const char *body;
    bool bypass_proxy;
    double timeout_s, idle_timeout_s; /* for the whole transfer; with no byte of it */
    HttpListener *listener;
} HttpRequest;

/* Whether a request should be retried, whatever its status. The advice comes from the server's
 * x-should-retry header, or from a failure that would only happen again. */
typedef enum { ADVICE_NONE, ADVICE_RETRY, ADVICE_GIVE_UP } RetryAdvice;

typedef struct {
    long status;
    Text body;
    Text request_id; /* the server's id for the request, which its support staff can look up */
    double wait_s;   /* the wait that the server asks for before a retry, or NaN */
    RetryAdvice advice;
    bool took_too_long; /* `timeout_s` passed */
} HttpResponse;

Http *http_open(Error *error);
/* Returns true if a complete response arrived, whatever its status. The caller must free the
 * response, whether or not this succeeds. */
bool http_post(Http *http, HttpRequest request, HttpResponse *response, Error *error);
void http_response_free(HttpResponse *response);
void http_close(Http *http);

#endif
