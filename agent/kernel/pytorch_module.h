/* A PyTorch file as the reference for a kernel. The worker's Python describes it, and its sizes and
 * tensors then become the launch's "let" names and buffers. docs/pytorch.md has the rules. */
#ifndef SONDE_PYTORCH_MODULE_H
#define SONDE_PYTORCH_MODULE_H

#include "agent/kernel/launch_config.h"
#include "runtime/worker/client.h"

typedef struct {
    const char *file; /* NULL for none */
    double timeout_s; /* for each request to Python */
} ModuleChoice;

/* Adds the module to the settings, unless none is chosen. It starts the worker. */
bool module_add_to_settings(ModuleChoice choice, Worker *worker, LaunchSettings *settings,
                            Error *error);
/* Returns the settings' module with the sizes and the precision of this configuration. */
json_t *module_at_sizes(const json_t *module, const LaunchConfig *config);
/* Makes the module the reference of a job that has only the new kernel. */
bool module_add_to_job(const json_t *module, const LaunchConfig *config, BenchmarkJob *job,
                       Error *error);
/* Returns a tensor of the module's description as a buffer's declaration. The caller frees it. */
char *module_declaration_of(const json_t *tensor);

#endif
