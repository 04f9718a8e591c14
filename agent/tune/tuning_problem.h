/* What is to be tuned, as far as that is known without a GPU: the launch settings, the space, the
 * sizes that are timed, and what the user has said of the untuned configuration. */
#ifndef SONDE_TUNING_PROBLEM_H
#define SONDE_TUNING_PROBLEM_H

#include "agent/kernel/launch_cases.h"
#include "agent/tune/space.h"

/* It must not be moved, because its space points at its parameters. */
typedef struct {
    LaunchSettings settings;
    TunedParameters parameters;
    Space space;
    SizeList cases; /* the first has all the launch's own "let" names that are not tuned */
    Configuration untuned;
    bool is_given[MAX_TUNED_PARAMETERS]; /* the user chose that parameter's untuned value */
} TuningProblem;

/* `launch` is a launch file with "tune", and `folder` is as for launch_settings_from_json.
 * `untuned` has values for any of the macros. Free the problem whether or not this succeeds. */
bool tuning_problem_read(TuningProblem *problem, const json_t *launch, const char *folder,
                         const json_t *untuned, size_t tries, Error *error);
/* Gives the untuned configuration other values where the user chose none. Returns false if there
 * are no others. */
bool tuning_problem_next_untuned(TuningProblem *problem, Random *random);
/* Returns settings that borrow from the problem's. */
LaunchSettings tuning_problem_settings(const TuningProblem *problem,
                                       const Configuration *configuration);
void tuning_problem_free(TuningProblem *problem);

#endif
