/* Reads server-sent events from bytes that arrive in pieces of any size. Only an event's data is
 * kept, since every protocol repeats the event's name there. */
#ifndef SONDE_SSE_H
#define SONDE_SSE_H

#include "runtime/base/text.h"

/* A zeroed reader is at the start of a stream. */
typedef struct {
    Text line, data;
    bool has_data, follows_return, has_read_a_line;
} SseReader;

/* Takes bytes from `*at` on, up to the end of the next event. Returns that event's data, which the
 * caller frees, or NULL once the bytes have run out. */
char *sse_next(SseReader *reader, const char **at, const char *end);
void sse_free(SseReader *reader);

#endif
