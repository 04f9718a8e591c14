/* For a kernel with no macros to tune, sonde tunes what is around it: the size of its blocks, its
 * __launch_bounds__ and its limit on registers. */
#ifndef SONDE_LAUNCH_TUNING_H
#define SONDE_LAUNCH_TUNING_H

#include "agent/kernel/launch_settings.h"
#include "agent/kernel/sources.h"
#include "agent/tune/parameter.h"

/* Returns the settings as a launch file that tunes those, or NULL with the error set. */
json_t *launch_tuning_make(const LaunchSettings *settings, const Sources *sources, Error *error);
/* Adds sentences that say how to launch and declare the kernel in this configuration. It adds
 * nothing if the parameters are not those of launch_tuning_make. */
void launch_tuning_describe(const TunedParameters *parameters, const Configuration *configuration,
                            Text *text);

#endif
