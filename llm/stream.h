/* Builds, from the events of a streamed reply, the body that the server would have sent at once. So
 * reading a reply, and blotting the key out of it, are the same whether or not it was streamed. */
#ifndef SONDE_STREAM_H
#define SONDE_STREAM_H

#include "llm/sse.h"
#include "runtime/base/json.h"

typedef struct Stream Stream;
/* A protocol's part: it adds one event to `body`, and sets `is_closed` at the closing one. */
typedef void TakeEvent(Stream *stream, json_t *event);

struct Stream {
    TakeEvent *take_event;
    SseReader reader;
    json_t *body;
    json_t *parts;    /* by their keys, the objects that stream_part has made */
    json_t *unjoined; /* [OBJECT, KEY] for each string that is still a list of pieces */
    size_t event_count;
    size_t generated_bytes; /* of text, reasoning and arguments */
    bool is_closed, is_damaged;
};

Stream stream_open(TakeEvent *take_event);
void stream_feed(Stream *stream, const char *bytes, size_t count);
/* Returns the body, or NULL unless the stream was whole. The caller releases it. */
json_t *stream_finish(Stream *stream);
void stream_free(Stream *stream);

/* The functions below are for protocols. */

/* Returns the part of the reply that the server calls by this key. A new one is added to `list`. */
json_t *stream_part(Stream *stream, json_t *list, const char *key);
/* Appends a piece to a string of the object's. Anything but a string is ignored. */
void stream_append(Stream *stream, json_t *object, const char *key, json_t *piece);
/* Ends the stream with this as its whole body. */
void stream_close_with(Stream *stream, json_t *body);

#endif
