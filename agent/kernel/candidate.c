/* Puts together the three steps that make a candidate: its launch configuration (launch_config.c),
 * its source files (sources.c) and the compile (build.c). */
#include "agent/kernel/candidate.h"

#include "runtime/base/memory.h"

bool candidate_read(Candidate *candidate, const char *file, const LaunchSettings *settings,
                    CandidateRole role, Error *error) {
    bool is_reference = role == CANDIDATE_REFERENCE;
    *candidate = (Candidate){.file = copy_string(file),
                             .role = role,
                             .names_own_kernel = is_reference && settings->old_kernel.kernel};
    const LaunchConfig *config = &candidate->config;
    Sources *sources = &candidate->build.sources;
    bool ok = launch_config_read(settings, is_reference, &candidate->config, error) &&
              sources_read(file, &config->include_folders, sources, error);
    if (ok)
        string_list_extend(&sources->unit->options, &config->compiler_options);
    return ok;
}

bool candidate_build(Candidate *candidate, Worker *worker, Error *error) {
    bool is_reference = candidate->role == CANDIDATE_REFERENCE;
    KernelChoice choice = {.pattern = candidate->config.kernel,
                           .instance = candidate->config.instance,
                           .option = is_reference ? "--old-kernel" : "--kernel",
                           .is_only_a_hint = is_reference && !candidate->names_own_kernel};
    return build_kernel(&candidate->build, worker, choice, error) ||
           FAIL_WITHIN(error, "%s", candidate->file);
}

void candidate_free(Candidate *candidate) {
    free(candidate->file);
    launch_config_free(&candidate->config);
    build_free(&candidate->build);
}
