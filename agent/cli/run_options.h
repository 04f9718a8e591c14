/* The options that run, ask, step, replay and resume share. */
#ifndef SONDE_RUN_OPTIONS_H
#define SONDE_RUN_OPTIONS_H

#include "agent/cli/gpu_options.h"
#include "agent/cli/model_options.h"

/* The options for a run's GPU, its time limits and its output files. */
typedef struct {
    const char *output, *run_dir; /* NULL for the defaults */
    bool explain, checkpoint;
    double time_limit_s;
    GpuOptions gpu;
    bool may_start_program; /* the user typed or allowed the commands that the run may start */
    json_t *saved;          /* borrowed; the options as settings.json keeps them */
} SessionOptions;

/* The options that decide how experiments are chosen: the templates, and a model if there is one.
 */
typedef struct {
    StringList templates;
    ModelOptions model;
    int64_t max_turns, max_tokens;
    bool no_fallback, forces_fallback;
} PlanningOptions;

/* Whether --device and --peer were given the word "all". */
typedef struct {
    bool every_device, every_peer;
} GpuSweep;

/* Sets the defaults and declares the session's options. `sweep` is NULL for a command that makes
 * only one run. Options that the caller declares next appear under "Results" in the help. */
void session_options_declare(CommandLine *line, SessionOptions *options, GpuSweep *sweep);
/* Works like session_options_declare, but declares only the GPU and the time limits. */
void session_options_declare_limits(CommandLine *line, SessionOptions *options, GpuSweep *sweep);
void declare_tolerance_option(CommandLine *line, double *tolerance_pct);
/* Sets the defaults and declares the planning options, except --templates and --fallback. Options
 * that the caller declares next appear under the language model's heading in the help. */
void planning_options_declare(CommandLine *line, PlanningOptions *options);
/* Declares --step and --run-program, for the commands that read an earlier run's transcript. */
void recording_options_declare(CommandLine *line, SessionOptions *options, bool *step);

#endif
