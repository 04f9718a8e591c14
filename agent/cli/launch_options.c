/* Declares the launch options, which fill in a LaunchSettings, and merges that into the launch
 * file's. */
#include "agent/cli/launch_options.h"

#include <sys/random.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { DEFAULT_REFERENCE_TIMEOUT_S = 600 };

static const char LAUNCH_SECTION[] = "Launching KERNEL.cu",
                  COMPILE_SECTION[] = "Compiling KERNEL.cu",
                  AGAINST_SECTION[] = "Setting KERNEL.cu against an older version",
                  CHECK_SECTION[] = "Checking its output";

static void declare_launch_section(CommandLine *line, LaunchOptions *options) {
    KernelSettings *kernel = &options->given.new_kernel;
    command_line_section(line, LAUNCH_SECTION);
    command_line_option(
        line, (Option){"--launch", 0, "FILE",
                       "Read the options for launching, compiling and checking from a JSON file.",
                       .text = &options->file});
    command_line_option(
        line, (Option){"--grid", 0, "X[,Y[,Z]]", "The number of blocks.", .text = &kernel->grid});
    command_line_option(line,
                        (Option){"--block", 0, "X[,Y[,Z]]", "The number of threads in a block.",
                                 .text = &kernel->block});
    command_line_option(line,
                        (Option){"--shared", 0, "BYTES", "Dynamic shared memory for each block.",
                                 .text = &kernel->shared});
    command_line_option(line, (Option){"--arg", 0, "VALUE",
                                       "The next argument: a number, or a buffer such as [N], "
                                       "f16[M,K]=0, i32[N]=0..9 or a.npy. Repeatable.",
                                       .list = &kernel->arguments});
    command_line_option(
        line, (Option){"--buffer", 0, "NAME=CONTENTS",
                       "Declare a buffer that --arg can name, as in y=out:[N]. Repeatable.",
                       .list = &kernel->buffers});
    command_line_option(
        line, (Option){"--constant", 0, "NAME=CONTENTS",
                       "Fill a __constant__ or __device__ variable, as in w=f32[9]. Repeatable.",
                       .list = &kernel->constants});
    command_line_option(line,
                        (Option){"--cluster", 0, "X[,Y[,Z]]", "The number of blocks in a cluster.",
                                 .text = &kernel->cluster});
    command_line_option(line,
                        (Option){"--cooperative", 0, NULL,
                                 "Make a cooperative launch, whose whole grid can synchronise.",
                                 .flag = &options->is_cooperative});
    command_line_option(line, (Option){"--let", 0, "NAME=NUMBER",
                                       "Define a name for use in sizes. Repeatable.",
                                       .list = &kernel->lets});
    command_line_option(line, (Option){"--bytes", 0, "N",
                                       "The bytes that one launch moves, for the roofline.",
                                       .text = &kernel->bytes});
    command_line_option(line,
                        (Option){"--flops", 0, "N",
                                 "The floating-point operations of one launch, for the roofline.",
                                 .text = &kernel->flops});
}

static void declare_compile_section(CommandLine *line, KernelSettings *kernel) {
    command_line_section(line, COMPILE_SECTION);
    command_line_option(line, (Option){"--instantiate", 0, "NAME<...>",
                                       "The instance of a template kernel to use.",
                                       .text = &kernel->instance});
    command_line_option(line, (Option){"--define", 'D', "NAME=VALUE",
                                       "Define a macro, which sizes may use too. Repeatable.",
                                       .list = &kernel->defines, .joins_letter = true});
    command_line_option(line, (Option){"--include", 'I', "DIR",
                                       "Look for headers in this folder. Repeatable.",
                                       .list = &kernel->include_folders, .joins_letter = true});
    command_line_option(
        line, (Option){"--option", 0, "FLAG",
                       "Pass a flag to NVRTC, as in --option=--use_fast_math. Repeatable.",
                       .list = &kernel->compiler_options});
}

static void declare_against_section(CommandLine *line, LaunchOptions *options) {
    KernelSettings *old = &options->given.old_kernel;
    command_line_section(line, AGAINST_SECTION);
    command_line_option(
        line, (Option){"--against", 0, "OLD.cu",
                       "Check the output against that of the kernel in this file, and time both.",
                       .text = &options->against});
    command_line_option(line, (Option){"--old-kernel", 0, "REGEX",
                                       "The name of the old kernel, if it differs.",
                                       .text = &old->kernel});
    command_line_option(line, (Option){"--old-instantiate", 0, "NAME",
                                       "The template instance of the old kernel.",
                                       .text = &old->instance});
    command_line_option(line, (Option){"--old-grid", 0, "X[,Y[,Z]]",
                                       "The grid size of the old kernel.", .text = &old->grid});
    command_line_option(line, (Option){"--old-block", 0, "X[,Y[,Z]]",
                                       "The block size of the old kernel.", .text = &old->block});
    command_line_option(line, (Option){"--old-shared", 0, "BYTES",
                                       "The dynamic shared memory of the old kernel.",
                                       .text = &old->shared});
    command_line_option(line, (Option){"--old-cluster", 0, "X[,Y[,Z]]",
                                       "The cluster size of the old kernel, or null for none.",
                                       .text = &old->cluster});
    command_line_option(line, (Option){"--old-cooperative", 0, "true|false",
                                       "Whether the old kernel's launch is cooperative.",
                                       .text = &old->cooperative});
    command_line_option(line, (Option){"--old-arg", 0, "VALUE",
                                       "The next argument of the old kernel. Give all of them, "
                                       "with the same buffers as --arg, apart from scratch: ones.",
                                       .list = &old->arguments});
    command_line_option(line, (Option){"--old-define", 0, "NAME=VALUE",
                                       "A macro for the old kernel only. Repeatable.",
                                       .list = &old->defines});
    command_line_option(line, (Option){"--rtol", 0, "FRACTION",
                                       "The relative difference allowed between the outputs. The "
                                       "default depends on their type.",
                                       .text = &options->given.rtol});
    command_line_option(line,
                        (Option){"--atol", 0, "AMOUNT",
                                 "A further absolute difference allowed, which matters near zero.",
                                 .text = &options->given.atol});
}

void declare_reference_options(CommandLine *line, LaunchOptions *options) {
    options->reference.timeout_s = DEFAULT_REFERENCE_TIMEOUT_S;
    command_line_option(line, (Option){"--reference", 0, "FILE.py",
                                       "Take the buffers, the expected outputs and the time to "
                                       "beat from this PyTorch module or function.",
                                       .text = &options->reference.file});
    command_line_option(line, (Option){"--reference-timeout", 0, "SECONDS",
                                       "The longest that Python may take over one request.",
                                       .number = &options->reference.timeout_s, .min = 0.001,
                                       .max = 1e7});
}

void declare_seed_option(CommandLine *line, LaunchOptions *options) {
    options->seed = -1;
    command_line_option(
        line,
        (Option){"--seed", 0, "N",
                 "Repeat the random choices of an earlier run. By default they are new each time.",
                 .integer = &options->seed, .min = 0, .max = UINT32_MAX});
}

void declare_sanitizer_timeout_option(CommandLine *line, double *timeout_s) {
    command_line_option(line, (Option){"--sanitize-timeout", 0, "SECONDS",
                                       "The longest that the sanitizer may take.",
                                       .number = timeout_s, .min = 0.001, .max = 1e7});
}

static void declare_check_options(CommandLine *line, LaunchOptions *options) {
    LaunchSettings *given = &options->given;
    command_line_section(line, CHECK_SECTION);
    command_line_option(line, (Option){"--precision", 0, "tf32|fp16|bf16",
                                       "Accept differences of the size of this rounding.",
                                       .text = &given->precision});
    command_line_option(line, (Option){"--unordered", 0, NULL,
                                       "Compare each output with its elements in any order.",
                                       .flag = &given->is_unordered});
    command_line_option(
        line,
        (Option){"--case", 0, "NAME=VALUES",
                 "Check other values of --let names too, as in M=7,N=256..4096:256. Repeatable.",
                 .list = &given->cases});
    command_line_option(
        line, (Option){"--expect", 0, "BUFFER=FILE",
                       "Compare a named buffer with a .npy or .safetensors file. Repeatable.",
                       .list = &given->expected});
    declare_sanitizer_timeout_option(line, &options->sanitizer_timeout_s);
}

void launch_options_declare_for_tuning(CommandLine *line, LaunchOptions *options) {
    options->sanitizer_timeout_s = DEFAULT_SANITIZER_TIMEOUT_S;
    options->gate_pct = NAN;
    declare_launch_section(line, options);
    declare_compile_section(line, &options->given.new_kernel);
    declare_against_section(line, options);
    declare_check_options(line, options);
    command_line_option(
        line, (Option){"--sanitize", 0, NULL,
                       "Have compute-sanitizer look for races and uninitialised reads too.",
                       .flag = &options->sanitizes});
}

void launch_options_declare_for_one_kernel(CommandLine *line, LaunchOptions *options) {
    options->sanitizer_timeout_s = DEFAULT_SANITIZER_TIMEOUT_S;
    options->gate_pct = NAN;
    declare_launch_section(line, options);
    declare_compile_section(line, &options->given.new_kernel);
    declare_check_options(line, options);
}

void launch_options_declare(CommandLine *line, LaunchOptions *options) {
    launch_options_declare_for_tuning(line, options);
    declare_seed_option(line, options);
    command_line_option(
        line, (Option){"--fail-if-slower", 0, "PCT",
                       "Exit with status 1 if the new kernel is slower by more than this.",
                       .number = &options->gate_pct, .max = 1e6, .is_percent = true});
}

const char *launch_option_given(const CommandLine *line) {
    static const char *const sections[] = {LAUNCH_SECTION, COMPILE_SECTION, AGAINST_SECTION,
                                           CHECK_SECTION};
    const char *given = NULL;
    for (size_t i = 0; !given && i < COUNT_OF(sections); i++)
        given = command_line_gave_from(line, sections[i]);
    return given;
}

bool launch_options_read(const LaunchOptions *options, LaunchSettings *settings, Error *error) {
    *settings = (LaunchSettings){0};
    if (options->against && options->reference.file)
        return FAIL(error, "give either --against or --reference");
    if (!options->against && !options->reference.file && !isnan(options->gate_pct))
        return FAIL(error, "--fail-if-slower needs --against OLD.cu");
    if (options->file && !launch_settings_read(options->file, settings, error))
        return false;
    if (!options->against && !kernel_settings_are_empty(&options->given.old_kernel))
        return FAIL(error, "the --old- options need --against OLD.cu");
    launch_settings_merge(settings, &options->given);
    if (options->is_cooperative)
        settings->new_kernel.cooperative = "true";
    return options->against || options->reference.file || settings->expected.count ||
           !options->sanitizes || FAIL(error, "--sanitize needs --against OLD.cu, or --expect");
}

CheckOptions launch_options_for_check(const LaunchOptions *options, Reporter *reporter) {
    uint32_t seed = (uint32_t)options->seed;
    if (options->seed < 0)
        getentropy(&seed, sizeof seed);
    return (CheckOptions){.seed = seed,
                          .sanitizes = options->sanitizes,
                          .sanitizer_timeout_s = options->sanitizer_timeout_s,
                          .reporter = reporter};
}

bool launch_options_fail_gate(const LaunchOptions *options, const Evaluation *evaluation) {
    return !isnan(options->gate_pct) && evaluation->has_timing &&
           above_or_unknown(evaluation_slower_pct(evaluation), options->gate_pct);
}

void launch_options_warn_of_gate(const LaunchOptions *options, const Evaluation *evaluation,
                                 Reporter *reporter) {
    if (launch_options_fail_gate(options, evaluation))
        report_warning(reporter,
                       "The new kernel is %.3g%% slower, and --fail-if-slower allows only %g%%.",
                       evaluation_slower_pct(evaluation), options->gate_pct);
}
