#include "agent/profile/harness.h"

#include <math.h>

#include "agent/profile/arguments.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/invocation.h"

static bool add_entrant(Harness *harness, const char *file, json_t *launch, json_t *own,
                        Error *error) {
    Candidate *entrant = &harness->entrants[harness->count++];
    json_t *merged = json_deep_copy(launch);
    json_object_del(merged, "old");
    setup_merge(merged, own);
    entrant->file = file;
    entrant->has_own_kernel = json_object_get(own, "kernel") != NULL;
    if (!setup_read(merged, &entrant->setup, error) ||
        !sources_read(file, entrant->setup.folders, &entrant->build.sources, error))
        return false;
    entrant->build.sources.unit->options = string_list_from_json(entrant->setup.options);
    return true;
}

bool harness_open(Harness *harness, const char *file, const char *old_file, json_t *launch,
                  Error *error) {
    harness->paths = json_array();
    harness->found = json_object();
    return (!old_file ||
            add_entrant(harness, old_file, launch, json_object_get(launch, "old"), error)) &&
           add_entrant(harness, file, launch, NULL, error);
}

bool harness_reach_gpu(Harness *harness, WorkerOptions options, Error *error) {
    harness->options = options;
    harness->worker = worker_create(options);
    if (!worker_start(harness->worker, NULL, INFINITY, error))
        return false;
    harness->claims = json_incref(json_object_get(worker_description(harness->worker), "claims"));
    return true;
}

bool harness_build(Harness *harness, Error *error) {
    for (size_t i = 0; i < harness->count; i++) {
        Candidate *entrant = &harness->entrants[i];
        bool is_old = i + 1 < harness->count;
        KernelChoice choice = {entrant->setup.kernel, entrant->setup.instance,
                               is_old ? "--old-kernel" : "--kernel",
                               is_old && !entrant->has_own_kernel};
        if (!build_kernel(&entrant->build, harness->worker, choice, error) ||
            !enter_contender(&harness->trial, &entrant->build, &entrant->setup, harness->paths,
                             error))
            return FAIL_WITHIN(error, "%s", entrant->file);
        harness->trial.rtol = entrant->setup.rtol;
        harness->trial.atol = entrant->setup.atol;
    }
    return true;
}

bool harness_keep_sources(const Harness *harness, const RunDir *dir, Error *error) {
    for (size_t i = 0; i < harness->count; i++) {
        const Sources *sources = &harness->entrants[i].build.sources;
        const char *path = sources->unit->path;
        char *name =
            format_string("kernels/%s%s", i + 1 < harness->count ? "old-" : "", file_name(path));
        run_dir_write(dir, name, string_in(sources->original, path), error);
        free(name);
    }
    return !error_is_set(error);
}

static void explain_failure(const Harness *harness, const JobResult *result, Error *error) {
    size_t index = (size_t)json_integer_value(json_object_get(harness->found, "contender"));
    const char *hint = result->outcome == OUTCOME_FAULT
                           ? ". Are its buffers as large as its grid and arguments need?"
                       : result->outcome == OUTCOME_TIMEOUT
                           ? "; --kernel-timeout and --compile-timeout allow more"
                           : "";
    error_set(error, "%s%s", result->message, hint);
    if (index >= harness->count)
        return;
    const uint32_t *block = harness->entrants[index].setup.block;
    double most = number_in(json_array_get(json_object_get(harness->found, "contenders"), index),
                            "max_threads_per_block");
    if (block[0] * block[1] * block[2] > most)
        error_prefix(error, "its registers or __launch_bounds__ allow at most %.0f threads a block",
                     most);
    error_prefix(error, "%s%.200s",
                 harness->count == 1 ? ""
                 : index             ? "the new kernel, "
                                     : "the old kernel, ",
                 harness->entrants[index].build.name);
}

Outcome harness_time(Harness *harness, Error *error) {
    JobResult result = worker_trial(harness->worker, &harness->trial, INFINITY, harness->found);
    Outcome outcome = result.outcome;
    if (outcome != OUTCOME_OK)
        explain_failure(harness, &result, error);
    job_result_free(&result);
    return outcome;
}

static JobResult run_under(const Pass *pass, Harness *harness, double deadline) {
    Worker *worker = worker_create((WorkerOptions){.device = harness->options.device,
                                                   .compile_timeout_s = INFINITY,
                                                   .launch_timeout_s = INFINITY,
                                                   .command = &pass->words});
    harness->trial.profiled = true;
    JobResult result = worker_trial(worker, &harness->trial, deadline, NULL);
    harness->trial.profiled = false;
    worker_finish(worker, interrupted() ? 0 : deadline);
    worker_free(worker);
    return result;
}

void harness_capture(Harness *harness, const char *directory, double timeout_s, Capture *capture) {
    Pass pass;
    worker_free(harness->worker);
    harness->worker = NULL;
    if (pass_open(&pass, directory, "report", capture)) {
        pass_ask_for_everything(&pass);
        STRING_LIST_ADD(&pass.words, "--profile-from-start", "off");
        worker_command_add(&pass.words);
        pass_note(&pass, capture);
        JobResult result = run_under(&pass, harness, now_seconds() + timeout_s);
        if (interrupted())
            capture_fail(capture, CAPTURE_INTERRUPTED, "Profiling was interrupted.");
        Text log = pass_judge(&pass, result.message ? result.message : "", capture);
        if (!capture->problem && pass_import(&pass, harness->count, capture) < harness->count)
            capture_fail(capture, CAPTURE_NCU_FAILED, "ncu profiled nothing: %s. Its log is %s.",
                         result.message ? result.message : "it does not say why", pass.log);
        text_free(&log);
        job_result_free(&result);
    }
    pass_free(&pass);
}

void harness_close(Harness *harness) {
    for (size_t i = 0; i < harness->count; i++) {
        setup_free(&harness->entrants[i].setup);
        build_free(&harness->entrants[i].build);
    }
    worker_free(harness->worker);
    json_decref(harness->paths);
    json_decref(harness->claims);
    json_decref(harness->found);
}
