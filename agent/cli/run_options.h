/* The options that run, step, replay and resume share. */
#ifndef SONDE_RUN_OPTIONS_H
#define SONDE_RUN_OPTIONS_H

#include "agent/cli/gpu_options.h"
#include "agent/cli/model_options.h"

/* Where a run takes place, and where its results go. */
typedef struct {
    const char *output, *run_dir; /* NULL for the defaults */
    bool explain, checkpoint;
    double time_limit_s;
    GpuOptions gpu;
    bool may_start_program; /* the spec's program and --worker are the user's own commands */
    json_t *saved;          /* borrowed; the options as settings.json keeps them */
} SessionOptions;

/* What chooses the experiments: the templates, and a model if there is one. */
typedef struct {
    StringList templates;
    ModelOptions model;
    int64_t max_turns, max_tokens;
    bool no_fallback, forces_fallback;
} PlanningOptions;

/* `every_device` is as for gpu_options_declare. It leaves the section "Results" open. */
void session_options_declare(CommandLine *line, SessionOptions *options, bool *every_device);
/* Declares all but --templates and --fallback, and leaves the model's section open. */
void planning_options_declare(CommandLine *line, PlanningOptions *options);
/* For the commands that take up a recording. */
void recording_options_declare(CommandLine *line, SessionOptions *options, bool *step);

#endif
