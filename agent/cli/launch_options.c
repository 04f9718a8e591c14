/* Declares the launch options, and writes those that were given in the form of a launch file, so
 * that one reader checks both. */
#include "agent/cli/launch_options.h"

#include "agent/profile/launch_config.h"

static void declare_launch_section(CommandLine *line, LaunchOptions *options) {
    command_line_section(line, LAUNCH_SECTION);
    command_line_option(line,
                        (Option){"--launch", 0, "FILE",
                                 "Read the options of this section and the next from a JSON file.",
                                 .text = &options->file});
    command_line_option(line, (Option){"--grid", 0, "X[,Y[,Z]]", "The number of blocks.",
                                       .text = &options->new_kernel.grid});
    command_line_option(line,
                        (Option){"--block", 0, "X[,Y[,Z]]", "The number of threads in a block.",
                                 .text = &options->new_kernel.block});
    command_line_option(line,
                        (Option){"--shared", 0, "BYTES", "Dynamic shared memory for each block.",
                                 .text = &options->new_kernel.shared});
    command_line_option(line, (Option){"--arg", 0, "VALUE",
                                       "The next argument: a number, or a buffer such as [N], "
                                       "f16[M,K]=0, i32[N]=0..9 or a.npy. Repeatable.",
                                       .list = &options->new_kernel.arguments});
    command_line_option(line, (Option){"--instantiate", 0, "NAME<...>",
                                       "The instance of a template kernel to use.",
                                       .text = &options->new_kernel.instantiate});
    command_line_option(line, (Option){"--let", 0, "NAME=NUMBER",
                                       "Define a name for use in sizes. Repeatable.",
                                       .list = &options->lets});
    command_line_option(line, (Option){"--define", 'D', "NAME=VALUE",
                                       "Define a macro, which sizes may use too. Repeatable.",
                                       .list = &options->new_kernel.defines, .joins_letter = true});
    command_line_option(line, (Option){"--include", 'I', "DIR",
                                       "Look for headers in this folder. Repeatable.",
                                       .list = &options->includes, .joins_letter = true});
    command_line_option(
        line, (Option){"--option", 0, "FLAG",
                       "Pass a flag to NVRTC, as in --option=--use_fast_math. Repeatable.",
                       .list = &options->compiler_options});
    command_line_option(line, (Option){"--bytes", 0, "N",
                                       "The bytes that one launch moves, for the roofline.",
                                       .text = &options->bytes});
    command_line_option(line,
                        (Option){"--flops", 0, "N",
                                 "The floating-point operations of one launch, for the roofline.",
                                 .text = &options->flops});
}

static void declare_against_section(CommandLine *line, LaunchOptions *options) {
    command_line_section(line, AGAINST_SECTION);
    command_line_option(
        line, (Option){"--against", 0, "OLD.cu",
                       "Check the output against that of the kernel in this file, and time both.",
                       .text = &options->against});
    command_line_option(line, (Option){"--old-kernel", 0, "REGEX",
                                       "The name of the old kernel, if it differs.",
                                       .text = &options->old_kernel.kernel});
    command_line_option(line, (Option){"--old-instantiate", 0, "NAME",
                                       "The template instance of the old kernel.",
                                       .text = &options->old_kernel.instantiate});
    command_line_option(line,
                        (Option){"--old-grid", 0, "X[,Y[,Z]]", "The grid size of the old kernel.",
                                 .text = &options->old_kernel.grid});
    command_line_option(line,
                        (Option){"--old-block", 0, "X[,Y[,Z]]", "The block size of the old kernel.",
                                 .text = &options->old_kernel.block});
    command_line_option(line, (Option){"--old-shared", 0, "BYTES",
                                       "The dynamic shared memory of the old kernel.",
                                       .text = &options->old_kernel.shared});
    command_line_option(line, (Option){"--old-arg", 0, "VALUE",
                                       "The next argument of the old kernel. Give all of them, "
                                       "with the same buffers as --arg.",
                                       .list = &options->old_kernel.arguments});
    command_line_option(line, (Option){"--old-define", 0, "NAME=VALUE",
                                       "A macro for the old kernel only. Repeatable.",
                                       .list = &options->old_kernel.defines});
    command_line_option(line, (Option){"--rtol", 0, "FRACTION",
                                       "The relative difference allowed between the outputs. The "
                                       "default depends on their type.",
                                       .text = &options->rtol});
    command_line_option(line,
                        (Option){"--atol", 0, "AMOUNT",
                                 "A further absolute difference allowed, which matters near zero.",
                                 .text = &options->atol});
}

void launch_options_declare(CommandLine *line, LaunchOptions *options) {
    declare_launch_section(line, options);
    declare_against_section(line, options);
}

static void put_text(json_t *json, const char *key, const char *text) {
    if (text)
        put_string(json, key, text);
}

static void put_list(json_t *json, const char *key, const StringList *list) {
    if (list->count)
        json_object_set_new(json, key, string_list_to_json(list));
}

static json_t *kernel_options_to_json(const KernelOptions *options) {
    json_t *json = json_object();
    put_text(json, "kernel", options->kernel);
    put_text(json, "instantiate", options->instantiate);
    put_text(json, "grid", options->grid);
    put_text(json, "block", options->block);
    put_text(json, "shared", options->shared);
    put_list(json, "args", &options->arguments);
    put_list(json, "define", &options->defines);
    return json;
}

static json_t *options_to_settings(const LaunchOptions *options) {
    json_t *json = kernel_options_to_json(&options->new_kernel),
           *old = kernel_options_to_json(&options->old_kernel);
    put_list(json, "let", &options->lets);
    put_list(json, "include", &options->includes);
    put_list(json, "options", &options->compiler_options);
    put_text(json, "bytes", options->bytes);
    put_text(json, "flops", options->flops);
    put_text(json, "rtol", options->rtol);
    put_text(json, "atol", options->atol);
    if (json_object_size(old))
        json_object_set(json, "old", old);
    json_decref(old);
    return json;
}

json_t *launch_options_read(const LaunchOptions *options, Error *error) {
    json_t *settings = options->file ? launch_file_read(options->file, error) : json_object();
    json_t *given = options_to_settings(options);
    if (!options->against && json_object_get(given, "old"))
        error_set(error, "the --old- options need --against OLD.cu");
    if (error_is_set(error)) {
        json_decref(settings);
        settings = NULL;
    } else {
        launch_settings_merge(settings, given);
    }
    json_decref(given);
    return settings;
}
