/* What 'sonde tune' shares with the resuming and the replaying of a tuning: their options, the
 * progress line, and the files and the output at the end. */
#ifndef SONDE_TUNE_SESSION_H
#define SONDE_TUNE_SESSION_H

#include "agent/cli/gpu_options.h"
#include "agent/display/console.h"
#include "agent/tune/tuner.h"

typedef struct {
    int64_t tries;       /* 0 if it was not given */
    double time_limit_s; /* NaN if it was not given */
    bool skips_sanitizer;
} TuneBudgetOptions;

typedef struct {
    GpuOptions gpu;
    StringList workers;
    bool every_device;
} TuneGpuOptions;

/* Each path may be NULL. */
typedef struct {
    bool json;
    const char *result, *header, *t4;
} TuneOutputOptions;

/* The first of these declares its options in the current section. The others start their own. */
void tune_budget_declare(CommandLine *line, TuneBudgetOptions *options);
void tune_gpus_declare(CommandLine *line, TuneGpuOptions *options);
void tune_output_declare(CommandLine *line, TuneOutputOptions *options);
/* Fails at once if a file could not be written at the end, or is one of these inputs. */
bool tune_output_check(const TuneOutputOptions *options, const char *const inputs[], size_t count,
                       Error *error);

/* It must not be moved once a session points at it. */
typedef struct {
    TuneProgress progress;
    Console console;
    const CommandLine *line;
    size_t shown_leader;
    double shown_s;
} TuneDisplay;

TuneDisplay tune_display_open(const CommandLine *line);
TuneSession tune_session_of(TuneDisplay *display, const TuneGpuOptions *gpus,
                            double sanitizer_timeout_s);
/* Writes the files and prints the result, as far as there is one, and then any error. `directory`
 * holds the transcript, and may be NULL. */
ExitStatus tune_display_result(TuneDisplay *display, const TuneOutputOptions *options,
                               const TuneResult *result, const char *directory, Error *error);

#endif
