/* settings.json in a run directory: the options that 'sonde resume' uses again. They are kept
 * out of the transcript, which is meant for sharing. */
#ifndef SONDE_SAVED_OPTIONS_H
#define SONDE_SAVED_OPTIONS_H

#include "agent/cli/run_options.h"
#include "agent/loop/run_dir.h"

bool settings_save(const RunDir *dir, const SessionOptions *options, Error *error);

/* A parsed command line, and the variables that it has filled. */
typedef struct {
    CommandLine *line;
    SessionOptions *session;
    PlanningOptions *planning;
} GivenOptions;

/* Reads the directory's settings.json, and applies the options that were not given this time. A
 * missing file is not an error. */
bool settings_restore(const char *directory, GivenOptions given, Reporter *reporter, Error *error);

/* These do the same for a command whose only saved options are those of its GPUs. */
bool settings_save_gpus(const RunDir *dir, const CommandLine *line, Error *error);
bool settings_restore_gpus(const char *directory, CommandLine *line, Error *error);
/* Does the same for a command that also has a model, whose options set `choice`. */
bool settings_restore_model(const char *directory, CommandLine *line, EndpointChoice *choice,
                            Error *error);

#endif
