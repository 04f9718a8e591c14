/* Declares the options that name targets, templates and outputs, and reads the spec that they give.
 */
#include "agent/cli/common_options.h"

#include "agent/ledger/transcript.h"
#include "runtime/base/memory.h"

void target_options_declare(CommandLine *line, TargetOptions *options) {
    command_line_operand(line, (Operand){"SPEC", .text = &options->spec, .is_optional = true});
    command_line_section(line, "What to measure");
    command_line_option(line, (Option){"--target", 0, "NAME",
                                       "Add a target, with or without a SPEC. Repeatable.",
                                       .list = &options->names});
    command_line_option(line, (Option){"--all", 0, NULL, "Add every quantity that the GPU has.",
                                       .flag = &options->all});
}

const char *target_options_spec_path(const TargetOptions *options) {
    bool has_targets = options->spec || options->names.count || options->all;
    return has_targets ? options->spec : "target_spec.json";
}

bool target_options_read(const TargetOptions *options, Reporter *reporter, Spec *spec,
                         Error *error) {
    const char *path = target_options_spec_path(options);
    *spec = spec_empty();
    bool ok = !path || spec_read(path, reporter, spec, error);
    for (size_t i = 0; ok && i < options->names.count; i++)
        ok = spec_add_target(spec, options->names.items[i], error);
    return ok;
}

void declare_templates_option(CommandLine *line, StringList *directories) {
    command_line_option(line,
                        (Option){"--templates", 0, "DIR",
                                 "Add your own probes and quantities from this folder. Repeatable.",
                                 .list = directories, .is_saved = true});
}

void declare_json_option(CommandLine *line, bool *json) {
    command_line_option(line,
                        (Option){"--json", 0, NULL, "Print JSON, and nothing else.", .flag = json});
}

void declare_run_dir_option(CommandLine *line, const char **directory) {
    command_line_option(
        line, (Option){"--run-dir", 0, "DIR",
                       "A new folder for the run's record. Default: one under sonde-runs/.",
                       .text = directory});
}

bool command_line_names_transcript(const CommandLine *line, const char *first_event) {
    for (int i = 1; i < line->argc; i++) {
        bool is_output = is_listed_word("-o --output --run-dir", line->argv[i - 1]);
        if (!is_output && transcript_begins_with(line->argv[i], first_event))
            return true;
    }
    return false;
}

void print_json_output(json_t *json) {
    char *text = dump_pretty(json);
    fputs(text, stdout);
    free(text);
    json_decref(json);
}
