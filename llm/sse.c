/* A line ends with CR, LF or both, and an empty line ends an event. An event that is never ended is
 * never returned. */
#include "llm/sse.h"

#include <string.h>

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

static void take_field(SseReader *reader, const char *line) {
    if (!starts_with(line, "data:") && !strings_equal(line, "data"))
        return;
    const char *value = line + strlen("data");
    value += *value == ':';
    value += *value == ' ';
    text_add(&reader->data, "%s%s", reader->has_data ? "\n" : "", value);
    reader->has_data = true;
}

static char *end_line(SseReader *reader) {
    const char *line = text_string(&reader->line);
    if (!reader->has_read_a_line && starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    reader->has_read_a_line = true;
    bool ends_event = !*line && reader->has_data;
    take_field(reader, line);
    text_free(&reader->line);
    if (!ends_event)
        return NULL;
    reader->has_data = false;
    return text_take(&reader->data);
}

char *sse_next(SseReader *reader, const char **at, const char *end) {
    char *data = NULL;
    while (!data && *at < end) {
        const char *start = *at + (reader->follows_return && **at == '\n'), *stop = start;
        while (stop < end && *stop != '\r' && *stop != '\n')
            stop++;
        text_add_bytes(&reader->line, start, (size_t)(stop - start));
        reader->follows_return = stop < end && *stop == '\r';
        *at = stop + (stop < end);
        if (stop < end)
            data = end_line(reader);
    }
    return data;
}

void sse_free(SseReader *reader) {
    text_free(&reader->line);
    text_free(&reader->data);
}
