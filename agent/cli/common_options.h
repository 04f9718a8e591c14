/* Small groups of options that several commands share. */
#ifndef SONDE_COMMON_OPTIONS_H
#define SONDE_COMMON_OPTIONS_H

#include "agent/cli/command_line.h"
#include "agent/loop/spec.h"

typedef struct {
    const char *spec; /* the operand, or NULL */
    StringList names; /* from --target */
    bool all;
} TargetOptions;

void target_options_declare(CommandLine *line, TargetOptions *options);
/* Returns the path of the spec's file, or NULL if the targets come only from --target and --all. */
const char *target_options_spec_path(const TargetOptions *options);
/* Reads the targets of the spec's file, and then adds those of --target. Free the spec whether or
 * not this succeeds. */
bool target_options_read(const TargetOptions *options, Reporter *reporter, Spec *spec,
                         Error *error);

/* Each of these declares one option, in the current section. */
void declare_templates_option(CommandLine *line, StringList *directories);
void declare_json_option(CommandLine *line, bool *json);
void declare_run_dir_option(CommandLine *line, const char **directory);

/* Whether a word of the line, which has not been parsed, names a transcript of this kind. */
bool command_line_names_transcript(const CommandLine *line, const char *first_event);

/* Prints the JSON to standard output, and releases it. */
void print_json_output(json_t *json);

#endif
