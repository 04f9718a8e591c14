/* The options that say which GPU to use, and how long to wait for it. */
#ifndef SONDE_GPU_OPTIONS_H
#define SONDE_GPU_OPTIONS_H

#include "agent/cli/command_line.h"
#include "runtime/worker/client.h"

enum { NO_PEER = -1 };

typedef struct {
    int64_t device;
    int64_t peer;      /* the second GPU of --peer, or NO_PEER */
    StringList worker; /* the command that starts the worker; empty for this machine's GPU */
    double kernel_timeout_s, compile_timeout_s;
} GpuOptions;

/* Sets the defaults, and declares --device and --worker. A command that can run on every GPU passes
 * the flag that "--device all" is to set; others pass NULL. */
void gpu_options_declare(CommandLine *line, GpuOptions *options, bool *every_device);
/* Does the same for a command that spreads its work over GPUs. Each --worker adds a command line to
 * `workers`, and the member `worker` is not used. */
void gpu_options_declare_several(CommandLine *line, GpuOptions *options, bool *every_device,
                                 StringList *workers);
/* Declares --peer. `every_peer` is as `every_device` above. */
void gpu_options_declare_peer(CommandLine *line, GpuOptions *options, bool *every_peer);
void gpu_options_declare_timeouts(CommandLine *line, GpuOptions *options);
WorkerOptions gpu_options_for_worker(const GpuOptions *options, Reporter *reporter);
/* Creates the worker that the options describe, without starting it. */
Worker *gpu_options_create_worker(const GpuOptions *options, Reporter *reporter);

#endif
