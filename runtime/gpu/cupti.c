/* Uses CUPTI's range profiler, with one range for each reading or for each launch. Its host side
 * turns the names of metrics into a configuration of counters, and later turns the counters into
 * the metrics' values. The worker replays the work itself, so the caches are in the same state in
 * every pass. */
#include "runtime/gpu/cupti.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "runtime/base/toolkit.h"
#include "runtime/gpu/cupti_api.h"

/* clang-format off */
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(cuptiGetResultString) X(cuptiProfilerInitialize) X(cuptiProfilerDeInitialize)                \
    X(cuptiDeviceGetChipName) X(cuptiProfilerGetCounterAvailability)                               \
    X(cuptiProfilerHostInitialize) X(cuptiProfilerHostDeinitialize)                                \
    X(cuptiProfilerHostConfigAddMetrics) X(cuptiProfilerHostGetConfigImageSize)                    \
    X(cuptiProfilerHostGetConfigImage) X(cuptiProfilerHostEvaluateToGpuValues)                     \
    X(cuptiRangeProfilerEnable) X(cuptiRangeProfilerDisable)                                       \
    X(cuptiRangeProfilerGetCounterDataSize) X(cuptiRangeProfilerCounterDataImageInitialize)        \
    X(cuptiRangeProfilerSetConfig) X(cuptiRangeProfilerStart) X(cuptiRangeProfilerPushRange)       \
    X(cuptiRangeProfilerPopRange) X(cuptiRangeProfilerStop) X(cuptiRangeProfilerDecodeData)
/* clang-format on */

typedef struct {
    uint8_t *bytes;
    size_t size;
} Image;

struct Cupti {
    CUPTI_FUNCTIONS(DECLARE_FUNCTION)
    CUcontext context;
    bool is_initialised, lacks_permission;
    const char *chip;
    Image availability, config, data;
    StringList metrics; /* those that the chip has */
    CuptiHost *host;
    CuptiProfiler *profiler; /* NULL between readings */
    size_t launches;         /* of the reading, if each has values of its own; otherwise 0 */
};

static bool check(Cupti *cupti, const char *function, CuptiResult result, Error *error) {
    if (result == CUPTI_SUCCEEDED)
        return true;
    if (result == CUPTI_NO_PRIVILEGES || result == CUPTI_NO_PRIVILEGES_WHEN_VIRTUALIZED) {
        cupti->lacks_permission = true;
        return FAIL(error, "this user may not read the GPU's counters");
    }
    const char *name = "an unknown error";
    cupti->cuptiGetResultString(result, &name);
    return FAIL(error, "%s gave %s", function, name);
}

/* Calls a function of CUPTI's unless the error is set already, and gives whether it succeeded. */
#define CALL(cupti, function, parameters, error)                                                   \
    (!error_is_set(error) && check(cupti, #function, (cupti)->function(parameters), error))

/* A CUPTI works only with a driver of its own major version or a later one. */
static Library *find_library(int driver_version, Error *error) {
    const char *chosen = getenv("SONDE_CUPTI");
    if (chosen && *chosen)
        return library_open(chosen, error);
    StringList paths = cupti_candidates(driver_version >= 13000 ? 13 : 12);
    Library *library = NULL;
    for (size_t i = 0; !library && i < paths.count; i++)
        library = library_open(paths.items[i], &(Error){0});
    string_list_free(&paths);
    if (!library)
        error_set(error, "libcupti.so.13 or .12 was not found");
    return library;
}

static bool load(Cupti *cupti, int driver_version, Error *error) {
    Library *library = find_library(driver_version, error);
    if (!library)
        return false;
#define BIND(name) BIND_FUNCTION(cupti, library, name, error)
    CUPTI_FUNCTIONS(BIND)
#undef BIND
    return !error_is_set(error) || FAIL_WITHIN(error, "it must be from CUDA 12.6 or later");
}

static bool describe_chip(Cupti *cupti, int device_index, Error *error) {
    CuptiHeader initialise = {.size = sizeof initialise};
    cupti->is_initialised = CALL(cupti, cuptiProfilerInitialize, &initialise, error);
    CuptiChipName chip = {CUPTI_HEADER(CuptiChipName, name), .device = (size_t)device_index};
    CuptiAvailability available = {CUPTI_HEADER(CuptiAvailability, image),
                                   .context = cupti->context};
    if (!CALL(cupti, cuptiDeviceGetChipName, &chip, error) ||
        !CALL(cupti, cuptiProfilerGetCounterAvailability, &available, error))
        return false;
    cupti->chip = chip.name;
    cupti->availability = (Image){allocate(available.bytes, 1), available.bytes};
    available.image = cupti->availability.bytes;
    return CALL(cupti, cuptiProfilerGetCounterAvailability, &available, error);
}

static void close_host(Cupti *cupti) {
    CuptiHostClose call = {CUPTI_HEADER(CuptiHostClose, host), .host = cupti->host};
    if (cupti->host)
        cupti->cuptiProfilerHostDeinitialize(&call);
    cupti->host = NULL;
}

/* Always starts with a new host, because one unknown name makes a host refuse all later calls. */
static bool host_accepts(Cupti *cupti, char **metrics, size_t count, Error *error) {
    close_host(cupti);
    CuptiHostOpen open = {CUPTI_HEADER(CuptiHostOpen, host), .chip = cupti->chip,
                          .availability = cupti->availability.bytes};
    if (!CALL(cupti, cuptiProfilerHostInitialize, &open, error))
        return false;
    cupti->host = open.host;
    CuptiAddMetrics add = {CUPTI_HEADER(CuptiAddMetrics, metric_count), .host = cupti->host,
                           .metrics = (const char *const *)metrics, .metric_count = count};
    return cupti->cuptiProfilerHostConfigAddMetrics(&add) == CUPTI_SUCCEEDED;
}

/* Halves the list until each part is either accepted whole or is one unknown name. */
static void keep_known_metrics(Cupti *cupti, char **metrics, size_t count, Error *error) {
    if (host_accepts(cupti, metrics, count, error)) {
        for (size_t i = 0; i < count; i++)
            string_list_add(&cupti->metrics, metrics[i]);
    } else if (count > 1 && !error_is_set(error)) {
        keep_known_metrics(cupti, metrics, count / 2, error);
        keep_known_metrics(cupti, metrics + count / 2, count - count / 2, error);
    }
}

static bool configure(Cupti *cupti, const StringList *asked, Error *error) {
    StringList *known = &cupti->metrics;
    keep_known_metrics(cupti, asked->items, asked->count, error);
    bool host_is_ready = known->count == asked->count;
    if (!known->count || !(host_is_ready || host_accepts(cupti, known->items, known->count, error)))
        return FAIL(error, "it has none of these metrics for this GPU");
    CuptiConfigImage size = {CUPTI_HEADER(CuptiConfigImage, bytes), .host = cupti->host};
    if (!CALL(cupti, cuptiProfilerHostGetConfigImageSize, &size, error))
        return false;
    cupti->config = (Image){allocate(size.bytes, 1), size.bytes};
    CuptiConfigImage image = {CUPTI_HEADER(CuptiConfigImage, image), .host = cupti->host,
                              .bytes = size.bytes, .image = cupti->config.bytes};
    return CALL(cupti, cuptiProfilerHostGetConfigImage, &image, error);
}

static bool enable(Cupti *cupti, Error *error) {
    CuptiEnable call = {CUPTI_HEADER(CuptiEnable, profiler), .context = cupti->context};
    if (!CALL(cupti, cuptiRangeProfilerEnable, &call, error))
        return false;
    cupti->profiler = call.profiler;
    return true;
}

static CuptiCall plain_call(const Cupti *cupti) {
    return (CuptiCall){CUPTI_HEADER(CuptiCall, profiler), .profiler = cupti->profiler};
}

static void disable(Cupti *cupti) {
    CuptiCall call = plain_call(cupti);
    if (cupti->profiler)
        cupti->cuptiRangeProfilerDisable(&call);
    cupti->profiler = NULL;
}

Cupti *cupti_open(const Device *device, const StringList *metrics, NcuProblem *problem,
                  Error *error) {
    Cupti *cupti = NEW(Cupti);
    cupti->context = device->context;
    if (!load(cupti, device->driver.version, error))
        *problem = NCU_MISSING;
    else if (describe_chip(cupti, device->index, error) && configure(cupti, metrics, error) &&
             enable(cupti, error))
        return cupti;
    else
        *problem = cupti->lacks_permission ? NCU_NO_PERMISSION : NCU_FAILED;
    error_prefix(error, "CUPTI cannot be used");
    cupti_close(cupti);
    return NULL;
}

void cupti_close(Cupti *cupti) {
    disable(cupti);
    close_host(cupti);
    CuptiHeader deinitialise = {.size = sizeof deinitialise};
    if (cupti->is_initialised)
        cupti->cuptiProfilerDeInitialize(&deinitialise);
    free(cupti->availability.bytes);
    free(cupti->config.bytes);
    free(cupti->data.bytes);
    string_list_free(&cupti->metrics);
    free(cupti);
}

void cupti_begin_reading(Cupti *cupti, size_t launches, Error *error) {
    size_t ranges = launches ? launches : 1;
    cupti->launches = launches;
    if (!cupti->profiler && !enable(cupti, error))
        return;
    CuptiDataSize size = {CUPTI_HEADER(CuptiDataSize, data_bytes),
                          .profiler = cupti->profiler,
                          .metrics = (const char *const *)cupti->metrics.items,
                          .metric_count = cupti->metrics.count,
                          .max_ranges = ranges,
                          .max_range_nodes = (uint32_t)ranges};
    if (!CALL(cupti, cuptiRangeProfilerGetCounterDataSize, &size, error))
        return;
    free(cupti->data.bytes);
    cupti->data = (Image){allocate(size.data_bytes, 1), size.data_bytes};
    CuptiDataInit data = {CUPTI_HEADER(CuptiDataInit, data), .profiler = cupti->profiler,
                          .data_bytes = cupti->data.size, .data = cupti->data.bytes};
    CuptiSetConfig config = {CUPTI_HEADER(CuptiSetConfig, target_nesting_level),
                             .profiler = cupti->profiler,
                             .config_bytes = cupti->config.size,
                             .config = cupti->config.bytes,
                             .data_bytes = cupti->data.size,
                             .data = cupti->data.bytes,
                             .range_mode = launches ? CUPTI_AUTO_RANGE : CUPTI_USER_RANGE,
                             .replay_mode = CUPTI_USER_REPLAY,
                             .max_ranges_per_pass = ranges,
                             .nesting_levels = 1,
                             .min_nesting_level = 1,
                             .target_nesting_level = 1};
    if (CALL(cupti, cuptiRangeProfilerCounterDataImageInitialize, &data, error))
        (void)CALL(cupti, cuptiRangeProfilerSetConfig, &config, error);
}

void cupti_begin_pass(Cupti *cupti, Error *error) {
    CuptiCall start = plain_call(cupti);
    CuptiPushRange push = {CUPTI_HEADER(CuptiPushRange, name), .profiler = cupti->profiler,
                           .name = "timed step"};
    if (CALL(cupti, cuptiRangeProfilerStart, &start, error) && !cupti->launches)
        (void)CALL(cupti, cuptiRangeProfilerPushRange, &push, error);
}

bool cupti_end_pass(Cupti *cupti, Error *error) {
    CuptiCall pop = plain_call(cupti);
    CuptiStop stop = {CUPTI_HEADER(CuptiStop, has_all_passes), .profiler = cupti->profiler};
    return (cupti->launches || CALL(cupti, cuptiRangeProfilerPopRange, &pop, error)) &&
           CALL(cupti, cuptiRangeProfilerStop, &stop, error) && !stop.has_all_passes;
}

static json_t *values_of_range(Cupti *cupti, size_t range, Error *error) {
    const StringList *metrics = &cupti->metrics;
    double *numbers = allocate(metrics->count, sizeof *numbers);
    CuptiEvaluate evaluate = {CUPTI_HEADER(CuptiEvaluate, values),
                              .host = cupti->host,
                              .data = cupti->data.bytes,
                              .data_bytes = cupti->data.size,
                              .range = range,
                              .metrics = (const char *const *)metrics->items,
                              .metric_count = metrics->count,
                              .values = numbers};
    json_t *values = NULL;
    if (CALL(cupti, cuptiProfilerHostEvaluateToGpuValues, &evaluate, error))
        values = json_object();
    for (size_t i = 0; values && i < metrics->count; i++)
        if (isfinite(numbers[i]))
            put_number(values, metrics->items[i], numbers[i]);
    free(numbers);
    return values;
}

static bool decode(Cupti *cupti, Error *error) {
    CuptiDecode call = {CUPTI_HEADER(CuptiDecode, dropped_ranges), .profiler = cupti->profiler};
    return CALL(cupti, cuptiRangeProfilerDecodeData, &call, error);
}

json_t *cupti_end_reading(Cupti *cupti, Error *error) {
    json_t *values = decode(cupti, error) ? values_of_range(cupti, 0, error) : NULL;
    disable(cupti);
    return values;
}

json_t *cupti_end_reading_of_launches(Cupti *cupti, Error *error) {
    json_t *launches = json_array();
    bool is_decoded = decode(cupti, error);
    for (size_t i = 0; is_decoded && i < cupti->launches; i++)
        json_array_append_new(launches, values_of_range(cupti, i, error));
    disable(cupti);
    return launches;
}
