/* Puts together the three steps that make a candidate: its launch configuration (launch_config.c),
 * its source files (sources.c) and the compile (build.c). */
#include "agent/kernel/candidate.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"

static bool is_in_an_instance(const LaunchConfig *config, const char *name) {
    for (size_t i = 0; i < config->step_count; i++)
        if (config->steps[i].instance && has_identifier(config->steps[i].instance, name))
            return true;
    return false;
}

static bool is_template_parameter(const Sources *sources, const char *name) {
    char *source = format_string("\\btemplate\\s*<[^;{}()]*\\w\\s+%s\\s*[,=>]", name);
    Pattern *pattern = pattern_compile(source, &(Error){0});
    bool found = false;
    for (size_t i = 0; pattern && !found && i < sources->file_count; i++)
        found = pattern_finds(pattern, sources->files[i].text);
    pattern_free(pattern);
    free(source);
    return found;
}

/* As a macro, BM would turn "template <int BM>" into an error. */
static void find_template_parameters(Candidate *candidate) {
    const StringList *options = &candidate->config.compiler_options;
    for (size_t i = 0; i < options->count; i++) {
        if (!starts_with(options->items[i], "-D"))
            continue;
        const char *define = options->items[i] + strlen("-D");
        char *name = format_string("%.*s", (int)identifier_length(define), define);
        if (is_in_an_instance(&candidate->config, name) &&
            is_template_parameter(&candidate->build.sources, name))
            string_list_add(&candidate->template_parameters, name);
        free(name);
    }
}

static void bind_in_instances(LaunchConfig *config, const char *name, const char *value) {
    for (StepConfig *step = config->steps; step < config->steps + config->step_count; step++) {
        char *bound = step->instance ? replace_identifier(step->instance, name, value) : NULL;
        free(step->instance);
        step->instance = bound;
    }
}

void candidate_bind_template_parameters(Candidate *candidate) {
    LaunchConfig *config = &candidate->config;
    StringList kept = {0};
    for (size_t i = 0; i < config->compiler_options.count; i++) {
        const char *option = config->compiler_options.items[i];
        const char *define = starts_with(option, "-D") ? option + strlen("-D") : "";
        char *name = format_string("%.*s", (int)identifier_length(define), define);
        if (string_list_has(&candidate->template_parameters, name) && define[strlen(name)] == '=')
            bind_in_instances(config, name, define + strlen(name) + 1);
        else
            string_list_add(&kept, option);
        free(name);
    }
    string_list_free(&config->compiler_options);
    config->compiler_options = kept;
}

static void declare_gemm_if_used(const LaunchConfig *config, CompileUnit *unit) {
    for (size_t i = 0; i < config->step_count; i++) {
        if (step_is_gemm(&config->steps[i])) {
            string_list_add(&unit->options, "--pre-include=sonde_gemm.cuh");
            compile_unit_set_header(unit, "sonde_gemm.cuh", embedded_text("harness/gemm.cuh"));
            return;
        }
    }
}

bool candidate_read(Candidate *candidate, const char *file, const LaunchSettings *settings,
                    CandidateRole role, Error *error) {
    bool is_reference = role == CANDIDATE_REFERENCE;
    *candidate = (Candidate){.file = copy_string(file),
                             .role = role,
                             .names_own_kernel = is_reference && (settings->old_kernel.kernel ||
                                                                  settings->old_kernel.step_count)};
    const LaunchConfig *config = &candidate->config;
    Sources *sources = &candidate->build.sources;
    if (!launch_config_read(settings, is_reference, NULL, &candidate->config, error) ||
        !sources_read(file, &config->include_folders, sources, error))
        return false;
    find_template_parameters(candidate);
    candidate_bind_template_parameters(candidate);
    string_list_extend(&sources->unit->options, &config->compiler_options);
    if (string_list_has(&config->compiler_options, LAUNCH_LIMITS_OPTION))
        compile_unit_set_header(sources->unit, strchr(LAUNCH_LIMITS_OPTION, '=') + 1,
                                embedded_text("harness/launch_limits.cuh"));
    declare_gemm_if_used(config, sources->unit);
    return true;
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
    string_list_free(&candidate->template_parameters);
    launch_config_free(&candidate->config);
    build_free(&candidate->build);
}
