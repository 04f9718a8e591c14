/* Writes the body of a C++ function that launches one version's steps, as sonde launched them. */
#ifndef SONDE_HOST_STEPS_H
#define SONDE_HOST_STEPS_H

#include "agent/export/enclosed_source.h"

/* A buffer of the user's is a variable with this prefix. */
#define BUFFER_PREFIX "buffer_"

typedef struct {
    const char *space; /* the namespace that holds its source */
    const char *source;
    const LaunchSettings *settings;
    const LaunchConfig *config;
    const json_t *kernels; /* as in an Attempt */
    const json_t *buffers; /* the user's, as in the run's first event */
} HostSteps;

/* The function must have the variables `stream`, those of the buffers and those of the "let" names.
 */
void add_host_steps(const HostSteps *steps, Text *text);
bool launch_has_tensor_map(const LaunchConfig *config);
bool launch_has_gemm(const LaunchConfig *config);

#endif
