/* The part of the stand-in for CUPTI that records activity. It runs no kernel: test/sim/traced.py
 * tells it what a program does, through the functions whose names start with sim_. Like CUPTI, it
 * records only the kinds that are enabled, and hands the records over out of order. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/injection/activity_api.h"

RegisterCallbacks cuptiActivityRegisterCallbacks;
EnableActivity cuptiActivityEnable;
NextRecord cuptiActivityGetNextRecord;
FlushAll cuptiActivityFlushAll;
Subscribe cuptiSubscribe;
EnableCallback cuptiEnableCallback;
/* `name` must outlive the process. The GPU idles for `gap_ns` before the kernel. */
void sim_launch(const char *name, int blocks, uint64_t ns, uint64_t gap_ns);
void sim_mark(uint32_t id, const char *name_or_null_at_end);
void sim_call_profiler(bool starts);

enum { NO_MORE_RECORDS = 12 };

typedef union {
    ActivityRecord any;
    KernelActivity kernel;
    CallActivity call;
    MarkerActivity marker;
} Record;

static struct {
    BufferRequested *request;
    BufferCompleted *complete;
    DriverCallback *callback;
    uint32_t enabled_kinds, calls;
    uint64_t host_ns, gpu_ns; /* the GPU lags behind the host, as it does with a full queue */
    uint8_t *buffer;
    size_t size, filled;
} cupti = {.host_ns = 1700000000000000000, .gpu_ns = 1700000001000000000};

int cuptiActivityRegisterCallbacks(BufferRequested *requested, BufferCompleted *completed) {
    cupti.request = requested;
    cupti.complete = completed;
    return 0;
}

int cuptiActivityEnable(uint32_t kind) {
    cupti.enabled_kinds |= 1U << kind;
    return 0;
}

int cuptiActivityGetNextRecord(uint8_t *buffer, size_t filled, ActivityRecord **record) {
    uint8_t *before = *record ? (uint8_t *)*record : buffer + filled;
    if (before == buffer)
        return NO_MORE_RECORDS;
    *record = (ActivityRecord *)(before - sizeof(Record));
    return 0;
}

static pthread_mutex_t buffer_lock = PTHREAD_MUTEX_INITIALIZER;

static void hand_over(void) {
    if (cupti.buffer)
        cupti.complete(NULL, 0, cupti.buffer, cupti.size, cupti.filled);
    cupti.buffer = NULL;
    cupti.filled = 0;
}

int cuptiActivityFlushAll(uint32_t flags) {
    (void)flags;
    pthread_mutex_lock(&buffer_lock);
    hand_over();
    pthread_mutex_unlock(&buffer_lock);
    return 0;
}

int cuptiSubscribe(CuptiSubscriber **subscriber, DriverCallback *callback, void *own_data) {
    *subscriber = own_data;
    cupti.callback = callback;
    return 0;
}

int cuptiEnableCallback(uint32_t enable, CuptiSubscriber *subscriber, uint32_t domain,
                        uint32_t id) {
    (void)enable, (void)subscriber, (void)domain, (void)id;
    return 0;
}

static void add(Record record) {
    if (!(cupti.enabled_kinds >> record.any.kind & 1))
        return;
    pthread_mutex_lock(&buffer_lock);
    if (cupti.filled + sizeof record > cupti.size)
        hand_over();
    if (!cupti.buffer)
        cupti.request(&cupti.buffer, &cupti.size, &(size_t){0});
    memcpy(cupti.buffer + cupti.filled, &record, sizeof record);
    cupti.filled += sizeof record;
    pthread_mutex_unlock(&buffer_lock);
}

void sim_launch(const char *name, int blocks, uint64_t ns, uint64_t gap_ns) {
    uint32_t call = ++cupti.calls;
    add((Record){.call = {ACTIVITY_RUNTIME_CALL, .start = ++cupti.host_ns, .correlation = call}});
    cupti.gpu_ns += gap_ns + ns;
    add((Record){.kernel = {ACTIVITY_KERNEL, .start = cupti.gpu_ns - ns, .end = cupti.gpu_ns,
                            .grid = {blocks, 1, 1}, .block = {256, 1, 1}, .correlation = call,
                            .name = name}});
}

void sim_mark(uint32_t id, const char *name_or_null_at_end) {
    uint32_t flags = name_or_null_at_end ? MARKER_STARTS_RANGE : MARKER_ENDS_RANGE;
    add((Record){
        .marker = {ACTIVITY_MARKER, flags, ++cupti.host_ns, id, .name = name_or_null_at_end}});
}

void sim_call_profiler(bool starts) {
    CallbackData data = {.site = CALLBACK_ON_ENTRY, .correlation = ++cupti.calls};
    if (cupti.callback)
        cupti.callback(NULL, CALLBACKS_OF_DRIVER,
                       starts ? CALLBACK_PROFILER_START : CALLBACK_PROFILER_STOP, &data);
}
