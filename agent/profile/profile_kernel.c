/* The steps are: read the files, open the GPU, compile, and evaluate. Only then is the run
 * directory made. If the user declared the kernel's work, the ceilings are measured next. Last, the
 * worker launches each kernel once more under ncu. */
#include "agent/profile/profile_kernel.h"

#include <math.h>
#include <string.h>

#include "agent/profile/measure_ceilings.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/worker/capture_client.h"

typedef struct {
    ProfileContext context;
    Candidate candidate;
    Candidate *reference; /* NULL if there is none */
    Ceilings ceilings;
    Profile *profile;
} KernelProfiler;

static bool read_files(KernelProfiler *profiler, KernelFiles files, Error *error) {
    if (profiler->reference && !candidate_read(profiler->reference, files.reference_file,
                                               files.settings, CANDIDATE_REFERENCE, error))
        return false;
    return candidate_read(&profiler->candidate, files.file, files.settings, CANDIDATE_NEW, error);
}

static bool open_gpu(Worker *worker, Error *error) {
    if (worker_start(worker, NULL, INFINITY, error))
        return true;
    error_prefix(error, "cannot profile ('sonde doctor' says what to do)");
    return error_reclassify(error, ERROR_UNAVAILABLE);
}

static bool build(KernelProfiler *profiler, Candidate *candidate, Error *error) {
    if (!candidate || candidate_build(candidate, profiler->context.worker, error))
        return true;
    text_add(&profiler->profile->compiler_log, "%s", text_string(&candidate->build.compiler_log));
    return false;
}

static bool save_source(const RunDir *dir, const char *prefix, const Candidate *candidate,
                        Error *error) {
    const SourceFile *file = &candidate->build.sources.files[0];
    char *name = format_string("kernels/%s%s", prefix, file_name(file->path));
    bool ok = run_dir_write(dir, name, file->text, error);
    free(name);
    return ok;
}

/* If both kernels are in one file, the same code was left out of both, and is listed once. */
static bool save_left_out_code(const KernelProfiler *profiler, Error *error) {
    const char *own = text_string(&profiler->candidate.build.sources.left_out), *old = "";
    if (profiler->reference)
        old = text_string(&profiler->reference->build.sources.left_out);
    if (!*own && !*old)
        return true;
    const RunDir *dir = &profiler->profile->dir;
    char *list = format_string("%s%s", strings_equal(old, own) ? "" : old, own);
    if (!run_dir_write_taken(dir, "left-out.txt", list, error))
        return false;
    report_warning(profiler->context.reporter, "Host code was left out; %s/left-out.txt lists it.",
                   dir->path);
    return true;
}

static bool save_settings(const RunDir *dir, const LaunchSettings *settings, Error *error) {
    json_t *json = launch_settings_to_json(settings);
    bool ok = run_dir_write_json(dir, "launch.json", json, error);
    json_decref(json);
    return ok;
}

static bool save_inputs(const KernelProfiler *profiler, const LaunchSettings *settings,
                        Error *error) {
    RunDir *dir = &profiler->profile->dir;
    return run_dir_create_bare(dir, profiler->context.run_dir, error) &&
           (!profiler->reference || save_source(dir, "old-", profiler->reference, error)) &&
           save_source(dir, "", &profiler->candidate, error) &&
           save_settings(dir, settings, error) && save_left_out_code(profiler, error);
}

static void note_sources(const KernelProfiler *profiler) {
    const Sources *sources = &profiler->candidate.build.sources;
    for (const SourceFile *file = sources->files; file < sources->files + sources->file_count;
         file++) {
        text_add(&profiler->profile->source, "// File %s\n%s\n", file_name(file->path), file->text);
        if (strstr(file->text, "__constant__"))
            report_warning(profiler->context.reporter,
                           "sonde does not fill the __constant__ variables in %s, so they keep "
                           "their initial values, or are zero.",
                           file_name(file->path));
    }
}

/* ncu's report has peak rates of its own. So the ceilings are measured only for the roofline of the
 * declared work, which needs no counters. */
static void find_ceilings(KernelProfiler *profiler) {
    ProfileContext context = profiler->context;
    const LaunchConfig *config = &profiler->candidate.config;
    profiler->ceilings = context.ceilings ? *context.ceilings : no_ceilings();
    if (!context.ceilings && !(isnan(config->bytes) && isnan(config->flops))) {
        report_progress(context.reporter, "Measuring the roofline's ceilings.");
        Error error = {0};
        char *directory = format_string("%s/ceilings", profiler->profile->dir.path);
        if (!ceilings_measure(context.worker, directory, &profiler->ceilings, &error))
            report_warning(context.reporter, "The ceilings could not be measured: %s.",
                           error.message);
        free(directory);
    }
    Evaluation *evaluation = &profiler->profile->evaluation;
    timing_set_ceilings(&evaluation->timing, &profiler->ceilings);
    if (evaluation->has_reference)
        timing_set_ceilings(&evaluation->comparison.reference, &profiler->ceilings);
}

static bool capture_kernels(const KernelProfiler *profiler, Error *error) {
    ProfileContext context = profiler->context;
    Profile *profile = profiler->profile;
    report_progress(context.reporter, "Collecting every counter.");
    CaptureOptions options = {.directory = profile->dir.path, .timeout_s = context.ncu_timeout_s};
    BenchmarkJob job;
    bool ok = benchmark_job_of(&profiler->candidate, profiler->reference, &job, error) &&
              worker_capture_kernels(context.worker, &job, options, &profile->capture, error);
    if (ok && profile->capture.launch_count != job.kernel_count)
        capture_fail(&profile->capture, CAPTURE_NCU_FAILED, "ncu profiled %zu launches, not %zu.",
                     profile->capture.launch_count, job.kernel_count);
    benchmark_job_free(&job);
    return ok;
}

static bool read_capture(Profile *profile, Error *error) {
    Capture *capture = &profile->capture;
    Timing *timing = &profile->evaluation.timing;
    if (capture->problem) {
        capture_drop_launches(capture);
        text_add(&capture->message, " So there are no counters, and only the timing is shown.");
        return kernel_groups_of_timing(&profile->kernels, timing, error);
    }
    if (!kernel_groups_of_pages(&profile->kernels, &capture->launches[capture->launch_count - 1], 1,
                                error))
        return false;
    timing->profiled_ns = profile->kernels.groups[0].total_ns;
    if (!profile->evaluation.has_reference)
        return true;
    if (!kernel_groups_of_pages(&profile->reference_kernels, &capture->launches[0], 1, error))
        return false;
    profile->diff = diff_kernels(&profile->reference_kernels, &profile->kernels, NAN);
    profile->has_diff = true;
    return true;
}

static bool run_steps(KernelProfiler *profiler, KernelFiles files, Error *error) {
    Worker *worker = profiler->context.worker;
    Profile *profile = profiler->profile;
    if (!read_files(profiler, files, error) || !open_gpu(worker, error) ||
        !build(profiler, profiler->reference, error) ||
        !build(profiler, &profiler->candidate, error))
        return false;
    interrupts_catch();
    if (!evaluate_kernel(worker, &profiler->candidate, profiler->reference, &profile->evaluation,
                         error) ||
        !save_inputs(profiler, files.settings, error))
        return false;
    note_sources(profiler);
    find_ceilings(profiler);
    if (!capture_kernels(profiler, error) || !read_capture(profile, error))
        return false;
    profile->kernels.ceilings = profiler->ceilings;
    return true;
}

bool profile_kernel(ProfileContext context, KernelFiles files, Profile *profile, Error *error) {
    *profile = (Profile){.kind = PROFILE_OF_KERNEL, .subject = copy_string(file_name(files.file))};
    Candidate reference = {0};
    KernelProfiler profiler = {.context = context,
                               .reference = files.reference_file ? &reference : NULL,
                               .profile = profile};
    bool ok = run_steps(&profiler, files, error);
    candidate_free(&profiler.candidate);
    candidate_free(&reference);
    return ok;
}
