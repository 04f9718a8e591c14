/* The options that say how to compile and launch a user's kernel. Each is also a key of a launch
 * file, and overrides that key. */
#ifndef SONDE_LAUNCH_OPTIONS_H
#define SONDE_LAUNCH_OPTIONS_H

#include "agent/cli/command_line.h"

/* The headings that these options have in --help. */
#define LAUNCH_SECTION "Compiling and launching KERNEL.cu"
#define AGAINST_SECTION "Comparing KERNEL.cu with an older version"

/* The options that may differ between the new kernel and the old one. A value may be a formula, so
 * it is kept as the text that was typed. */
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

/* Declares all but --kernel, for which the command sets `new_kernel.kernel` itself. An option that
 * is declared next also goes under AGAINST_SECTION. */
void launch_options_declare(CommandLine *line, LaunchOptions *options);
/* Returns the settings of the launch file, if there is one, with the options merged into them. The
 * caller releases the object. Returns NULL with the error set if they cannot be used. */
json_t *launch_options_read(const LaunchOptions *options, Error *error);

#endif
