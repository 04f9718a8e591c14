/* How one kernel is compiled and launched. The user gives this in a launch file, or in options that
 * set the same keys, and docs/profiling.md lists those. "Launch settings" are such keys as one JSON
 * object, which can be merged with another. A LaunchConfig is what is read from them. */
#ifndef SONDE_LAUNCH_CONFIG_H
#define SONDE_LAUNCH_CONFIG_H

#include "agent/common/values.h"
#include "runtime/base/string_list.h"

typedef struct {
    char *kernel;   /* a regular expression that picks one of the file's kernels, or NULL */
    char *instance; /* an instance of a template, such as "gemm<float, 64>", or NULL */
    StringList include_folders;
    StringList compiler_options; /* for NVRTC, including each -D and -I */
    StringList arguments;        /* one for each parameter, as the user wrote it */
    Values names; /* what formulas may use: each "let", and each "define" that is a number */
    uint32_t grid[3], block[3], shared_bytes;
    double bytes, flops; /* the declared work of one launch; NaN if not given */
    double rtol, atol;   /* for comparing outputs; NaN if not given */
} LaunchConfig;

/* Returns a launch file's settings, or NULL with the error set. Paths in the file are relative to
 * the file, and are made relative to the current directory. */
json_t *launch_file_read(const char *path, Error *error);
/* The keys of `changes` replace those of `settings`, except that "let", "define", "include" and
 * "options" are appended to. */
void launch_settings_merge(json_t *settings, json_t *changes);
/* Free the configuration whether or not this succeeds. */
bool launch_config_read(json_t *settings, LaunchConfig *config, Error *error);
void launch_config_free(LaunchConfig *config);

/* Returns the value of a number or a formula, or NaN with the error set. */
double launch_config_number(const LaunchConfig *config, const char *text, Error *error);
/* Reads up to `most` formulas, separated by commas, each of which must give a whole number of 1 or
 * more. Returns how many there are, or 0 with the error set. */
size_t launch_config_dimensions(const LaunchConfig *config, const char *text, double dimensions[],
                                size_t most, Error *error);
/* If an argument names a .npy or .safetensors file, returns the length of the path, without any
 * ":TENSOR" after it. Otherwise returns 0. */
size_t array_path_length(const char *argument);

#endif
