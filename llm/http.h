/* One HTTP POST at a time, on libcurl. Redirects are never followed. */
#ifndef SONDE_HTTP_H
#define SONDE_HTTP_H

#include "runtime/base/text.h"

typedef struct {
    char *origin; /* scheme://host:port; the caller frees it */
    bool loopback;
} Url;

/* Takes http and https, and refuses the parts where a secret could hide: user, query, fragment. */
bool url_parse(const char *text, Url *url, Error *error);

typedef struct Http Http;

typedef struct {
    const char *url;
    char *const *headers; /* NULL-terminated */
    const char *body;
    bool bypass_proxy;
    double timeout_s;
} HttpRequest;

typedef enum { ADVICE_NONE, ADVICE_RETRY, ADVICE_GIVE_UP } RetryAdvice;

typedef struct {
    long status;
    Text body;
    Text request_id;
    double wait_s; /* what the server asks for before a retry; NaN if nothing */
    RetryAdvice advice;
} HttpResponse;

Http *http_open(Error *error);
/* False if no whole response came. Free the response in any case. */
bool http_post(Http *http, HttpRequest request, HttpResponse *response, Error *error);
void http_response_free(HttpResponse *response);
void http_close(Http *http);

#endif
