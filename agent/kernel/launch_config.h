/* How one kernel is compiled and launched: its launch settings, once they have been checked and
 * their formulas evaluated. */
#ifndef SONDE_LAUNCH_CONFIG_H
#define SONDE_LAUNCH_CONFIG_H

#include "agent/common/values.h"
#include "agent/kernel/launch_settings.h"
#include "runtime/worker/benchmark_job.h"

/* A step with this kernel is a call of cuBLAS, and needs no grid or block. */
#define GEMM_KERNEL "cublas_gemm"

typedef struct {
    char *kernel;         /* a regular expression that picks one of the file's kernels, or NULL */
    char *instance;       /* an instance of a template, such as "gemm<float, 64>", or NULL */
    StringList arguments; /* one for each parameter, as the user wrote it */
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t cluster[3]; /* all 0 for no clusters */
    bool is_cooperative;
} StepConfig;

typedef struct {
    StepConfig *steps; /* a single launch is one step */
    size_t step_count;
    StringList include_folders;
    StringList compiler_options;             /* for NVRTC, including each -D and -I */
    StringList buffers, constants, expected; /* each is NAME=ARGUMENT */
    Values names; /* what formulas may use: each "let", and each "define" that is a number */
    Values names_as_in_c; /* the same, worked out with integer division */
    StringList words;     /* NAME=WORD, for each "define" that is no number */
    Values lets;          /* those of the names that the compiler does not see */
    double bytes, flops;  /* the declared work of all the steps; NaN if not given */
    Tolerance tolerance;
    bool is_unordered;
} LaunchConfig;

/* With `of_old_kernel`, the old kernel's settings override the new one's. `sizes` may be NULL, or
 * hold other values for some of the "let" names. Free the configuration whether or not this
 * succeeds. */
bool launch_config_read(const LaunchSettings *settings, bool of_old_kernel, const Values *sizes,
                        LaunchConfig *config, Error *error);
/* Reads only the names that formulas may use, and no launch. */
bool launch_config_read_names(const LaunchSettings *settings, LaunchConfig *config, Error *error);
/* Also reads the work and the tolerances. */
bool launch_config_read_problem(const LaunchSettings *settings, LaunchConfig *config, Error *error);
bool step_is_gemm(const StepConfig *step);
void launch_config_free(LaunchConfig *config);

/* Returns the value of a number or a formula, or NaN with the error set. */
double launch_config_number(const LaunchConfig *config, const char *text, Error *error);
/* Does the same for a size, which is worked out with integer division if it would be fractional. */
double launch_config_size(const LaunchConfig *config, const char *text, Error *error);
/* Splits the text at each comma that is outside all brackets, and trims the spaces around each
 * part. The caller frees the list. */
StringList split_at_commas(const char *text);
/* Returns the formula of each dimension of a grid or a block. The caller frees the list. */
StringList split_dimensions(const char *text);
/* Reads up to `most` formulas, separated by commas, each of which must give a whole number of 1 or
 * more. Returns how many there are, or 0 with the error set. */
size_t launch_config_dimensions(const LaunchConfig *config, const char *text, double dimensions[],
                                size_t most, Error *error);

#endif
