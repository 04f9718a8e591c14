/* The options that say how to compile and launch a user's kernel. Each is also a key of a launch
 * file, and overrides that key. */
#ifndef SONDE_LAUNCH_OPTIONS_H
#define SONDE_LAUNCH_OPTIONS_H

#include "agent/check/evaluate.h"
#include "agent/cli/command_line.h"
#include "agent/kernel/pytorch_module.h"

enum { DEFAULT_SANITIZER_TIMEOUT_S = 120 };

typedef struct {
    const char *file;    /* --launch */
    const char *against; /* the old kernel's file, or NULL */
    ModuleChoice reference;
    LaunchSettings given; /* what the other options give */
    bool is_cooperative, sanitizes;
    int64_t seed; /* negative for a random one */
    double sanitizer_timeout_s;
    double gate_pct; /* the most by which the new kernel may be slower, or NaN for no gate */
} LaunchOptions;

/* Sets the defaults, and declares all but --kernel, for which the command sets
 * `given.new_kernel.kernel` itself. */
void launch_options_declare(CommandLine *line, LaunchOptions *options);
/* Does the same, but leaves out --fail-if-slower and --seed. */
void launch_options_declare_for_tuning(CommandLine *line, LaunchOptions *options);
/* Also leaves out --against, --sanitize and the options for an old kernel. */
void launch_options_declare_for_one_kernel(CommandLine *line, LaunchOptions *options);
void declare_reference_options(CommandLine *line, LaunchOptions *options);
void declare_seed_option(CommandLine *line, LaunchOptions *options);
void declare_sanitizer_timeout_option(CommandLine *line, double *timeout_s);
/* Returns the name of one of these options that was given, or NULL. */
const char *launch_option_given(const CommandLine *line);
/* Gives the settings of the launch file, if there is one, with the options merged into them. Free
 * the settings whether or not this succeeds. */
bool launch_options_read(const LaunchOptions *options, LaunchSettings *settings, Error *error);
CheckOptions launch_options_for_check(const LaunchOptions *options, Reporter *reporter);
/* Whether the new kernel is slower than --fail-if-slower allows. */
bool launch_options_fail_gate(const LaunchOptions *options, const Evaluation *evaluation);
void launch_options_warn_of_gate(const LaunchOptions *options, const Evaluation *evaluation,
                                 Reporter *reporter);

#endif
