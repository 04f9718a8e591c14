/* The reference is the old kernel, or the faster of PyTorch's two modes. Two times differ only if
 * their interquartile ranges are apart. */
#include "agent/check/evaluation_times.h"

#include "agent/common/stats.h"

/* Even times whose ranges are apart count as the same unless they differ by both of these. Where a
 * kernel's code and buffers happen to lie changes its time by about that much. */
static const double LEAST_CHANGE_FRACTION = 0.01, LEAST_CHANGE_NS = 300;

static void compare_times(Evaluation *evaluation) {
    const Timing *new = &evaluation->timing, *old = &evaluation->reference_timing;
    double gain_ns = old->median_ns - new->median_ns;
    evaluation->speedup = round_significant(old->median_ns / new->median_ns, 4);
    evaluation->beyond_spread = new->upper_quartile_ns < old->lower_quartile_ns ||
                                old->upper_quartile_ns < new->lower_quartile_ns;
    if (!evaluation->beyond_spread ||
        fabs(gain_ns) < fmax(LEAST_CHANGE_NS, LEAST_CHANGE_FRACTION * old->median_ns))
        evaluation->speed = SPEED_SAME;
    else
        evaluation->speed = gain_ns > 0 ? SPEED_FASTER : SPEED_SLOWER;
}

static void take_baselines(const BenchmarkResult *result, Evaluation *evaluation) {
    static const char *const names[] = {"PyTorch in eager mode", "torch.compile"};
    double *ns = evaluation->baseline_ns;
    for (Baseline i = 0; i < BASELINE_COUNT; i++)
        ns[i] = median_ns_of(&result->baselines[i]);
    Baseline faster =
        ns[BASELINE_COMPILED] < ns[BASELINE_EAGER] ? BASELINE_COMPILED : BASELINE_EAGER;
    evaluation->has_reference = true;
    evaluation->reference_timing = timing_of_baseline(
        names[faster], string_or_empty(evaluation->module, "path"), &result->baselines[faster]);
    compare_times(evaluation);
    if (strings_equal(string_in(evaluation->module, "device"), "cpu"))
        remarks_add(&evaluation->check.warnings, "cpu_baseline",
                    "This PyTorch cannot use a GPU, so its times are the CPU's, and the speed-up "
                    "says little.");
    if (result->compile_error)
        remarks_add(&evaluation->check.warnings, "no_compiled_baseline",
                    "The speed-up is over eager mode alone, because torch.compile failed: %.300s",
                    result->compile_error);
}

void evaluation_take_times(Evaluation *evaluation, const KernelProblem *problem,
                           bool times_reference, const BenchmarkResult *result, GpuCapacity gpu) {
    evaluation->has_timing = true;
    evaluation->timing =
        timing_of(&problem->candidate, &result->kernels[result->kernel_count - 1], gpu);
    evaluation->cold_caches = result->cold_caches;
    evaluation->has_reference = times_reference;
    if (times_reference) {
        evaluation->reference_timing = timing_of(&problem->reference, &result->kernels[0], gpu);
        compare_times(evaluation);
    }
    if (evaluation->module && result->baselines[BASELINE_EAGER].time_count)
        take_baselines(result, evaluation);
    evaluation->library_ns = median_ns_of(&result->library);
}
