/* Gives the program the library of runtime/injection, and parses the lines that it writes. A launch
 * is in a range if the call that made it is: a kernel may run long after that call has returned. */
#include "runtime/program/activity_trace.h"

#include <math.h>
#include <string.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/toolkit.h"
#include "runtime/injection/injection.h"

static const size_t MAX_TRACE_BYTES = (size_t)2 << 30;
enum { NEWEST_CUPTI = 13, MOST_NUMBERS = 8 };

static char *find_cupti(void) {
    StringList paths = cupti_candidates(NEWEST_CUPTI);
    char *found = NULL;
    for (size_t i = 0; !found && i < paths.count; i++)
        if (library_open(paths.items[i], &(Error){0}))
            found = copy_string(paths.items[i]);
    string_list_free(&paths);
    return found;
}

static bool create_files(ActivityTrace *trace) {
    if (!memory_file_create(&trace->library, &(Error){0}))
        return false;
    if (file_write_all(trace->library.descriptor, (const char *)INJECTION_LIBRARY,
                       INJECTION_LIBRARY_BYTES) &&
        memory_file_create(&trace->records, &(Error){0}))
        return true;
    memory_file_close(&trace->library);
    return false;
}

bool activity_trace_begin(ActivityTrace *trace, const char *range) {
    *trace = (ActivityTrace){0};
    char *cupti = find_cupti();
    bool ok = cupti && create_files(trace);
    if (ok) {
        StringList *words = &trace->words;
        string_list_add(words, "env");
        string_list_add_format(words, "CUDA_INJECTION64_PATH=%s", trace->library.path);
        string_list_add_format(words, TRACE_FILE_VARIABLE "=%s", trace->records.path);
        string_list_add_format(words, TRACE_CUPTI_VARIABLE "=%s", cupti);
        if (range) {
            string_list_add_format(words, "NVTX_INJECTION64_PATH=%s", trace->library.path);
            string_list_add_format(words, TRACE_RANGE_VARIABLE "=%s", range);
        }
        /* env would take a program whose path holds "=" for a variable. */
        STRING_LIST_ADD(words, "sh", "-c", "exec \"$0\" \"$@\"");
    }
    free(cupti);
    return ok;
}

/* One line of the trace, other than a kernel's name. */
typedef struct {
    long process;
    char type;
    uint64_t key; /* the number of the call, or the id of the NVTX range */
    uint64_t time;
    bool starts;
    TimedLaunch launch;
} Event;

typedef struct {
    Event *items;
    size_t count;
} Events;

static int compare(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

/* A call's own line sorts before those of its launches, of which a graph has many. */
static int by_process_then_key(const void *left, const void *right) {
    const Event *a = left, *b = right;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    if (a->key != b->key)
        return compare(a->key, b->key);
    return a->type != b->type ? a->type - b->type : compare(a->time, b->time);
}

static int by_process_then_time(const void *left, const void *right) {
    const Event *a = left, *b = right;
    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return compare(a->time, b->time);
}

static void sort_events(Events events, int (*order)(const void *, const void *)) {
    if (events.count)
        qsort(events.items, events.count, sizeof *events.items, order);
}

typedef struct {
    LaunchList list;
    NameIndex hashes; /* gives the index of a kernel */
    Events calls;     /* the K, P and C lines */
    Events markers;
    uint64_t first_start;
} Reading;

static void take_launch(Reading *reading, Event event, const uint64_t numbers[]) {
    char hash[24];
    snprintf(hash, sizeof hash, "%llu", (unsigned long long)numbers[4]);
    uint64_t start = numbers[2], end = numbers[3];
    /* A kernel that had not finished when the program ended has no times. */
    if (!start || end < start || !name_index_find(&reading->hashes, hash, &event.launch.kernel))
        return;
    /* The times are too large for a double to hold every nanosecond. */
    reading->first_start = reading->first_start ? reading->first_start : start;
    event.launch.start_ns = (double)(int64_t)(start - reading->first_start);
    event.launch.ns = (double)(end - start);
    event.launch.blocks = (double)numbers[5];
    event.launch.threads = (double)numbers[6];
    event.launch.shared_bytes = (double)numbers[7];
    event.launch.process = event.process;
    *PUSH(reading->calls.items, reading->calls.count) = event;
}

static void take_name(Reading *reading, char *fields) {
    strsep(&fields, " ");
    const char *hash = strsep(&fields, " ");
    Text symbol = {0};
    if (fields) {
        text_add_utf8(&symbol, fields, strlen(fields));
        name_index_set(&reading->hashes, hash,
                       launch_list_kernel(&reading->list, text_string(&symbol), NULL));
    }
    text_free(&symbol);
}

static void take_line(Reading *reading, char *line) {
    if (starts_with(line, "N ")) {
        take_name(reading, line + strlen("N "));
        return;
    }
    uint64_t numbers[MOST_NUMBERS] = {0};
    char *at = line + (*line != '\0');
    for (size_t i = 0; i < MOST_NUMBERS && *at; i++)
        numbers[i] = strtoull(at, &at, 10);
    Event event = {
        .process = (long)numbers[0], .type = *line, .key = numbers[1], .time = numbers[2]};
    event.starts = numbers[event.type == 'M' ? 3 : 2] == 1;
    if (event.type == 'K')
        take_launch(reading, event, numbers);
    else if (event.type == 'M')
        *PUSH(reading->markers.items, reading->markers.count) = event;
    else if (event.type == 'P' || event.type == 'C')
        *PUSH(reading->calls.items, reading->calls.count) = event;
    else if (event.type == 'B' || event.type == 'E')
        reading->list.abrupt_ends += event.type == 'B' ? 1 : -1;
    else if (event.type == 'F')
        reading->list.is_cut_short = true;
}

/* Drops the ends of other ranges, and sorts the rest by time. Each event's `key` then tells how
 * many of the named ranges are open after it. */
static void count_open_ranges(Events *markers) {
    sort_events(*markers, by_process_then_key);
    size_t kept = 0;
    Event before = {0};
    for (size_t i = 0; i < markers->count; i++) {
        Event marker = markers->items[i];
        if (marker.starts ||
            (before.starts && before.process == marker.process && before.key == marker.key))
            markers->items[kept++] = marker;
        before = marker;
    }
    markers->count = kept;
    sort_events(*markers, by_process_then_time);
    for (Event *marker = markers->items; marker < markers->items + kept; marker++) {
        bool is_first = marker == markers->items || marker[-1].process != marker->process;
        uint64_t open = is_first ? 0 : marker[-1].key;
        marker->key = marker->starts ? open + 1 : open - (open > 0);
    }
}

static bool is_inside_a_range(Events markers, const Event *call) {
    size_t low = 0, high = markers.count; /* `low` ends as the number of markers up to the call */
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_process_then_time(&markers.items[middle], call) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && markers.items[low - 1].process == call->process && markers.items[low - 1].key;
}

static void list_launches(Reading *reading, bool has_nvtx_range) {
    count_open_ranges(&reading->markers);
    sort_events(reading->calls, by_process_then_key);
    LaunchList *list = &reading->list;
    bool is_in_range = false;
    for (size_t i = 0; i < reading->calls.count; i++) {
        Event *event = &reading->calls.items[i];
        is_in_range = is_in_range && event[-1].process == event->process;
        list->calls_profiler = list->calls_profiler || event->type == 'P';
        if (event->type == 'P' && !has_nvtx_range)
            is_in_range = event->starts;
        if (event->type == 'C')
            is_in_range = is_inside_a_range(reading->markers, event);
        event->launch.is_in_range = is_in_range;
        if (event->type == 'K')
            *PUSH(list->launches, list->launch_count) = event->launch;
    }
}

LaunchList activity_trace_read(const ActivityTrace *trace, const char *range) {
    Reading reading = {0};
    Text text = {0};
    file_read(trace->records.path, MAX_TRACE_BYTES, &text, &(Error){0});
    /* The last piece has no newline, so it is empty or was cut off. */
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n")) && rest;)
        take_line(&reading, line);
    text_free(&text);
    list_launches(&reading, range != NULL);
    free(reading.calls.items);
    free(reading.markers.items);
    name_index_free(&reading.hashes);
    return reading.list;
}

void activity_trace_free(ActivityTrace *trace) {
    memory_file_close(&trace->library);
    memory_file_close(&trace->records);
    string_list_free(&trace->words);
}
