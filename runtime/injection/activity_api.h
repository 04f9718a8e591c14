/* The parts of CUPTI's activity and callback interfaces that the injected library uses. They are
 * declared here so that sonde builds without CUPTI. Each record is declared only as far as it is
 * read: CUPTI's newer versions of a record add members only at the end. */
#ifndef SONDE_ACTIVITY_API_H
#define SONDE_ACTIVITY_API_H

#include <stddef.h>
#include <stdint.h>

enum {
    ACTIVITY_DRIVER_CALL = 4,
    ACTIVITY_RUNTIME_CALL = 5,
    ACTIVITY_KERNEL = 10, /* this kind lets kernels run at the same time */
    ACTIVITY_MARKER = 12,
    MARKER_STARTS_RANGE = 1 << 1,
    MARKER_ENDS_RANGE = 1 << 2,
    FLUSH_EVEN_UNFINISHED = 1,
    CALLBACKS_OF_DRIVER = 1,
    CALLBACK_PROFILER_START = 308,
    CALLBACK_PROFILER_STOP = 309,
    CALLBACK_ON_ENTRY = 0,
};

typedef struct {
    uint32_t kind;
} ActivityRecord;

typedef struct {
    uint32_t kind, configuration[3];
    uint64_t start, end, completed;
    uint32_t device, context, stream;
    int32_t grid[3], block[3], static_shared, dynamic_shared;
    uint32_t local_bytes[2], correlation;
    int64_t grid_id;
    const char *name;
} KernelActivity;

typedef struct {
    uint32_t kind, function;
    uint64_t start, end;
    uint32_t process, thread, correlation;
} CallActivity;

typedef struct {
    uint32_t kind, flags;
    uint64_t timestamp;
    uint32_t id, object[5];
    const char *name;
} MarkerActivity;

typedef struct {
    uint32_t site;
    const void *unread[5];
    uint32_t context_id;
    uint64_t *correlation_data;
    uint32_t correlation;
} CallbackData;

typedef struct CuptiSubscriber CuptiSubscriber;
typedef void BufferRequested(uint8_t **buffer, size_t *size, size_t *most_records);
typedef void BufferCompleted(void *context, uint32_t stream, uint8_t *buffer, size_t size,
                             size_t filled);
typedef void DriverCallback(void *own_data, uint32_t domain, uint32_t id, const CallbackData *data);

/* Each returns 0 on success. */
typedef int RegisterCallbacks(BufferRequested *requested, BufferCompleted *completed);
typedef int EnableActivity(uint32_t kind);
typedef int NextRecord(uint8_t *buffer, size_t filled, ActivityRecord **record);
typedef int FlushAll(uint32_t flags);
typedef int Subscribe(CuptiSubscriber **subscriber, DriverCallback *callback, void *own_data);
typedef int EnableCallback(uint32_t enable, CuptiSubscriber *subscriber, uint32_t domain,
                           uint32_t id);

#endif
