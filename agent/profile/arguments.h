/* Fits what the user gave as arguments to a kernel's parameters. docs/profiling.md has the forms.
 */
#ifndef SONDE_ARGUMENTS_H
#define SONDE_ARGUMENTS_H

#include "agent/profile/build.h"
#include "agent/profile/launch_config.h"

/* Adds the kernel to the trial. The first makes the buffers, and a second must ask for the same.
 * `paths` is an array that comes to hold the buffers' file names. */
bool enter_contender(KernelTrial *trial, const Build *build, const Setup *setup, json_t *paths,
                     Error *error);

#endif
