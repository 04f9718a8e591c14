/* Puts together the three steps that make a candidate: its launch configuration (launch_config.c),
 * its source files (sources.c) and the compile (build.c). */
#include "agent/kernel/candidate.h"

#include "runtime/base/memory.h"

bool candidate_read(Candidate *candidate, const char *file, const LaunchSettings *settings,
                    CandidateRole role, Error *error) {
    bool is_reference = role == CANDIDATE_REFERENCE;
    *candidate = (Candidate){.file = copy_string(file),
                             .role = role,
                             .names_own_kernel = is_reference && (settings->old_kernel.kernel ||
                                                                  settings->old_kernel.step_count)};
    const LaunchConfig *config = &candidate->config;
    Sources *sources = &candidate->build.sources;
    bool ok = launch_config_read(settings, is_reference, NULL, &candidate->config, error) &&
              sources_read(file, &config->include_folders, sources, error);
    if (ok)
        string_list_extend(&sources->unit->options, &config->compiler_options);
    return ok;
}

static void list_choices(const Candidate *candidate, KernelChoice choices[MAX_KERNEL_STEPS]) {
    const LaunchConfig *config = &candidate->config;
    bool is_reference = candidate->role == CANDIDATE_REFERENCE, is_single = config->step_count == 1;
    const char *option = is_reference ? "--old-kernel" : "--kernel";
    for (size_t i = 0; i < config->step_count; i++)
        choices[i] = (KernelChoice){.pattern = config->steps[i].kernel,
                                    .instance = config->steps[i].instance,
                                    .option = is_single ? option : "\"kernel\"",
                                    .is_only_a_hint =
                                        is_single && is_reference && !candidate->names_own_kernel};
}

void candidate_forecast(const Candidate *candidate, CompileUnits *units) {
    KernelChoice choices[MAX_KERNEL_STEPS];
    list_choices(candidate, choices);
    build_forecast(&candidate->build, choices, candidate->config.step_count, units);
}

bool candidate_build(Candidate *candidate, Worker *worker, Error *error) {
    KernelChoice choices[MAX_KERNEL_STEPS];
    list_choices(candidate, choices);
    return build_kernels(&candidate->build, worker, choices, candidate->config.step_count, error) ||
           FAIL_WITHIN(error, "%s", candidate->file);
}

void candidate_free(Candidate *candidate) {
    free(candidate->file);
    launch_config_free(&candidate->config);
    build_free(&candidate->build);
}
