/* The outcome gives the kind of error and a hint. The worker's last message tells which kernel was
 * running. */
#include "agent/check/job_failure.h"

static ErrorKind error_kind_of(Outcome outcome, const Worker *worker) {
    if (outcome == OUTCOME_REFUSED || outcome == OUTCOME_OUT_OF_MEMORY)
        return ERROR_BAD_INPUT;
    if (outcome == OUTCOME_SKIPPED || worker_loss(worker))
        return ERROR_UNAVAILABLE;
    return ERROR_FAILED;
}

static const char *hint_for(const BenchmarkReply *reply) {
    if (reply->outcome == OUTCOME_FAULT && reply->result.is_out_of_bounds)
        return ". Check that its buffers are as large as its grid and its arguments need";
    if (reply->outcome == OUTCOME_TIMEOUT)
        return "; --kernel-timeout and --compile-timeout allow more time";
    return "";
}

void job_failure_describe(const Worker *worker, const KernelProblem *problem,
                          const BenchmarkJob *job, const BenchmarkReply *reply, Error *error) {
    error_set_kind(error, error_kind_of(reply->outcome, worker), "%s%s", reply->message,
                   hint_for(reply));
    size_t index = reply->last_kernel;
    if (index >= job->contender_count)
        return;
    const uint32_t *block = job->contenders[index].steps[0].block;
    double most_threads = reply->result.kernels[index].max_threads_per_block;
    if (index < reply->result.kernel_count && block[0] * block[1] * block[2] > most_threads)
        error_prefix(error,
                     "its registers or its __launch_bounds__ allow at most %.0f threads in a block",
                     most_threads);
    bool is_reference = problem->has_reference && index == 0;
    const char *name = is_reference ? problem->reference.build.name : problem->candidate.build.name;
    if (problem->has_reference)
        error_prefix(error, "the %s kernel, %.200s", is_reference ? "old" : "new", name);
    else
        error_prefix(error, "%.200s", name);
}
