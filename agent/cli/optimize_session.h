/* What 'sonde optimize' shares with the resuming and the replaying of its runs: their options, the
 * review of each rewrite in step mode, and the files and the output. */
#ifndef SONDE_OPTIMIZE_SESSION_H
#define SONDE_OPTIMIZE_SESSION_H

#include "agent/cli/gpu_options.h"
#include "agent/cli/model_options.h"
#include "agent/display/console.h"
#include "agent/optimize/optimizer.h"

typedef struct {
    int64_t turns;
    double tokens, time_limit_s; /* NaN if not given */
    bool skips_sanitizer, step;
    GpuOptions gpu;
    ModelOptions model;
    const char *export; /* NULL, or a spelling of "torch" */
} OptimizeOptions;

void declare_export_option(CommandLine *line, OptimizeOptions *options);
bool check_export_option(const OptimizeOptions *options, bool has_module, Error *error);

void optimize_options_declare(CommandLine *line, OptimizeOptions *options);

/* It must not be moved once a session points at it. */
typedef struct {
    OptimizeWatcher watcher;
    Console console;
    const CommandLine *line;
    bool runs_the_rest; /* in step mode, the user has asked to see no further rewrite */
    Endpoint endpoint;
    ClientOptions client;
} OptimizeDisplay;

OptimizeDisplay optimize_display_open(const CommandLine *line);
/* Reads the model's options, and takes its key out of the environment. */
bool optimize_session_of(OptimizeDisplay *display, const OptimizeOptions *options,
                         OptimizeSession *session, Error *error);
/* Shows each recorded rewrite with its outcome, and waits for the user after each. */
void replay_rewrites(const Optimization *run);
/* Writes the files and prints the result, as far as there is one, and then any error. It closes the
 * display. `directory` holds the transcript, and may be NULL. */
ExitStatus optimize_display_result(OptimizeDisplay *display, const OptimizeResult *result,
                                   const char *directory, bool as_json, Error *error);

#endif
