/* A stand-in for CUPTI's range profiler, which reads the simulated GPU's counters. It is as strict
 * as the real one where the worker could go wrong: a host that was given an unknown metric refuses
 * all later calls, each pass collects only some of the metrics, and calls must come in order.
 * test/README.md lists the settings that it takes from the profile's "cupti". */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/gpu/cupti_api.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { INVALID_PARAMETER = 1, INVALID_OPERATION = 7, NOT_INITIALIZED = 15, INVALID_METRIC = 17 };
enum { IMAGE_BYTES = 16 };

struct CuptiHost {
    json_t *metrics;
    bool is_broken;
};

typedef enum { DISABLED, ENABLED, CONFIGURED, STARTED, IN_RANGE } Stage;

/* A process has one profiler. Its images carry no data, so this also stands for their contents. */
static struct CuptiProfiler {
    Stage stage;
    json_t *metrics;   /* those of the host that made the configuration */
    json_t *collected; /* the value of each metric whose pass has run */
    size_t pass;
    size_t launch_ranges; /* 0 unless each launch is a range */
    size_t ranges_read;   /* by earlier readings; the next range takes the next of "launches" */
    bool is_initialised, is_decoded;
} profiler;

static json_t *setting(const char *key) {
    return json_object_get(json_object_get(profile()->json, "cupti"), key);
}

static size_t pass_count(void) {
    return setting("passes") ? (size_t)json_integer_value(setting("passes")) : 2;
}

static bool is_listed(json_t *list, const char *name) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), name) == 0)
            return true;
    return false;
}

static void log_call(const char *function) {
    const char *path = json_string_value(setting("calls"));
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%s\n", function);
        fclose(file);
    }
}

/* Logs a call of the range profiler, and moves it to the next stage if it is at the right one. */
static CuptiResult advance(const char *function, Stage from, Stage to) {
    log_call(function);
    if (profiler.stage != from || is_listed(setting("fails_in"), function))
        return INVALID_OPERATION;
    profiler.stage = to;
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiGetResultString(CuptiResult result, const char **name) {
    *name = result == INVALID_OPERATION ? "CUPTI_ERROR_INVALID_OPERATION" : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerInitialize(CuptiHeader *call) {
    log_call(__func__);
    profiler.is_initialised = true;
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerDeInitialize(CuptiHeader *call) {
    log_call(__func__);
    json_decref(profiler.metrics);
    json_decref(profiler.collected);
    profiler = (CuptiProfiler){0};
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiDeviceGetChipName(CuptiChipName *call) {
    call->name = "SIM100";
    return profiler.is_initialised ? CUPTI_SUCCEEDED : NOT_INITIALIZED;
}

CuptiResult cuptiProfilerGetCounterAvailability(CuptiAvailability *call) {
    call->bytes = IMAGE_BYTES;
    return json_is_true(setting("denied")) ? CUPTI_NO_PRIVILEGES : CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerHostInitialize(CuptiHostOpen *call) {
    call->host = calloc(1, sizeof *call->host);
    call->host->metrics = json_array();
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerHostDeinitialize(CuptiHostClose *call) {
    json_decref(call->host->metrics);
    free(call->host);
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerHostConfigAddMetrics(CuptiAddMetrics *call) {
    for (size_t i = 0; i < call->metric_count; i++) {
        const char *metric = call->metrics[i];
        bool is_scripted = json_object_get(json_array_get(setting("launches"), 0), metric) != NULL;
        if ((counters_have(metric) || is_scripted) && !is_listed(setting("lacks"), metric))
            json_array_append_new(call->host->metrics, json_string(metric));
        else
            call->host->is_broken = true;
    }
    return call->host->is_broken ? INVALID_METRIC : CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerHostGetConfigImageSize(CuptiConfigImage *call) {
    call->bytes = IMAGE_BYTES;
    return call->host->is_broken ? INVALID_METRIC : CUPTI_SUCCEEDED;
}

CuptiResult cuptiProfilerHostGetConfigImage(CuptiConfigImage *call) {
    json_decref(profiler.metrics);
    profiler.metrics = json_deep_copy(call->host->metrics);
    return call->image && call->bytes == IMAGE_BYTES ? CUPTI_SUCCEEDED : INVALID_PARAMETER;
}

/* A metric that the launch's workload has no figure for evaluates to NaN. */
CuptiResult cuptiProfilerHostEvaluateToGpuValues(CuptiEvaluate *call) {
    if (call->host->is_broken || !profiler.is_decoded)
        return INVALID_OPERATION;
    for (size_t i = 0; i < call->metric_count; i++) {
        const char *metric = call->metrics[i];
        if (!is_listed(profiler.metrics, metric))
            return INVALID_METRIC;
        json_t *values = profiler.collected;
        if (profiler.launch_ranges)
            values = json_array_get(setting("launches"), profiler.ranges_read + call->range);
        call->values[i] =
            json_number_or(values, metric, NAN) * json_number_or(setting("bias"), metric, 1);
    }
    return CUPTI_SUCCEEDED;
}

CuptiResult cuptiRangeProfilerEnable(CuptiEnable *call) {
    call->profiler = &profiler;
    return advance(__func__, DISABLED, ENABLED);
}

CuptiResult cuptiRangeProfilerDisable(CuptiCall *call) {
    return advance(__func__, profiler.stage, DISABLED);
}

CuptiResult cuptiRangeProfilerGetCounterDataSize(CuptiDataSize *call) {
    call->data_bytes = IMAGE_BYTES;
    return advance(__func__, ENABLED, ENABLED);
}

CuptiResult cuptiRangeProfilerCounterDataImageInitialize(CuptiDataInit *call) {
    json_decref(profiler.collected);
    profiler.collected = json_object();
    profiler.is_decoded = false;
    return advance(__func__, ENABLED, ENABLED);
}

CuptiResult cuptiRangeProfilerSetConfig(CuptiSetConfig *call) {
    if (call->replay_mode != CUPTI_USER_REPLAY)
        return INVALID_PARAMETER;
    profiler.ranges_read += profiler.launch_ranges;
    profiler.launch_ranges = call->range_mode == CUPTI_AUTO_RANGE ? call->max_ranges_per_pass : 0;
    profiler.pass = 0;
    return advance(__func__, ENABLED, CONFIGURED);
}

CuptiResult cuptiRangeProfilerStart(CuptiCall *call) {
    return advance(__func__, CONFIGURED, STARTED);
}

CuptiResult cuptiRangeProfilerPushRange(CuptiPushRange *call) {
    if (profiler.launch_ranges)
        return INVALID_OPERATION;
    json_decref(counters_take()); /* a launch before the range is not counted */
    return advance(__func__, STARTED, IN_RANGE);
}

/* The metrics are dealt out to the passes in turn. */
CuptiResult cuptiRangeProfilerPopRange(CuptiCall *call) {
    json_t *counters = counters_take();
    for (size_t i = profiler.pass; i < json_array_size(profiler.metrics); i += pass_count()) {
        const char *metric = json_string_value(json_array_get(profiler.metrics, i));
        json_object_set(profiler.collected, metric,
                        json_array_get(json_object_get(counters, metric), 0));
    }
    json_decref(counters);
    return advance(__func__, IN_RANGE, STARTED);
}

CuptiResult cuptiRangeProfilerStop(CuptiStop *call) {
    call->pass = ++profiler.pass;
    call->has_all_passes = profiler.pass >= pass_count();
    return advance(__func__, STARTED, CONFIGURED);
}

CuptiResult cuptiRangeProfilerDecodeData(CuptiDecode *call) {
    profiler.is_decoded = profiler.pass == pass_count();
    return advance(__func__, CONFIGURED, CONFIGURED);
}
