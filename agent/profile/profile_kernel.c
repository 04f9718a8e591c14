/* The steps are: read the files, open the GPU, compile, and evaluate. Only then is the run
 * directory made. The worker reads the counters through CUPTI, which gives the first findings. The
 * slow steps follow: if the user declared the kernel's work, the ceilings are measured, and the
 * worker launches each kernel once more under ncu, whose fuller report replaces those counters. */
#include "agent/profile/profile_kernel.h"

#include <math.h>
#include <string.h>

#include "agent/check/evaluation_text.h"
#include "agent/check/failing_input.h"
#include "agent/check/quick_counters.h"
#include "agent/profile/measure_ceilings.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/capture_client.h"

typedef struct {
    ProfileContext context;
    KernelProblem problem;
    Ceilings ceilings;
    Profile *profile;
} KernelProfiler;

static bool save_inputs(const KernelProfiler *profiler, Error *error) {
    ProfileContext context = profiler->context;
    Profile *profile = profiler->profile;
    return run_dir_create_bare(&profile->dir, context.run_dir, error) &&
           problem_save(&profiler->problem, &profile->dir, context.reporter, error) &&
           failing_input_save(&profile->evaluation.check, profile->dir.path, context.reporter,
                              error);
}

static void note_sources(const KernelProfiler *profiler) {
    const Sources *sources = &profiler->problem.candidate.build.sources;
    for (const SourceFile *file = sources->files; file < sources->files + sources->file_count;
         file++)
        text_add(&profiler->profile->source, "// File %s\n%s\n", file_name(file->path), file->text);
}

static void set_ceilings(KernelProfiler *profiler, Ceilings ceilings) {
    Evaluation *evaluation = &profiler->profile->evaluation;
    profiler->ceilings = ceilings;
    timing_set_ceilings(&evaluation->timing, &ceilings);
    if (evaluation->has_reference)
        timing_set_ceilings(&evaluation->reference_timing, &ceilings);
}

/* Counters include peak rates of their own. So the ceilings are measured only for the roofline of
 * the declared work, which needs no counters. */
static void measure_missing_ceilings(KernelProfiler *profiler) {
    ProfileContext context = profiler->context;
    const LaunchConfig *config = &profiler->problem.candidate.config;
    if (context.ceilings || (isnan(config->bytes) && isnan(config->flops)))
        return;
    report_progress(context.reporter, "Measuring the roofline's ceilings.");
    Error error = {0};
    Ceilings measured = no_ceilings();
    char *directory = format_string("%s/ceilings", profiler->profile->dir.path);
    profiler->profile->has_new_ceilings =
        ceilings_measure(context.worker, directory, &measured, &error);
    if (!profiler->profile->has_new_ceilings)
        report_warning(context.reporter, "The ceilings could not be measured: %s.", error.message);
    free(directory);
    set_ceilings(profiler, measured);
}

static bool capture_kernels(const KernelProfiler *profiler, Capture *capture, Error *error) {
    ProfileContext context = profiler->context;
    Profile *profile = profiler->profile;
    if (profile->is_from_cupti)
        report_progress(context.reporter, "Finding the hot lines with ncu; --no-lines skips this.");
    else
        report_progress(context.reporter, "Collecting every counter.");
    CaptureOptions options = {.directory = profile->dir.path, .timeout_s = context.ncu_timeout_s};
    BenchmarkJob job;
    bool ok = problem_job(&profiler->problem, NULL, &job, error);
    job.inputs = profile->evaluation.timed_inputs;
    ok = ok && worker_capture_kernels(context.worker, &job, options, capture, error);
    size_t launches = benchmark_job_launches(&job);
    if (ok && capture->launch_count != launches)
        capture_fail(capture, CAPTURE_NCU_FAILED, "ncu profiled %zu launches, not %zu.",
                     capture->launch_count, launches);
    benchmark_job_free(&job);
    return ok;
}

static bool read_capture(Profile *profile, Error *error) {
    Capture *capture = &profile->capture;
    Timing *timing = &profile->evaluation.timing;
    diff_free(&profile->diff);
    profile->diff = (Diff){0};
    kernel_groups_free(&profile->kernels);
    kernel_groups_free(&profile->reference_kernels);
    if (!profile_has_counters(profile))
        return kernel_groups_of_timing(&profile->kernels, timing, error);
    size_t old_count = profile->reference_launches;
    if (!kernel_groups_of_pages(&profile->kernels, &capture->launches[old_count],
                                capture->launch_count - old_count, error))
        return false;
    timing->profiled_ns = 0;
    for (size_t i = 0; i < profile->kernels.group_count; i++)
        timing->profiled_ns += profile->kernels.groups[i].total_ns;
    if (!profile->evaluation.has_reference)
        return true;
    if (!kernel_groups_of_pages(&profile->reference_kernels, capture->launches, old_count, error))
        return false;
    profile->diff = diff_kernels(&profile->reference_kernels, &profile->kernels, NAN);
    profile->has_diff = true;
    return true;
}

/* If ncu has failed, the launches from CUPTI stay, beside ncu's problem and its commands. */
static void take_capture_of_ncu(Profile *profile, Capture *of_ncu) {
    Capture *capture = &profile->capture;
    if (of_ncu->problem) {
        capture_drop_launches(of_ncu);
        of_ncu->launches = capture->launches;
        of_ncu->launch_count = capture->launch_count;
        *capture = (Capture){0};
        text_add(&of_ncu->message,
                 profile->is_from_cupti
                     ? " So there are no hot lines."
                     : " So there are no counters, and only the timing is shown.");
    } else {
        profile->is_from_cupti = false;
    }
    capture_free(capture);
    *capture = *of_ncu;
}

static bool read_counters(KernelProfiler *profiler, Error *error) {
    bool ok = read_capture(profiler->profile, error);
    profiler->profile->kernels.ceilings = profiler->ceilings;
    return ok;
}

static bool collect_counters(KernelProfiler *profiler, Error *error) {
    ProfileContext context = profiler->context;
    Profile *profile = profiler->profile;
    profile->reference_launches = profiler->problem.reference.config.step_count;
    profile->is_from_cupti =
        capture_quick_counters(context.worker, &profiler->problem, profile->evaluation.timed_inputs,
                               COUNT_BOTH_KERNELS, &profile->capture);
    if (profile->is_from_cupti) {
        if (!read_counters(profiler, error) || context.skips_lines)
            return !error_is_set(error);
        if (context.observer)
            context.observer->has_first_findings(context.observer, profile);
    }
    measure_missing_ceilings(profiler);
    Capture of_ncu = {0};
    bool ok = capture_kernels(profiler, &of_ncu, error);
    take_capture_of_ncu(profile, &of_ncu);
    return ok && read_counters(profiler, error);
}

/* A kernel that faults before it is timed has a verdict, but nothing to profile. */
static bool fail_with_verdict(const Evaluation *evaluation, Error *error) {
    char *summary = evaluation_summary(evaluation);
    error_set_kind(error, ERROR_FAILED, "%s", summary);
    free(summary);
    return false;
}

static bool run_steps(KernelProfiler *profiler, KernelFiles files, CheckOptions options,
                      Error *error) {
    Worker *worker = profiler->context.worker;
    Profile *profile = profiler->profile;
    if (!problem_build(&profiler->problem, files, worker, error)) {
        text_add(&profile->compiler_log, "%s", problem_compiler_log(&profiler->problem));
        return false;
    }
    interrupts_catch();
    if (!evaluate_kernel(worker, &profiler->problem, options, &profile->evaluation, error) ||
        !save_inputs(profiler, error))
        return false;
    if (!profile->evaluation.has_timing)
        return fail_with_verdict(&profile->evaluation, error);
    problem_warn(&profiler->problem, profiler->context.reporter);
    note_sources(profiler);
    const Ceilings *given = profiler->context.ceilings;
    set_ceilings(profiler, given ? *given : no_ceilings());
    return collect_counters(profiler, error);
}

bool profile_kernel(ProfileContext context, KernelFiles files, CheckOptions options,
                    Profile *profile, Error *error) {
    *profile = (Profile){.kind = PROFILE_OF_KERNEL, .subject = copy_string(file_name(files.file))};
    KernelProfiler profiler = {.context = context, .profile = profile};
    bool ok = run_steps(&profiler, files, options, error);
    problem_free(&profiler.problem);
    return ok;
}
