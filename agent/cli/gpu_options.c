/* Declares the options that choose a GPU, and creates the worker that they describe. */
#include "agent/cli/gpu_options.h"

static const GpuOptions DEFAULTS = {
    .peer = NO_PEER, .kernel_timeout_s = 5, .compile_timeout_s = 60};

void gpu_options_declare(CommandLine *line, GpuOptions *options, bool *every_device) {
    *options = DEFAULTS;
    const char *device_help =
        every_device ? "The GPU to use, by CUDA's numbering, or 'all' for each in turn."
                     : "The GPU to use, by CUDA's numbering.";
    command_line_section(line, "GPU");
    command_line_option(line, (Option){"--device", 0, "N", device_help, .integer = &options->device,
                                       .max = 1023, .all = every_device, .is_saved = true});
    command_line_option(
        line,
        (Option){"--worker", 0, "COMMAND",
                 "Use another machine's GPU through this command, as in 'ssh HOST sonde worker'.",
                 .command = &options->worker, .is_saved = true});
}

void gpu_options_declare_several(CommandLine *line, GpuOptions *options, bool *every_device,
                                 StringList *workers) {
    *options = DEFAULTS;
    command_line_section(line, "GPUs");
    command_line_option(line, (Option){"--device", 0, "N",
                                       "The GPU to use, by CUDA's numbering, or 'all' to share the "
                                       "work among those of one model.",
                                       .integer = &options->device, .max = 1023,
                                       .all = every_device, .is_saved = true});
    command_line_option(line, (Option){"--worker", 0, "COMMAND",
                                       "Use another machine's GPU through this command, as in 'ssh "
                                       "HOST sonde worker'. Repeatable.",
                                       .list = workers, .is_saved = true});
}

void gpu_options_declare_peer(CommandLine *line, GpuOptions *options, bool *every_peer) {
    const char *help = every_peer
                           ? "The GPU at the other end of the peer_* quantities, or 'all' for "
                             "each in turn."
                           : "The GPU at the other end of the peer_* quantities.";
    command_line_option(line, (Option){"--peer", 0, "N", help, .integer = &options->peer,
                                       .max = 1023, .all = every_peer, .is_saved = true});
}

void gpu_options_declare_timeouts(CommandLine *line, GpuOptions *options) {
    command_line_option(line, (Option){"--kernel-timeout", 0, "SECONDS",
                                       "The longest that one launch may take.",
                                       .number = &options->kernel_timeout_s, .min = 0.001,
                                       .max = 1e7, .is_saved = true});
    command_line_option(line, (Option){"--compile-timeout", 0, "SECONDS",
                                       "The longest that one compile may take.",
                                       .number = &options->compile_timeout_s, .min = 0.001,
                                       .max = 1e7, .is_saved = true});
}

WorkerOptions gpu_options_for_worker(const GpuOptions *options, Reporter *reporter) {
    bool is_remote = options->worker.count > 0;
    return (WorkerOptions){.device = (int)options->device,
                           .has_peer = options->peer != NO_PEER,
                           .peer = (int)options->peer,
                           .compile_timeout_s = options->compile_timeout_s,
                           .launch_timeout_s = options->kernel_timeout_s,
                           .reporter = reporter,
                           .command = is_remote ? &options->worker : NULL,
                           .is_remote = is_remote};
}

Worker *gpu_options_create_worker(const GpuOptions *options, Reporter *reporter) {
    return worker_create(gpu_options_for_worker(options, reporter));
}
