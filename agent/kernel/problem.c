/* Both files are read before the GPU is opened, so that a mistake in one is reported at once, and
 * so that the worker can compile them while it starts. */
#include "agent/kernel/problem.h"

#include <string.h>

#include "agent/kernel/kernel_job.h"
#include "agent/kernel/launch_cases.h"
#include "agent/kernel/pytorch_module.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

static bool check_cases(const KernelProblem *problem, Error *error) {
    const LaunchSettings *settings = problem->settings;
    if (settings->cases.count && settings->expected.count)
        return FAIL(error,
                    "an expected output holds for one size, so it cannot be used with cases");
    SizeList sizes;
    bool ok = launch_cases_expand(&settings->cases, &problem->candidate.config, 0, &sizes, error);
    size_list_free(&sizes);
    return ok;
}

bool problem_start_worker(const KernelProblem *problem, Worker *worker, Error *error) {
    CompileUnits upcoming = {0};
    if (problem->has_reference)
        candidate_forecast(&problem->reference, &upcoming);
    candidate_forecast(&problem->candidate, &upcoming);
    bool ok = worker_start(worker, &upcoming, INFINITY, error);
    compile_units_free(&upcoming);
    if (!ok)
        error_prefix(error, "cannot run a kernel ('sonde doctor' says what to do)");
    return ok || error_reclassify(error, ERROR_UNAVAILABLE);
}

bool problem_read(KernelProblem *problem, KernelFiles files, Error *error) {
    *problem = (KernelProblem){.settings = files.settings,
                               .reference_settings = files.settings,
                               .has_reference = files.reference_file != NULL};
    return candidate_read(&problem->candidate, files.file, files.settings, CANDIDATE_NEW, error) &&
           (!problem->has_reference ||
            candidate_read(&problem->reference, files.reference_file, files.settings,
                           CANDIDATE_REFERENCE, error)) &&
           check_cases(problem, error);
}

bool problem_compile(KernelProblem *problem, Worker *worker, Error *error) {
    return (!problem->has_reference || candidate_build(&problem->reference, worker, error)) &&
           candidate_build(&problem->candidate, worker, error);
}

bool problem_build(KernelProblem *problem, KernelFiles files, Worker *worker, Error *error) {
    return problem_read(problem, files, error) && problem_start_worker(problem, worker, error) &&
           problem_compile(problem, worker, error);
}

const char *problem_compiler_log(const KernelProblem *problem) {
    const Text *log = &problem->reference.build.compiler_log;
    return text_string(log->length ? log : &problem->candidate.build.compiler_log);
}

bool problem_job(const KernelProblem *problem, const Values *sizes, BenchmarkJob *job,
                 Error *error) {
    *job = (BenchmarkJob){0};
    LaunchConfig new = {0}, old = {0};
    ConfiguredKernel reference = {problem->has_reference ? &problem->reference : NULL, &old};
    bool ok =
        launch_config_read(problem->settings, false, sizes, &new, error) &&
        (!problem->has_reference ||
         launch_config_read(problem->reference_settings, true, sizes, &old, error)) &&
        kernel_job_make((ConfiguredKernel){&problem->candidate, &new}, reference, job, error) &&
        (!problem->settings->module ||
         module_add_to_job(problem->settings->module, &new, job, error));
    launch_config_free(&new);
    launch_config_free(&old);
    return ok;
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
static bool save_left_out_code(const KernelProblem *problem, const RunDir *dir, Reporter *reporter,
                               Error *error) {
    const char *own = text_string(&problem->candidate.build.sources.left_out);
    const char *old = text_string(&problem->reference.build.sources.left_out);
    if (!*own && !*old)
        return true;
    char *list = format_string("%s%s", strings_equal(old, own) ? "" : old, own);
    if (!run_dir_write_taken(dir, "left-out.txt", list, error))
        return false;
    report_warning(reporter, "Host code was left out; %s/left-out.txt lists it.", dir->path);
    return true;
}

static bool save_settings(const RunDir *dir, const LaunchSettings *settings, Error *error) {
    json_t *json = launch_settings_to_json(settings);
    json_object_del(json, "module");
    bool ok =
        run_dir_write_json(dir, "launch.json", json, error) &&
        (!settings->module ||
         run_dir_write(dir, "reference.py", string_or_empty(settings->module, "source"), error));
    json_decref(json);
    return ok;
}

bool problem_save(const KernelProblem *problem, const RunDir *dir, Reporter *reporter,
                  Error *error) {
    return (!problem->has_reference || save_source(dir, "old-", &problem->reference, error)) &&
           save_source(dir, "", &problem->candidate, error) &&
           save_settings(dir, problem->settings, error) &&
           save_left_out_code(problem, dir, reporter, error);
}

void problem_warn(const KernelProblem *problem, Reporter *reporter) {
    const Sources *sources = &problem->candidate.build.sources;
    for (size_t i = 0; i < sources->file_count && !problem->candidate.config.constants.count; i++)
        if (strstr(sources->files[i].text, "__constant__"))
            report_warning(
                reporter,
                "The __constant__ variables in %s keep their initial values, or are zero. "
                "--constant NAME=CONTENTS fills one.",
                file_name(sources->files[i].path));
}

void problem_free(KernelProblem *problem) {
    candidate_free(&problem->candidate);
    candidate_free(&problem->reference);
}
