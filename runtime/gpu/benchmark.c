/* Loads a job's contenders and buffers, and runs the rounds that its purpose calls for. Each round
 * has inputs of its own, and in each the two sides take turns, so that a drifting clock favours
 * neither. benchmark_round.c runs and compares one round. */
#include <sys/random.h>

#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark_state.h"
#include "runtime/gpu/execute.h"

enum { FEWEST_ROUNDS = 5, FEWEST_SCREENING_ROUNDS = 2 };
/* After its fewest rounds, a job stops once it has taken this long. */
static const double TIMING_S = 1.5, REPEATING_S = 0.2, SCREENING_S = 0.2;

bool benchmark_check(Benchmark *benchmark, CUresult code, const char *doing) {
    if (code == CUDA_ERROR_ILLEGAL_ADDRESS)
        benchmark->found->is_out_of_bounds = true;
    return result_check(benchmark->result, benchmark->driver, code, doing);
}

bool benchmark_announce(Benchmark *benchmark, const char *stage, size_t contender, uint64_t seed) {
    replies_send(benchmark->replies,
                 json_pack("{ss sI sI sb}", "stage", stage, "contender", (json_int_t)contender,
                           "seed", (json_int_t)seed, "in_doubt", benchmark->is_in_doubt));
    return !replies_are_abandoned(benchmark->replies);
}

/* With nothing to compare, every launch gets the same inputs. */
static bool time_alone(Benchmark *benchmark) {
    LaunchPlan plan = {.inputs = benchmark->job->inputs, .timing = &benchmark->found->kernels[0]};
    return contender_run(benchmark, 0, &plan);
}

static unsigned most_rounds(const BenchmarkJob *job) {
    return job->most_rounds ? job->most_rounds : MAX_TIMINGS;
}

static bool run_rounds(Benchmark *benchmark, double enough_s) {
    double deadline = now_seconds() + enough_s;
    Inputs inputs = benchmark->job->inputs;
    bool compares = benchmark_job_compares(benchmark->job), ok = true;
    for (unsigned round = 0; ok && round < most_rounds(benchmark->job); round++, inputs.seed++) {
        if (round >= FEWEST_ROUNDS && now_seconds() >= deadline)
            break;
        ok = compares ? benchmark_round(benchmark, inputs) : time_alone(benchmark);
    }
    return ok;
}

static bool prepare_eviction(Benchmark *benchmark) {
    Harness *harness = &benchmark->harness;
    bool ok = benchmark_check(benchmark, harness_prepare_eviction(harness), "clearing a buffer");
    benchmark->found->cold_caches = harness->evicted != 0;
    return ok;
}

static bool is_clear_loser(const Benchmark *benchmark) {
    const BenchmarkJob *job = benchmark->job;
    const double *times_ns = benchmark->found->kernels[job->contender_count - 1].times_ns;
    return job->give_up_ns > 0 && fmin(times_ns[0], times_ns[1]) > job->give_up_ns;
}

static bool run_screening(Benchmark *benchmark) {
    double deadline = now_seconds() + SCREENING_S;
    kept_output_begin(benchmark);
    bool ok = prepare_eviction(benchmark);
    for (unsigned round = 0; ok && round < most_rounds(benchmark->job); round++) {
        bool has_enough = round >= FEWEST_SCREENING_ROUNDS &&
                          (is_clear_loser(benchmark) || now_seconds() >= deadline);
        if (has_enough || benchmark_result_differs(benchmark->found))
            break;
        ok = benchmark_round(benchmark, benchmark->job->inputs);
    }
    kept_output_end(benchmark);
    return ok;
}

static bool time_library(Benchmark *benchmark) {
    size_t last = benchmark->job->contender_count - 1;
    LaunchPlan plan = {.inputs = benchmark->job->inputs,
                       .is_only_library = true,
                       .timing = &benchmark->found->library};
    bool ok = true;
    for (int round = 0;
         ok && round < FEWEST_ROUNDS && contender_calls_library(&benchmark->job->contenders[last]);
         round++)
        ok = contender_run(benchmark, last, &plan);
    return ok;
}

static bool run_timed(Benchmark *benchmark) {
    Harness *harness = &benchmark->harness;
    TimingConditions *conditions = &benchmark->found->conditions;
    return prepare_eviction(benchmark) &&
           benchmark_check(benchmark, harness_watch(harness, conditions), "watching the GPU") &&
           run_rounds(benchmark, TIMING_S) && time_library(benchmark) &&
           benchmark_announce(benchmark, "preparing", NO_CONTENDER, 0) &&
           benchmark_check(benchmark, harness_watch(harness, conditions), "watching the GPU") &&
           benchmark_check(benchmark, harness_measure_roofs(harness, conditions),
                           "measuring the roofs");
}

static bool run_for_profiler(Benchmark *benchmark) {
    LaunchPlan plan = {.inputs = benchmark->job->inputs};
    bool ok = true;
    for (size_t i = 0; ok && i < benchmark->job->contender_count; i++)
        ok = buffers_fill(benchmark, &plan) && contender_launch_bare(benchmark, i);
    return ok;
}

static bool count_contender(Benchmark *benchmark, size_t index, Cupti *cupti, json_t *counters,
                            Error *error) {
    size_t steps = benchmark->job->contenders[index].step_count;
    cupti_begin_reading(cupti, steps, error);
    bool ok = true, needs_another = !error_is_set(error);
    for (int pass = 0; ok && needs_another && pass < MAX_COUNTER_PASSES; pass++)
        ok = contender_count_pass(benchmark, index, cupti, &needs_another, error);
    if (!ok || needs_another)
        return false;
    json_t *launches = cupti_end_reading_of_launches(cupti, error);
    for (size_t i = 0; i < json_array_size(launches); i++) {
        KernelMeasurement resources = contender_resources(benchmark, index, i);
        put_number(json_array_get(launches, i), "registers", resources.registers);
        put_number(json_array_get(launches, i), "blocks_per_sm", resources.blocks_per_sm);
    }
    json_array_extend(counters, launches);
    json_decref(launches);
    return !error_is_set(error);
}

/* If CUPTI cannot be used, the job ends well but has no counters, and the agent turns to ncu. */
static void run_for_counters(Benchmark *benchmark) {
    Error error = {0};
    Cupti *cupti =
        cupti_open(benchmark->device, &benchmark->job->metrics, &(NcuProblem){0}, &error);
    if (!cupti)
        return;
    json_t *counters = json_array();
    bool ok = prepare_eviction(benchmark);
    for (size_t i = 0; ok && i < benchmark->job->contender_count; i++)
        ok = count_contender(benchmark, i, cupti, counters, &error);
    cupti_close(cupti);
    if (ok)
        benchmark->found->counters = counters;
    else
        json_decref(counters);
}

static bool load_harness(Benchmark *benchmark) {
    Device *device = benchmark->device;
    const Code *code = compile_pool_get(device->pool, benchmark->harness_unit, device->target);
    if (!code->image)
        job_result_fail(benchmark->result, OUTCOME_COMPILE_ERROR, code->log);
    return code->image &&
           benchmark_check(benchmark, harness_load(&benchmark->harness, device, code),
                           "loading the worker's own kernels");
}

static bool run_for_purpose(Benchmark *benchmark) {
    const BenchmarkJob *job = benchmark->job;
    size_t last = job->contender_count - 1;
    if (job->purpose == PURPOSE_SANITIZE)
        return buffers_fill_from_host(benchmark) && contender_launch_bare(benchmark, last);
    if (!load_harness(benchmark))
        return false;
    if (job->purpose == PURPOSE_PROFILE && job->metrics.count) {
        run_for_counters(benchmark);
        return benchmark->found->counters != NULL;
    }
    if (job->purpose == PURPOSE_PROFILE)
        return run_for_profiler(benchmark);
    if (job->purpose == PURPOSE_TIME)
        return run_timed(benchmark);
    if (job->purpose == PURPOSE_SCREEN)
        return run_screening(benchmark);
    if (job->purpose == PURPOSE_REPEAT)
        return !benchmark->contenders[last].has_globals || run_rounds(benchmark, REPEATING_S);
    return benchmark_round(benchmark, job->inputs);
}

Benchmark *benchmark_create(Device *device, const CompileUnit *harness, Python *python) {
    Benchmark *benchmark = NEW(Benchmark);
    benchmark->device = device;
    benchmark->driver = &device->driver;
    benchmark->harness_unit = harness;
    benchmark->python = python;
    getentropy(&benchmark->key, sizeof benchmark->key);
    return benchmark;
}

JobResult benchmark_run(Benchmark *benchmark, const BenchmarkJob *job, const Replies *replies,
                        BenchmarkResult *found) {
    JobResult result = {0};
    *found = (BenchmarkResult){.conditions = {.dram_bytes = NAN, .fp32_flops = NAN}};
    benchmark->job = job;
    benchmark->replies = replies;
    benchmark->result = &result;
    benchmark->found = found;
    benchmark->is_in_doubt = false;
    if (!job->module)
        module_forget_inputs(benchmark);
    if (job->purpose != PURPOSE_SCREEN)
        kept_outputs_free(benchmark);
    bool ok = true;
    for (size_t i = 0; ok && i < job->contender_count; i++)
        ok = contender_load(benchmark, i);
    ok = ok && buffers_prepare(benchmark);
    for (size_t i = 0; ok && i < job->contender_count; i++)
        ok = contender_warm_library(benchmark, i);
    if (ok)
        run_for_purpose(benchmark);
    benchmark->result = NULL;
    return result;
}

void benchmark_free(Benchmark *benchmark) {
    if (!benchmark)
        return;
    for (size_t i = 0; i < MAX_COMPARED_KERNELS; i++)
        contender_unload(benchmark, i);
    buffers_free(benchmark);
    kept_outputs_free(benchmark);
    module_forget_inputs(benchmark);
    if (benchmark->has_module_file)
        memory_file_close(&benchmark->module_file);
    gemm_close(benchmark->gemm);
    harness_free(&benchmark->harness);
    free(benchmark);
}
