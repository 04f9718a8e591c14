/* The options that say how to compile and launch a user's kernel. Each is also a key of a launch
 * file, and overrides that key. */
#ifndef SONDE_LAUNCH_OPTIONS_H
#define SONDE_LAUNCH_OPTIONS_H

#include "agent/cli/command_line.h"

/* The headings that these options have in --help. */
#define LAUNCH_SECTION "Compiling and launching KERNEL.cu"
#define AGAINST_SECTION "Comparing KERNEL.cu with an older version"

/* What may differ between the new kernel and the old one. Values are formulas, kept as typed. */
typedef struct {
    const char *kernel, *instantiate, *grid, *block, *shared;
    StringList arguments, defines;
} KernelOptions;

typedef struct {
    const char *file;    /* --launch */
    const char *against; /* the old kernel's file, or NULL */
    KernelOptions new_kernel, old_kernel;
    StringList lets, includes, compiler_options;
    const char *bytes, *flops, *rtol, *atol;
} LaunchOptions;

/* Declares all but --kernel, and leaves AGAINST_SECTION open. */
void launch_options_declare(CommandLine *line, LaunchOptions *options);
/* The options that were given, as the keys of a launch file. */
json_t *launch_options_to_json(const LaunchOptions *options);

#endif
