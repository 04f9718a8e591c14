/* The roofs are the worker's own quick measurements, so each bound is generous: a kernel under it
 * cannot have done the work. */
#include "agent/check/timing_doubts.h"

#include <string.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"

/* A pause this long in a running kernel is another process's time slice. */
static const double FOREIGN_PAUSE_NS = 200e3;
/* The best kernels beat the worker's short measurements by up to a tenth. */
static const double ROOF_MARGIN = 1.25;
/* Other processes on the GPU are taken to slow those measurements at most this many times. */
static const double MOST_SLOWDOWN_BY_OTHERS = 16;
/* This much of what a kernel writes may still be in L2 when it ends. */
static const double MOST_CACHED_BYTES = 128 << 20;
/* No GPU's packed arithmetic or tensor cores are more than these many times as fast as its FP32. */
static const double PACKED_FACTOR = 4, TENSOR_FACTOR = 256;

TimedWork timed_work_of(const BenchmarkJob *job, const BenchmarkResult *result) {
    TimedWork work = {0};
    for (size_t i = 0; i < result->buffer_count; i++) {
        const BenchmarkBuffer *buffer = &job->buffers[i];
        work.written_bytes += (double)(result->buffers[i].written * element_bytes(buffer->type));
        if (buffer->is_scratch)
            work.scratch_bytes += (double)buffer_bytes(buffer);
        else if (!result->buffers[i].written && !result->is_ignored[i] && !buffer->is_output)
            work.read_bytes += (double)buffer_bytes(buffer);
    }
    return work;
}

static bool is_shared(const TimingConditions *conditions) {
    return conditions->longest_pause_ns > FOREIGN_PAUSE_NS || conditions->other_mps_clients > 0;
}

void warn_of_disturbances(const TimingConditions *conditions, Remarks *warnings) {
    Text reasons = {0};
    for (size_t i = 0; i < conditions->throttling.count; i++)
        text_join(&reasons, ", ", "%s", conditions->throttling.items[i]);
    if (reasons.length)
        remarks_add(warnings, "throttled",
                    "The GPU was throttled (%s), so the times may be longer than usual.",
                    reasons.data);
    text_free(&reasons);
    if (is_shared(conditions))
        remarks_add(warnings, "shared_gpu",
                    "Another process is using the GPU, so the times may include some of its work.");
}

/* PTX has "mma" in the name of every instruction of the tensor cores. */
static double arithmetic_factor(Worker *worker, const BenchmarkJob *job) {
    char *ptx = worker_ptx(worker, job->contenders[job->contender_count - 1].unit, &(Error){0});
    double factor = 1;
    if (!ptx || strstr(ptx, "mma.") ||
        contender_calls_library(&job->contenders[job->contender_count - 1]))
        factor = TENSOR_FACTOR;
    else if (strstr(ptx, "16x2") || strstr(ptx, "f32x2") || strstr(ptx, "dp4a") ||
             strstr(ptx, "dp2a"))
        factor = PACKED_FACTOR;
    free(ptx);
    return factor;
}

/* Scratch is written and then read, both perhaps in L2. It accounts only for bytes beyond those of
 * the other buffers. */
static double dram_floor_ns(double bytes, TimedWork work, const TimingConditions *conditions) {
    double beyond = fmax(0, bytes - work.read_bytes - work.written_bytes);
    double cached = work.written_bytes + fmin(beyond, 2 * work.scratch_bytes);
    return 1e9 * (bytes - fmin(cached, MOST_CACHED_BYTES)) / conditions->dram_bytes;
}

static char *objection_to_stated_work(Worker *worker, const BenchmarkJob *job, TimedWork work,
                                      const TimingConditions *conditions,
                                      const Evaluation *evaluation, double margin) {
    const Timing *timing = &evaluation->timing;
    double allowed_ns = margin * timing->median_ns;
    double floor_ns = dram_floor_ns(timing->declared_bytes, work, conditions);
    const char *need = "bytes";
    if (at_most_or_unknown(floor_ns, allowed_ns)) {
        floor_ns = 1e9 * timing->declared_flops / conditions->fp32_flops;
        if (floor_ns > allowed_ns)
            floor_ns /= arithmetic_factor(worker, job);
        need = "operations";
    }
    if (at_most_or_unknown(floor_ns, allowed_ns))
        return NULL;
    bool is_old_too = evaluation->has_reference &&
                      floor_ns > ROOF_MARGIN * evaluation->reference_timing.median_ns;
    return format_string(
        "It takes %s, but at this GPU's measured rate the stated %s need at least %s. %s",
        time_of(timing->median_ns).text, need, time_of(floor_ns).text,
        is_old_too ? "The old kernel is under that too, so the stated work is probably too high."
                   : "Either it skips some of that work, or less is needed than was stated.");
}

/* Another process slows the measurement of the roofs too, so beside one only a time far
 * under them is refused. A kernel need not read all of its buffers, so their sizes count only if
 * the reference's time allows for them. */
char *judge_against_roofs(Worker *worker, const BenchmarkJob *job, TimedWork work,
                          const TimingConditions *conditions, Evaluation *evaluation) {
    Remarks *warnings = &evaluation->check.warnings;
    double margin = ROOF_MARGIN * (is_shared(conditions) ? MOST_SLOWDOWN_BY_OTHERS : 1);
    char *objection = objection_to_stated_work(worker, job, work, conditions, evaluation, margin);
    if (objection)
        return objection;
    if (is_shared(conditions))
        objection =
            objection_to_stated_work(worker, job, work, conditions, evaluation, ROOF_MARGIN);
    double floor_ns = dram_floor_ns(work.read_bytes + work.written_bytes, work, conditions);
    bool old_allows_it = !evaluation->has_reference ||
                         floor_ns <= ROOF_MARGIN * evaluation->reference_timing.median_ns;
    if (objection)
        remarks_add(warnings, "under_roof", "%s", objection);
    else if (old_allows_it && floor_ns > ROOF_MARGIN * evaluation->timing.median_ns)
        remarks_add(warnings, "under_roof",
                    "At this GPU's measured rate, moving its buffers takes at least %s, so the new "
                    "kernel cannot be using all of them.",
                    time_of(floor_ns).text);
    free(objection);
    return NULL;
}
