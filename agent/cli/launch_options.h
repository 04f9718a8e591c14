/* The options that say how to compile and launch a user's kernel. Each is also a key of a launch
 * file, and overrides that key. */
#ifndef SONDE_LAUNCH_OPTIONS_H
#define SONDE_LAUNCH_OPTIONS_H

#include "agent/cli/command_line.h"
#include "agent/kernel/launch_settings.h"

/* The headings that these options have in --help. */
#define LAUNCH_SECTION "Compiling and launching KERNEL.cu"
#define AGAINST_SECTION "Comparing KERNEL.cu with an older version"

typedef struct {
    const char *file;     /* --launch */
    const char *against;  /* the old kernel's file, or NULL */
    LaunchSettings given; /* what the other options give */
} LaunchOptions;

/* Declares all but --kernel, for which the command sets `given.new_kernel.kernel` itself. An option
 * that is declared next also goes under AGAINST_SECTION. */
void launch_options_declare(CommandLine *line, LaunchOptions *options);
/* Gives the settings of the launch file, if there is one, with the options merged into them. Free
 * the settings whether or not this succeeds. */
bool launch_options_read(const LaunchOptions *options, LaunchSettings *settings, Error *error);

#endif
