/* Which GPU a run measured: its model, its host and its place in that host. */
#ifndef SONDE_GPU_IDENTITY_H
#define SONDE_GPU_IDENTITY_H

#include "agent/environment/findings.h"

/* The GPU's product name, or NULL. NVML's is preferred, because a library that falsifies the
 * driver's answers usually leaves NVML alone. */
const char *gpu_model_name(const Ledger *ledger);
/* A new object for the key "card" of evidence.json: the GPU's identity and its health. */
json_t *gpu_identity_to_json(const Ledger *ledger, const Environment *environment);

#endif
