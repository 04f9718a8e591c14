/* How one kernel is compiled and launched: its launch settings, once they have been checked and
 * their formulas evaluated. */
#ifndef SONDE_LAUNCH_CONFIG_H
#define SONDE_LAUNCH_CONFIG_H

#include "agent/common/values.h"
#include "agent/kernel/launch_settings.h"

typedef struct {
    char *kernel;   /* a regular expression that picks one of the file's kernels, or NULL */
    char *instance; /* an instance of a template, such as "gemm<float, 64>", or NULL */
    StringList include_folders;
    StringList compiler_options; /* for NVRTC, including each -D and -I */
    StringList arguments;        /* one for each parameter, as the user wrote it */
    Values names; /* what formulas may use: each "let", and each "define" that is a number */
    Values names_as_in_c; /* the same, worked out with integer division */
    uint32_t grid[3], block[3], shared_bytes;
    double bytes, flops; /* the declared work of one launch; NaN if not given */
    double rtol, atol;   /* for comparing outputs; NaN if not given */
} LaunchConfig;

/* With `of_old_kernel`, the old kernel's settings override the new one's. Free the configuration
 * whether or not this succeeds. */
bool launch_config_read(const LaunchSettings *settings, bool of_old_kernel, LaunchConfig *config,
                        Error *error);
void launch_config_free(LaunchConfig *config);

/* Returns the value of a number or a formula, or NaN with the error set. */
double launch_config_number(const LaunchConfig *config, const char *text, Error *error);
/* Reads up to `most` formulas, separated by commas, each of which must give a whole number of 1 or
 * more. Returns how many there are, or 0 with the error set. */
size_t launch_config_dimensions(const LaunchConfig *config, const char *text, double dimensions[],
                                size_t most, Error *error);

#endif
