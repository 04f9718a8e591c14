/* CUPTI has the hardware's counters under ncu's names. What ncu adds by itself, such as the grid,
 * the occupancy and the memory allocated, is worked out here from the job. */
#include "agent/check/quick_counters.h"

#include <math.h>
#include <string.h>

#include "agent/check/timing.h"
#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

static const char *unit_of(const char *metric) {
    if (strings_equal(metric, DURATION_METRIC))
        return "ns";
    if (ends_with(metric, "pct") || strstr(metric, ".pct_"))
        return "%";
    return starts_with(metric, "dram__bytes_") ? "byte" : "";
}

static void add_quoted(Text *row, const char *cell) {
    text_add(row, ",\"");
    for (; *cell; cell++)
        text_add(row, *cell == '"' ? "%c\"" : "%c", *cell);
    text_add(row, "\"");
}

static Text raw_page_of(const char *kernel, const char *device, json_t *values) {
    Text page = {0}, units = {0}, row = {0};
    text_add(&page, "\"ID\",\"Kernel Name\",\"Device Name\"");
    text_add(&units, "\"\",\"\",\"\"");
    text_add(&row, "\"0\"");
    add_quoted(&row, kernel);
    add_quoted(&row, device);
    const char *metric;
    json_t *value;
    json_object_foreach(values, metric, value) {
        if (!json_is_number(value) || !strstr(metric, "__") || !ncu_is_metric_name(metric))
            continue;
        add_quoted(&page, metric);
        add_quoted(&units, unit_of(metric));
        text_add(&row, ",\"%.6f\"", json_number_value(value));
    }
    text_add(&page, "\n%s\n%s\n", units.data, row.data);
    text_free(&units);
    text_free(&row);
    return page;
}

static double product(const uint32_t extent[3]) {
    return (double)extent[0] * extent[1] * extent[2];
}

static void put_launch(json_t *values, const KernelStep *step, GpuCapacity gpu) {
    double blocks_per_sm = number_in(values, "blocks_per_sm");
    double whole_warps = 32 * ceil(product(step->block) / 32);
    put_number(values, "launch__grid_size", product(step->grid));
    put_number(values, "launch__block_size", product(step->block));
    put_number(values, "launch__registers_per_thread", number_in(values, "registers"));
    put_number(values, "launch__sm_count", gpu.sms);
    put_number(values, "launch__waves_per_multiprocessor",
               product(step->grid) / gpu.sms / blocks_per_sm);
    put_number(values, "sm__maximum_warps_per_active_cycle_pct",
               100 * blocks_per_sm * whole_warps / gpu.max_threads_per_sm);
}

static void put_job(json_t *values, const BenchmarkJob *job, double architecture) {
    double allocated = 0;
    for (size_t i = 0; i < job->buffer_count; i++)
        allocated += (double)buffer_bytes(&job->buffers[i]);
    put_number(values, "profiler__replayer_bytes_mem_accessible.avg", allocated);
    put_number(values, "device__attribute_compute_capability_major", floor(architecture / 10));
    put_number(values, "device__attribute_compute_capability_minor", fmod(architecture, 10));
}

static void add_launches(const Worker *worker, const KernelProblem *problem,
                         const BenchmarkJob *job, json_t *counters, Capture *capture) {
    const json_t *description = worker_description(worker);
    const char *device = string_or_empty(member(description, "claims"), "name");
    for (size_t side = 0, launch = 0; side < job->contender_count; side++) {
        bool is_new = side + 1 == job->contender_count;
        const Build *build = is_new ? &problem->candidate.build : &problem->reference.build;
        for (size_t i = 0; i < job->contenders[side].step_count; i++) {
            json_t *values = json_array_get(counters, launch++);
            put_launch(values, &job->contenders[side].steps[i], gpu_capacity(worker));
            put_job(values, job, number_in(description, "architecture"));
            PUSH(capture->launches, capture->launch_count)->pages[PAGE_RAW] =
                raw_page_of(build->kernels[i].name, device, values);
        }
    }
}

/* A launch that CUPTI missed has no duration. */
static bool is_complete(const json_t *counters, size_t launches) {
    for (size_t i = 0; i < launches; i++)
        if (!(number_in(json_array_get(counters, i), DURATION_METRIC) > 0))
            return false;
    return true;
}

bool capture_quick_counters(Worker *worker, const KernelProblem *problem, Inputs inputs,
                            CountedSides sides, Capture *capture) {
    BenchmarkJob job;
    BenchmarkReply reply = {0};
    bool ok = problem_job(problem, NULL, &job, &(Error){0});
    if (ok) {
        if (sides == COUNT_NEW_KERNEL)
            benchmark_job_drop_reference(&job);
        job.purpose = PURPOSE_PROFILE;
        job.inputs = inputs;
        job.metrics =
            string_list_from_json(member(embedded_table("diagnosis/counters.json"), "metrics"));
        worker_benchmark(worker, &job, INFINITY, &reply);
        ok = reply.outcome == OUTCOME_OK &&
             is_complete(reply.result.counters, benchmark_job_launches(&job));
    }
    if (ok)
        add_launches(worker, problem, &job, reply.result.counters, capture);
    benchmark_reply_free(&reply);
    benchmark_job_free(&job);
    return ok;
}
