/* The parts of CUPTI's range profiler that the worker calls, as of CUDA 12.6. They are declared
 * here because one of CUPTI's own headers can only be compiled as C++, and because sonde must build
 * without CUPTI. Every function takes one struct, which begins with its own size. That size runs to
 * the end of the last member, without any padding after it. */
#ifndef SONDE_CUPTI_API_H
#define SONDE_CUPTI_API_H

#include <cuda.h>
#include <stddef.h>
#include <stdint.h>

typedef int CuptiResult;
enum {
    CUPTI_SUCCEEDED = 0,
    CUPTI_NO_PRIVILEGES = 35,
    CUPTI_NO_PRIVILEGES_WHEN_VIRTUALIZED = 40,
    CUPTI_AUTO_RANGE = 1,  /* each launch is a range */
    CUPTI_USER_RANGE = 2,  /* the caller marks where a range of work begins and ends */
    CUPTI_USER_REPLAY = 3, /* the caller runs the work again for each pass */
};

typedef struct CuptiHost CuptiHost;         /* knows a chip's metrics, and needs no GPU */
typedef struct CuptiProfiler CuptiProfiler; /* collects counters in one context */

typedef struct {
    size_t size;
    void *reserved;
} CuptiHeader;

#define CUPTI_HEADER(type, last_member)                                                            \
    .header = {.size = offsetof(type, last_member) + sizeof(__typeof__(((type *)0)->last_member))}

typedef struct {
    CuptiHeader header;
    size_t device;
    const char *name;
} CuptiChipName;

typedef struct {
    CuptiHeader header;
    CUcontext context;
    size_t bytes;
    uint8_t *image;
} CuptiAvailability;

typedef struct {
    CuptiHeader header;
    int profiler_type; /* 0 is the range profiler */
    const char *chip;
    const uint8_t *availability;
    CuptiHost *host;
} CuptiHostOpen;

typedef struct {
    CuptiHeader header;
    CuptiHost *host;
} CuptiHostClose;

typedef struct {
    CuptiHeader header;
    CuptiHost *host;
    const char *const *metrics;
    size_t metric_count;
} CuptiAddMetrics;

typedef struct {
    CuptiHeader header;
    CuptiHost *host;
    size_t bytes;
    uint8_t *image; /* the request for the size alone ends before this */
} CuptiConfigImage;

typedef struct {
    CuptiHeader header;
    CuptiHost *host;
    const uint8_t *data;
    size_t data_bytes, range;
    const char *const *metrics;
    size_t metric_count;
    double *values;
} CuptiEvaluate;

typedef struct {
    CuptiHeader header;
    CUcontext context;
    CuptiProfiler *profiler;
} CuptiEnable;

/* For the calls that take only the profiler. */
typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
} CuptiCall;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    const char *const *metrics;
    size_t metric_count, max_ranges;
    uint32_t max_range_nodes;
    size_t data_bytes;
} CuptiDataSize;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    size_t data_bytes;
    uint8_t *data;
} CuptiDataInit;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    size_t config_bytes;
    const uint8_t *config;
    size_t data_bytes;
    uint8_t *data;
    int range_mode, replay_mode;
    size_t max_ranges_per_pass;
    uint16_t nesting_levels, min_nesting_level;
    size_t pass;
    uint16_t target_nesting_level;
} CuptiSetConfig;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    const char *name;
} CuptiPushRange;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    size_t pass, target_nesting_level;
    uint8_t has_all_passes;
} CuptiStop;

typedef struct {
    CuptiHeader header;
    CuptiProfiler *profiler;
    size_t dropped_ranges;
} CuptiDecode;

CuptiResult cuptiGetResultString(CuptiResult result, const char **name);
CuptiResult cuptiProfilerInitialize(CuptiHeader *call);
CuptiResult cuptiProfilerDeInitialize(CuptiHeader *call);
CuptiResult cuptiDeviceGetChipName(CuptiChipName *call);
CuptiResult cuptiProfilerGetCounterAvailability(CuptiAvailability *call);
CuptiResult cuptiProfilerHostInitialize(CuptiHostOpen *call);
CuptiResult cuptiProfilerHostDeinitialize(CuptiHostClose *call);
CuptiResult cuptiProfilerHostConfigAddMetrics(CuptiAddMetrics *call);
CuptiResult cuptiProfilerHostGetConfigImageSize(CuptiConfigImage *call);
CuptiResult cuptiProfilerHostGetConfigImage(CuptiConfigImage *call);
CuptiResult cuptiProfilerHostEvaluateToGpuValues(CuptiEvaluate *call);
CuptiResult cuptiRangeProfilerEnable(CuptiEnable *call);
CuptiResult cuptiRangeProfilerDisable(CuptiCall *call);
CuptiResult cuptiRangeProfilerGetCounterDataSize(CuptiDataSize *call);
CuptiResult cuptiRangeProfilerCounterDataImageInitialize(CuptiDataInit *call);
CuptiResult cuptiRangeProfilerSetConfig(CuptiSetConfig *call);
CuptiResult cuptiRangeProfilerStart(CuptiCall *call);
CuptiResult cuptiRangeProfilerPushRange(CuptiPushRange *call);
CuptiResult cuptiRangeProfilerPopRange(CuptiCall *call);
CuptiResult cuptiRangeProfilerStop(CuptiStop *call);
CuptiResult cuptiRangeProfilerDecodeData(CuptiDecode *call);

#endif
