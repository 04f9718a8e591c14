/* Loads the whole file, drops a last line that was cut short, and applies the other lines one by
 * one. Blank lines are skipped. Any other line that is not a valid event is an error. */
#include "agent/ledger/transcript.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "agent/common/version.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_TRANSCRIPT_BYTES = 1 << 30 };

char *transcript_path(const char *path) {
    return directory_exists(path) ? format_string("%s/transcript.jsonl", path) : copy_string(path);
}

static size_t line_length(const Text *text, size_t offset) {
    const char *end = memchr(text->data + offset, '\n', text->length - offset);
    return end ? (size_t)(end - text->data) - offset : text->length - offset;
}

static bool is_blank(const char *line, size_t length) { return strspn(line, " \t\r") >= length; }

static bool apply_line(const char *line, size_t length, bool is_first, EventReader *reader,
                       Error *error) {
    json_error_t problem;
    json_t *event = json_loadb(line, length, JSON_REJECT_DUPLICATES, &problem);
    if (!event && !is_first)
        return FAIL(error, "the line is not JSON: %s", problem.text);
    if (!event)
        return FAIL(error, "the file is not a sonde transcript: %s", problem.text);
    bool ok = reader->take(reader, event, error);
    json_decref(event);
    return ok;
}

/* A run that is killed can leave its last line unfinished, and after a power cut that line may be
 * zeros. A last line that is valid JSON is kept even if it has no newline. */
static void drop_unfinished_line(Transcript *transcript) {
    Text *text = &transcript->text;
    const char *newline = memrchr(text->data, '\n', text->length);
    size_t whole = newline ? (size_t)(newline - text->data) + 1 : 0;
    size_t rest = text->length - whole;
    json_t *event = json_loadb(text->data + whole, rest, 0, NULL);
    if (whole && !event) {
        transcript->cut_mid_line = !is_blank(text->data + whole, rest);
        text->length = whole;
        transcript->file_bytes -= rest;
    }
    json_decref(event);
}

static bool read_file(const char *file, Transcript *transcript, EventReader *reader, Error *error) {
    const Text *text = &transcript->text;
    if (!file_read_text(file, MAX_TRANSCRIPT_BYTES, &transcript->text, error))
        return false;
    /* The file can be longer than the text, because file_read drops a byte order mark. */
    struct stat status;
    bool is_regular = stat(file, &status) == 0 && S_ISREG(status.st_mode);
    transcript->file_bytes = is_regular ? (size_t)status.st_size : text->length;
    if (text->length)
        drop_unfinished_line(transcript);
    size_t events = 0;
    for (size_t offset = 0, line = 1; offset < text->length; line++) {
        size_t length = line_length(text, offset);
        if (!is_blank(text->data + offset, length) &&
            !apply_line(text->data + offset, length, events++ == 0, reader, error))
            return FAIL_WITHIN(error, "%s:%zu", file, line);
        offset += length + 1;
    }
    return events ||
           FAIL(error, "%s:1: the transcript is empty, so the run never began; start it again",
                file);
}

bool transcript_read_events(const char *path, Transcript *transcript, EventReader *reader,
                            Error *error) {
    char *file = transcript_path(path);
    *transcript = (Transcript){0};
    bool ok = read_file(file, transcript, reader, error);
    free(file);
    return ok;
}

typedef struct {
    EventReader reader;
    Ledger *ledger;
} LedgerReader;

static bool apply_to_ledger(EventReader *self, json_t *event, Error *error) {
    if (strings_equal(string_in(event, "event"), "tuning"))
        return FAIL(error, "this is the transcript of 'sonde tune', which measures no quantity");
    return ledger_apply(((LedgerReader *)self)->ledger, event, error);
}

bool transcript_read(const char *path, Transcript *transcript, Ledger *ledger, Error *error) {
    LedgerReader reader = {{apply_to_ledger}, ledger};
    return transcript_read_events(path, transcript, &reader.reader, error);
}

bool transcript_mend(const Transcript *transcript, int descriptor, Error *error) {
    bool has_newline = transcript->text.data[transcript->text.length - 1] == '\n';
    return (ftruncate(descriptor, (off_t)transcript->file_bytes) == 0 &&
            (has_newline || file_write_all(descriptor, "\n", 1))) ||
           FAIL(error, "transcript.jsonl: %s", strerror(errno));
}

json_t *transcript_opening(const char *name, int format) {
    char stamp[32];
    struct tm now;
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&(time_t){time(NULL)}, &now));
    return json_pack("{ss si ss ss}", "event", name, "format", format, "sonde", SONDE_VERSION,
                     "time", stamp);
}

json_t *transcript_next(const Transcript *transcript, size_t *offset) {
    json_t *event = NULL;
    while (!event && *offset < transcript->text.length) {
        size_t length = line_length(&transcript->text, *offset);
        event = json_loadb(transcript->text.data + *offset, length, 0, NULL);
        *offset += length + 1;
    }
    return event;
}

/* Only a regular file is looked into, since that would use up the start of a pipe. */
bool transcript_begins_with(const char *path, const char *event) {
    char *file = transcript_path(path), start[64] = "";
    struct stat status;
    FILE *stream = stat(file, &status) == 0 && S_ISREG(status.st_mode) ? fopen(file, "rbe") : NULL;
    free(file);
    if (!stream)
        return false;
    size_t length = fread(start, 1, sizeof start - 1, stream);
    fclose(stream);
    start[length] = '\0';
    char *compact = format_string("\"event\":\"%s\"", event);
    char *spaced = format_string("\"event\": \"%s\"", event);
    bool found = strstr(start, compact) || strstr(start, spaced);
    free(compact);
    free(spaced);
    return found;
}
