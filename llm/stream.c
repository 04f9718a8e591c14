/* A string's pieces are joined only at the end, so the work grows no faster than the reply. Events
 * that every protocol has alike, the errors and "[DONE]", are handled here. */
#include "llm/stream.h"

#include <string.h>

#include "llm/chat.h"
#include "runtime/base/memory.h"

Stream stream_open(TakeEvent *take_event) {
    return (Stream){.take_event = take_event,
                    .body = json_object(),
                    .parts = json_object(),
                    .unjoined = json_array()};
}

json_t *stream_part(Stream *stream, json_t *list, const char *key) {
    if (!json_object_get(stream->parts, key)) {
        json_object_set_new(stream->parts, key, json_object());
        json_array_append(list, json_object_get(stream->parts, key));
    }
    return json_object_get(stream->parts, key);
}

void stream_append(Stream *stream, json_t *object, const char *key, json_t *piece) {
    if (!json_is_string(piece) || !json_is_object(object))
        return;
    json_t *present = json_object_get(object, key);
    if (!json_is_array(present)) {
        json_object_set_new(object, key,
                            json_pack("[O*]", json_is_string(present) ? present : NULL));
        json_array_append_new(stream->unjoined, json_pack("[Os]", object, key));
    }
    json_array_append(json_object_get(object, key), piece);
    stream->generated_bytes += json_string_length(piece);
}

void stream_close_with(Stream *stream, json_t *body) {
    json_incref(body);
    json_decref(stream->body);
    stream->body = body;
    stream->is_closed = true;
}

static void take_data(Stream *stream, const char *data) {
    stream->event_count++;
    bool is_done = strings_equal(data, "[DONE]");
    json_t *event = is_done ? json_pack("{sb}", "is_done", true) : parse_with_nuls(data);
    if (!json_is_object(event))
        stream->is_damaged = true;
    else if (member(event, "error"))
        stream_close_with(stream, event);
    else
        stream->take_event(stream, event);
    json_decref(event);
}

void stream_feed(Stream *stream, const char *bytes, size_t count) {
    const char *end = bytes + count;
    for (char *data; !stream->is_closed && (data = sse_next(&stream->reader, &bytes, end));) {
        if (*data)
            take_data(stream, data);
        free(data);
    }
}

json_t *stream_finish(Stream *stream) {
    for (size_t i = 0; i < json_array_size(stream->unjoined); i++) {
        json_t *place = json_array_get(stream->unjoined, i), *object = json_array_get(place, 0);
        const json_t *pieces = json_object_get(object, string_at(place, 1));
        Text text = {0};
        for (size_t j = 0; string_at(pieces, j); j++)
            text_add(&text, "%s", string_at(pieces, j));
        if (json_is_array(pieces))
            put_string(object, string_at(place, 1), text_string(&text));
        text_free(&text);
    }
    json_array_clear(stream->unjoined);
    return stream->is_closed && !stream->is_damaged ? json_incref(stream->body) : NULL;
}

void stream_free(Stream *stream) {
    sse_free(&stream->reader);
    json_decref(stream->body);
    json_decref(stream->parts);
    json_decref(stream->unjoined);
}
