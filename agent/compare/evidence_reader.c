/* Nine tenths of an evidence file are estimates and reasoning, and parsing those would take nearly
 * all the time of a comparison. So they are cut out of the text before Jansson sees it. The scan
 * only tracks strings and brackets; Jansson still validates all that is kept. */
#include "agent/compare/evidence_reader.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_EVIDENCE_BYTES = 256 << 20, HELPER_THREADS = 7 };

typedef struct {
    EvidenceFile *files;
    size_t count;
    atomic_size_t next;
} FileQueue;

static const char *skip_space(const char *at) { return at + strspn(at, " \t\r\n"); }

/* `at` is at the opening quote. */
static const char *skip_string(const char *at) {
    at += 1 + strcspn(at + 1, "\"\\");
    while (*at == '\\') {
        at += at[1] ? 2 : 1;
        at += strcspn(at, "\"\\");
    }
    return *at == '"' ? at + 1 : at;
}

/* `at` is at the start of a string or an array. */
static const char *skip_value(const char *at) {
    int depth = 0;
    while (*at) {
        if (*at == '[' || *at == '{')
            depth++;
        else if (*at == ']' || *at == '}')
            depth--;
        at = *at == '"' ? skip_string(at) : at + 1;
        if (depth <= 0)
            break;
        at += strcspn(at, "\"[]{}");
    }
    return at;
}

/* The comma between `start` and the key, or NULL if the key is its object's first. */
static const char *comma_before(const char *key, const char *start) {
    while (key > start && strchr(" \t\r\n", key[-1]))
        key--;
    return key > start && key[-1] == ',' ? key - 1 : NULL;
}

static bool is_unneeded(const char *quoted_key) {
    static const char *const unneeded[] = {
        "\"estimates\"",    "\"reasoning\"", "\"definition\"",          "\"cross_checks\"",
        "\"claims\"",       "\"counters\"",  "\"environment_skipped\"", "\"source\"",
        "\"concluded_by\"", "\"listings\""};
    for (size_t i = 0; i < COUNT_OF(unneeded); i++)
        if (quoted_key[1] == unneeded[i][1] && starts_with(quoted_key, unneeded[i]))
            return true;
    return false;
}

/* Only a string or an array is cut. That spares a target which happens to have such a name, since
 * a target's value is an object. */
static Text without_unneeded_keys(const char *text) {
    Text kept = {0};
    const char *uncopied = text;
    const char *key = strchr(text, '"');
    while (key) {
        const char *next = skip_space(skip_string(key));
        const char *value = *next == ':' ? skip_space(next + 1) : "";
        if ((*value == '"' || *value == '[') && is_unneeded(key)) {
            const char *comma = comma_before(key, uncopied);
            text_add_bytes(&kept, uncopied, (size_t)((comma ? comma : value) - uncopied));
            if (!comma) /* a first key stays, with 0 as its value, so that the commas stay valid */
                text_add_bytes(&kept, "0", 1);
            uncopied = next = skip_value(value);
        }
        key = strchr(next, '"');
    }
    text_add_bytes(&kept, uncopied, strlen(uncopied));
    return kept;
}

static json_t *read_abridged(const char *path, Error *error) {
    Text whole = {0};
    json_t *json = NULL;
    if (file_read_text(path, MAX_EVIDENCE_BYTES, &whole, error)) {
        const char *text = text_string(&whole);
        Text kept = without_unneeded_keys(text);
        json = json_loadb(kept.data, kept.length, 0, NULL);
        text_free(&kept);
        if (!json) /* the whole text gives the error's true line and column */
            json = parse_json(path, text, strlen(text), error);
    }
    text_free(&whole);
    return json;
}

static void *read_from_queue(void *argument) {
    FileQueue *queue = argument;
    for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->count;) {
        EvidenceFile *file = &queue->files[i];
        if (!error_is_set(&file->error))
            file->json = read_abridged(file->path, &file->error);
    }
    return NULL;
}

void evidence_files_read(EvidenceFile *files, size_t count) {
    FileQueue queue = {.files = files, .count = count};
    pthread_t helpers[HELPER_THREADS];
    size_t started = 0;
    while (started < HELPER_THREADS && started + 1 < count &&
           pthread_create(&helpers[started], NULL, read_from_queue, &queue) == 0)
        started++;
    read_from_queue(&queue);
    for (size_t i = 0; i < started; i++)
        pthread_join(helpers[i], NULL);
}
