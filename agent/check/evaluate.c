/* Sends the worker one benchmark job that holds both kernels, and turns its reply into timings and
 * an output check, or into an error that says which kernel failed and what may help. */
#include "agent/check/evaluate.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/kernel/arguments.h"

#include "runtime/base/memory.h"

static bool add_candidate(BenchmarkJob *job, const Candidate *candidate, Error *error) {
    return benchmark_job_add_kernel(job, &candidate->build, &candidate->config, error) ||
           FAIL_WITHIN(error, "%s", candidate->file);
}

bool benchmark_job_of(const Candidate *candidate, const Candidate *reference, BenchmarkJob *job,
                      Error *error) {
    *job = (BenchmarkJob){.rtol = candidate->config.rtol, .atol = candidate->config.atol};
    return (!reference || add_candidate(job, reference, error)) &&
           add_candidate(job, candidate, error);
}

static ErrorKind error_kind_of(Outcome outcome, const Worker *worker) {
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_OUT_OF_MEMORY)
        return ERROR_BAD_INPUT;
    if (outcome == OUTCOME_SKIPPED || worker_loss(worker))
        return ERROR_UNAVAILABLE;
    return ERROR_FAILED;
}

static const char *hint_for(Outcome outcome) {
    if (outcome == OUTCOME_FAULT)
        return ". Check that its buffers are as large as its grid and its arguments need";
    if (outcome == OUTCOME_TIMEOUT)
        return "; --kernel-timeout and --compile-timeout allow more time";
    return "";
}

/* Puts the kernel that the worker was busy with before the error. */
static void name_failed_kernel(const BenchmarkReply *reply, const Candidate *candidate,
                               const Candidate *reference, Error *error) {
    size_t index = reply->last_kernel;
    const Candidate *failed = reference && index == 0 ? reference : candidate;
    const uint32_t *block = failed->config.block;
    double threads = block[0] * block[1] * block[2];
    if (index < reply->result.kernel_count &&
        threads > reply->result.kernels[index].max_threads_per_block)
        error_prefix(error,
                     "its registers or its __launch_bounds__ allow at most %.0f threads in a block",
                     reply->result.kernels[index].max_threads_per_block);
    if (reference)
        error_prefix(error, "the %s kernel, %.200s", failed == reference ? "old" : "new",
                     failed->build.name);
    else
        error_prefix(error, "%.200s", failed->build.name);
}

static GpuCapacity capacity_of(const Worker *worker) {
    const json_t *reported = member(worker_description(worker), "claims");
    return (GpuCapacity){.sms = number_in(reported, "multiprocessor_count"),
                         .max_threads_per_sm = number_in(reported, "max_threads_per_sm")};
}

static KernelComparison compare(const Timing *timing, Timing reference, OutputCheck output) {
    return (KernelComparison){
        .reference = reference,
        .output = output,
        .speedup = round_significant(reference.median_ns / timing->median_ns, 4),
        .beyond_spread = timing->upper_quartile_ns < reference.lower_quartile_ns ||
                         reference.upper_quartile_ns < timing->lower_quartile_ns};
}

static bool run_job(Worker *worker, const BenchmarkJob *job, const Candidate *candidate,
                    const Candidate *reference, Evaluation *evaluation, Error *error) {
    BenchmarkReply reply;
    worker_benchmark(worker, job, INFINITY, &reply);
    const BenchmarkResult *result = &reply.result;
    evaluation->outcome = reply.outcome;
    if (reply.outcome == OUTCOME_OK) {
        GpuCapacity gpu = capacity_of(worker);
        evaluation->timing = timing_of(candidate, &result->kernels[job->kernel_count - 1], gpu);
        evaluation->cold_caches = result->cold_caches;
        evaluation->has_reference = reference != NULL;
        if (reference)
            evaluation->comparison =
                compare(&evaluation->timing, timing_of(reference, &result->kernels[0], gpu),
                        output_check_of(job, result));
    } else {
        error_set_kind(error, error_kind_of(reply.outcome, worker), "%s%s", reply.message,
                       hint_for(reply.outcome));
        if (reply.last_kernel < job->kernel_count)
            name_failed_kernel(&reply, candidate, reference, error);
    }
    benchmark_reply_free(&reply);
    return evaluation->outcome == OUTCOME_OK;
}

bool evaluate_kernel(Worker *worker, const Candidate *candidate, const Candidate *reference,
                     Evaluation *evaluation, Error *error) {
    *evaluation = (Evaluation){.outcome = OUTCOME_REFUSED};
    BenchmarkJob job;
    bool ok = benchmark_job_of(candidate, reference, &job, error) &&
              run_job(worker, &job, candidate, reference, evaluation, error);
    benchmark_job_free(&job);
    return ok;
}

void evaluation_free(Evaluation *evaluation) {
    timing_free(&evaluation->timing);
    timing_free(&evaluation->comparison.reference);
    output_check_free(&evaluation->comparison.output);
}

double kernel_comparison_slower_pct(const KernelComparison *comparison) {
    return 100 * (1 / comparison->speedup - 1);
}

char *comparison_summary(const Evaluation *evaluation) {
    const KernelComparison *comparison = &evaluation->comparison;
    const Timing *old = &comparison->reference, *new = &evaluation->timing;
    Text text = {0};
    output_check_describe(&comparison->output, &text);
    text_add(&text, " The time goes from %s to %s, with interquartile ranges of %g%% and %g%%.",
             time_of(old->median_ns).text, time_of(new->median_ns).text, old->spread_pct,
             new->spread_pct);
    if (!comparison->beyond_spread)
        text_add(&text, " Those ranges overlap, so the difference may be noise.");
    else if (new->median_ns < old->median_ns)
        text_add(&text, " The new kernel is %.3g times as fast.", old->median_ns / new->median_ns);
    else
        text_add(&text, " The new kernel is %.3g times as slow.", new->median_ns / old->median_ns);
    return text_take(&text);
}

json_t *kernel_comparison_to_json(const Evaluation *evaluation) {
    const KernelComparison *comparison = &evaluation->comparison;
    char *summary = comparison_summary(evaluation);
    json_t *json = json_object();
    json_object_set_new(json, "correct", json_boolean(comparison->output.verdict == OUTPUTS_MATCH));
    put_number(json, "speedup", comparison->speedup);
    json_object_set_new(json, "beyond_spread", json_boolean(comparison->beyond_spread));
    put_string(json, "summary", summary);
    json_object_set_new(json, "buffers", output_check_to_json(&comparison->output));
    json_object_set_new(json, "timing", timing_to_json(&comparison->reference));
    free(summary);
    return json;
}
