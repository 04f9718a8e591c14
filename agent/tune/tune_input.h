/* Gathers what the user has asked to tune, from a launch file or a T1 file and from the options,
 * into one launch file. */
#ifndef SONDE_TUNE_INPUT_H
#define SONDE_TUNE_INPUT_H

#include "agent/kernel/launch_settings.h"
#include "agent/kernel/pytorch_module.h"
#include "agent/kernel/sources.h"
#include "agent/tune/space.h"
#include "agent/tune/tuning.h"
#include "runtime/base/reporter.h"

typedef struct {
    const char *file;        /* the kernel's file, or a T1 file that names it */
    const char *launch_file; /* a launch file or a T1 file, or NULL */
    const char *against;     /* the reference's file, or NULL */
    /* What the options give. A macro with a list of values among them is tuned. */
    const LaunchSettings *settings;
    double tries, time_limit_s; /* each is NaN if it was not given */
    ModuleChoice reference;
    Worker *worker; /* describes that module; NULL if there is none */
} TuneWishes;

typedef struct {
    char *file;
    const char *against;
    json_t *launch;  /* it has "tune" */
    json_t *untuned; /* the values that the launch or the source gives to any of the tuned macros */
    double tries, time_limit_s, fraction; /* of the space; each is NaN if it was not given */
} TuneInput;

/* Free the input whether or not this succeeds. */
bool tune_input_read(TuneWishes wishes, Reporter *reporter, TuneInput *input, Error *error);
/* Returns the values that the launch or the source gives to any of the launch's tuned macros. */
json_t *untuned_values(const json_t *launch, const Sources *sources);
/* `space` may be NULL, for the most tries that the input could mean. */
TuningBudget tune_input_budget(const TuneInput *input, const Space *space);
void tune_input_free(TuneInput *input);

#endif
