/* This is not linked into sonde, and uses only the C library. CUPTI hands over buffers of records
 * on its own thread. Each buffer becomes text that is appended in one write, so the lines of
 * several processes do not mix. Whatever fails, the program runs on unchanged. */
#include "runtime/injection/injection.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/injection/activity_api.h"

enum { BUFFER_BYTES = 4 << 20, FLUSH_MS = 250, NAME_SLOTS = 1 << 16 };

typedef void (*AnyFunction)(void);

static struct {
    pthread_mutex_t lock, flushing;
    bool has_ended;
    void *cupti;
    int file;
    pid_t process;
    char *range;
    size_t record_count;
    uint64_t written_names[NAME_SLOTS]; /* hashes; a name that loses its slot is written again */
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER, .flushing = PTHREAD_MUTEX_INITIALIZER};

static AnyFunction cupti_function(const char *name) {
    void *address = trace.cupti ? dlsym(trace.cupti, name) : NULL;
    AnyFunction function;
    memcpy(&function, &address, sizeof function);
    return function;
}

static uint64_t hash_of(const char *text) {
    uint64_t hash = 14695981039346656037U;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 1099511628211U;
    return hash;
}

static void write_kernel(FILE *lines, const KernelActivity *kernel) {
    if (!kernel->name)
        return;
    uint64_t hash = hash_of(kernel->name);
    if (trace.written_names[hash % NAME_SLOTS] != hash)
        fprintf(lines, "N %d %" PRIu64 " %.*s\n", trace.process, hash,
                (int)strcspn(kernel->name, "\n"), kernel->name);
    trace.written_names[hash % NAME_SLOTS] = hash;
    int64_t blocks = (int64_t)kernel->grid[0] * kernel->grid[1] * kernel->grid[2];
    fprintf(lines, "K %d %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 " %d %d\n",
            trace.process, kernel->correlation, kernel->start, kernel->end, hash, blocks,
            kernel->block[0] * kernel->block[1] * kernel->block[2], kernel->dynamic_shared);
}

static void write_marker(FILE *lines, const MarkerActivity *marker) {
    bool starts = (marker->flags & MARKER_STARTS_RANGE) && marker->name && trace.range &&
                  strcmp(marker->name, trace.range) == 0;
    if (starts || (marker->flags & MARKER_ENDS_RANGE))
        fprintf(lines, "M %d %" PRIu32 " %" PRIu64 " %d\n", trace.process, marker->id,
                marker->timestamp, starts);
}

static void write_record(FILE *lines, const ActivityRecord *record) {
    if (trace.record_count == MAX_TRACE_RECORDS)
        fprintf(lines, "F %d\n", trace.process);
    if (trace.record_count++ >= MAX_TRACE_RECORDS)
        return;
    if (record->kind == ACTIVITY_KERNEL) {
        write_kernel(lines, (const KernelActivity *)record);
    } else if (record->kind == ACTIVITY_MARKER) {
        write_marker(lines, (const MarkerActivity *)record);
    } else if (record->kind == ACTIVITY_DRIVER_CALL || record->kind == ACTIVITY_RUNTIME_CALL) {
        const CallActivity *call = (const CallActivity *)record;
        fprintf(lines, "C %d %" PRIu32 " %" PRIu64 "\n", trace.process, call->correlation,
                call->start);
    }
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records) {
    *buffer = calloc(1, BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *most_records = 0;
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled) {
    (void)context, (void)stream, (void)size;
    NextRecord *next = (NextRecord *)cupti_function("cuptiActivityGetNextRecord");
    char *text = NULL;
    size_t length = 0;
    FILE *lines = open_memstream(&text, &length);
    pthread_mutex_lock(&trace.lock);
    for (ActivityRecord *record = NULL; lines && next && next(buffer, filled, &record) == 0;)
        write_record(lines, record);
    if (lines && fclose(lines) == 0 && write(trace.file, text, length) < 0)
        trace.record_count = MAX_TRACE_RECORDS;
    pthread_mutex_unlock(&trace.lock);
    free(text);
    free(buffer);
}

static void note_profiler_call(void *own_data, uint32_t domain, uint32_t id,
                               const CallbackData *data) {
    (void)own_data;
    if (domain == CALLBACKS_OF_DRIVER && data->site == CALLBACK_ON_ENTRY)
        dprintf(trace.file, "P %d %" PRIu32 " %d\n", trace.process, data->correlation,
                id == CALLBACK_PROFILER_START);
}

/* Returns false once the last flush has been made, after which CUPTI may be gone. */
static bool flush_records(bool is_last) {
    FlushAll *flush = (FlushAll *)cupti_function("cuptiActivityFlushAll");
    pthread_mutex_lock(&trace.flushing);
    bool can_flush = flush && !trace.has_ended;
    if (can_flush)
        flush(is_last ? FLUSH_EVEN_UNFINISHED : 0);
    trace.has_ended = trace.has_ended || is_last;
    pthread_mutex_unlock(&trace.flushing);
    return can_flush;
}

/* A program that is killed runs no exit handler, and CUPTI by itself hands over only full buffers.
 */
static void *flush_now_and_then(void *unused) {
    do
        usleep(FLUSH_MS * 1000);
    while (flush_records(false));
    return unused;
}

/* The thread must not take a signal that is meant for the program. */
static void start_flushing(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, flush_now_and_then, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A forked child inherits this handler, but not CUPTI's thread. */
static void flush_at_exit(void) {
    if (getpid() == trace.process && flush_records(true))
        dprintf(trace.file, "E %d\n", trace.process);
}

static void watch_profiler_calls(void) {
    Subscribe *subscribe = (Subscribe *)cupti_function("cuptiSubscribe");
    EnableCallback *enable = (EnableCallback *)cupti_function("cuptiEnableCallback");
    CuptiSubscriber *subscriber;
    if (subscribe && enable && subscribe(&subscriber, note_profiler_call, NULL) == 0) {
        enable(1, subscriber, CALLBACKS_OF_DRIVER, CALLBACK_PROFILER_START);
        enable(1, subscriber, CALLBACKS_OF_DRIVER, CALLBACK_PROFILER_STOP);
    }
}

/* Two copies of CUPTI cannot work in one process, so one that the program has loaded is preferred.
 */
static void load_cupti(void) {
    const char *path = getenv(TRACE_CUPTI_VARIABLE);
    trace.cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
    if (!trace.cupti)
        trace.cupti = dlopen("libcupti.so.12", RTLD_NOW | RTLD_NOLOAD);
    if (!trace.cupti && path)
        trace.cupti = dlopen(path, RTLD_NOW);
}

static void start_tracing(void) {
    const char *path = getenv(TRACE_FILE_VARIABLE), *range = getenv(TRACE_RANGE_VARIABLE);
    load_cupti();
    RegisterCallbacks *set_callbacks =
        (RegisterCallbacks *)cupti_function("cuptiActivityRegisterCallbacks");
    EnableActivity *enable = (EnableActivity *)cupti_function("cuptiActivityEnable");
    trace.process = getpid();
    trace.range = range ? strdup(range) : NULL;
    trace.file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (trace.file < 0 || !set_callbacks || !enable ||
        set_callbacks(give_buffer, take_buffer) != 0 || enable(ACTIVITY_KERNEL) != 0)
        return;
    if (range) {
        enable(ACTIVITY_MARKER);
        enable(ACTIVITY_DRIVER_CALL);
        enable(ACTIVITY_RUNTIME_CALL);
    }
    dprintf(trace.file, "B %d\n", trace.process);
    start_flushing();
    watch_profiler_calls();
    atexit(flush_at_exit);
}

/* The driver and NVTX find these two by name. Each returns 1 for success. */
int InitializeInjection(void);
int InitializeInjectionNvtx2(void *get_export_table);

int InitializeInjection(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_tracing);
    return 1;
}

/* A program may open a range before it first uses CUDA. */
int InitializeInjectionNvtx2(void *get_export_table) {
    InitializeInjection();
    int (*of_cupti)(void *) = (int (*)(void *))cupti_function("InitializeInjectionNvtx2");
    return of_cupti ? of_cupti(get_export_table) : 0;
}
