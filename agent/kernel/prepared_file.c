/* A variation copies the prepared unit, and sets its options and the kernels that it names. */
#include "agent/kernel/prepared_file.h"

#include "runtime/base/memory.h"

PreparedFile prepared_file_of(const Candidate *candidate) {
    const Build *build = &candidate->build;
    PreparedFile prepared = {.file = copy_string(candidate->file),
                             .unit = compile_unit_copy(build->sources.unit),
                             .grid_syncs = build->grid_syncs};
    const StringList *options = &build->sources.unit->options;
    string_list_free(&prepared.unit->options);
    string_list_free(&prepared.unit->expressions);
    for (size_t i = candidate->config.compiler_options.count; i < options->count; i++)
        string_list_add(&prepared.unit->options, options->items[i]);
    for (size_t i = 0; i < build->kernel_count; i++)
        string_list_add(&prepared.kernels, build->kernels[i].name);
    string_list_extend(&prepared.template_parameters, &candidate->template_parameters);
    return prepared;
}

bool prepared_file_vary(const PreparedFile *prepared, const LaunchSettings *settings,
                        CandidateRole role, Candidate *candidate, Error *error) {
    *candidate = (Candidate){.file = copy_string(prepared->file), .role = role};
    const LaunchConfig *config = &candidate->config;
    if (!launch_config_read(settings, role == CANDIDATE_REFERENCE, NULL, &candidate->config, error))
        return false;
    if (config->step_count != prepared->kernels.count)
        return FAIL(error, "the launch has another number of steps than the file was built for");
    string_list_extend(&candidate->template_parameters, &prepared->template_parameters);
    candidate->build.grid_syncs = prepared->grid_syncs;
    candidate_bind_template_parameters(candidate);
    CompileUnit *unit = candidate->build.sources.unit = compile_unit_copy(prepared->unit);
    string_list_free(&unit->options);
    string_list_extend(&unit->options, &config->compiler_options);
    string_list_extend(&unit->options, &prepared->unit->options);
    StringList names = {0};
    for (size_t i = 0; i < config->step_count; i++) {
        const char *instance = config->steps[i].instance;
        string_list_add(&names, instance ? instance : prepared->kernels.items[i]);
    }
    build_name_kernels(unit, &names);
    string_list_free(&names);
    return true;
}

json_t *prepared_file_to_json(const PreparedFile *prepared) {
    return json_pack("{so sI so so so}", "file", make_string(prepared->file), "grid_syncs",
                     (json_int_t)prepared->grid_syncs, "kernels",
                     string_list_to_json(&prepared->kernels), "template_parameters",
                     string_list_to_json(&prepared->template_parameters), "unit",
                     compile_unit_to_json(prepared->unit));
}

bool prepared_file_from_json(json_t *json, PreparedFile *prepared, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    *prepared = (PreparedFile){
        .file = copy_string(field_string(fields, "file")),
        .kernels = string_list_from_json(field_strings(fields, "kernels", MAX_KERNEL_STEPS)),
        .grid_syncs = (uint64_t)field_integer_or(fields, "grid_syncs", INT64_MIN, INT64_MAX, 0),
        .template_parameters =
            string_list_from_json(field_strings(fields, "template_parameters", SIZE_MAX))};
    prepared->unit = compile_unit_from_json(field_object(fields, "unit"), error);
    return prepared->unit &&
           (prepared->unit->kind == UNIT_USER_FILE || FAIL(error, "its unit has no \"path\""));
}

void prepared_file_free(PreparedFile *prepared) {
    free(prepared->file);
    compile_unit_free(prepared->unit);
    string_list_free(&prepared->kernels);
    string_list_free(&prepared->template_parameters);
    *prepared = (PreparedFile){0};
}
