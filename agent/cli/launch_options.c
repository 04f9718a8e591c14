/* Declares the launch options, which fill in a LaunchSettings, and merges that into the launch
 * file's. */
#include "agent/cli/launch_options.h"

static void declare_launch_section(CommandLine *line, LaunchOptions *options) {
    KernelSettings *kernel = &options->given.new_kernel;
    command_line_section(line, LAUNCH_SECTION);
    command_line_option(line,
                        (Option){"--launch", 0, "FILE",
                                 "Read the options of this section and the next from a JSON file.",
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
    command_line_option(line, (Option){"--instantiate", 0, "NAME<...>",
                                       "The instance of a template kernel to use.",
                                       .text = &kernel->instance});
    command_line_option(line, (Option){"--let", 0, "NAME=NUMBER",
                                       "Define a name for use in sizes. Repeatable.",
                                       .list = &kernel->lets});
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
    command_line_option(line, (Option){"--bytes", 0, "N",
                                       "The bytes that one launch moves, for the roofline.",
                                       .text = &kernel->bytes});
    command_line_option(line,
                        (Option){"--flops", 0, "N",
                                 "The floating-point operations of one launch, for the roofline.",
                                 .text = &kernel->flops});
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
    command_line_option(line, (Option){"--old-arg", 0, "VALUE",
                                       "The next argument of the old kernel. Give all of them, "
                                       "with the same buffers as --arg.",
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

void launch_options_declare(CommandLine *line, LaunchOptions *options) {
    declare_launch_section(line, options);
    declare_against_section(line, options);
}

bool launch_options_read(const LaunchOptions *options, LaunchSettings *settings, Error *error) {
    *settings = (LaunchSettings){0};
    if (options->file && !launch_settings_read(options->file, settings, error))
        return false;
    if (!options->against && !kernel_settings_are_empty(&options->given.old_kernel))
        return FAIL(error, "the --old- options need --against OLD.cu");
    launch_settings_merge(settings, &options->given);
    return true;
}
