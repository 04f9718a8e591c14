/* Reads a GPU's properties and sensors through NVML, which is loaded at run time. sonde never
 * changes a setting through NVML. Like the driver's attributes, these are reported values and may
 * be wrong. NVML is optional, so every function here accepts a NULL Nvml. */
#ifndef SONDE_NVML_H
#define SONDE_NVML_H

#include <sched.h>

#include "runtime/base/json.h"

typedef struct Nvml Nvml;

/* Loads NVML and finds the GPU with this UUID, which may be NULL. Returns NULL if NVML is missing
 * or cannot identify the GPU. If SONDE_NVML is set, only the library that it names is tried. */
Nvml *nvml_open(const char *uuid);
/* Returns the GPU's fixed properties, such as its name and rated clocks, or NULL without NVML. */
json_t *nvml_claims(const Nvml *nvml);
/* Returns the GPU's counts of memory errors and its PCIe link width, or NULL without NVML. */
json_t *nvml_health(const Nvml *nvml);
/* Returns the current clocks, throttle reasons, temperature and power, or NULL without NVML. */
json_t *nvml_sense(const Nvml *nvml);
/* The energy that the board has used since the driver was loaded, in millijoules, or NaN. */
double nvml_energy_mj(const Nvml *nvml);
/* Returns the number of MPS clients on the GPU, including this process, or 0 if it is unknown. */
unsigned nvml_mps_clients(const Nvml *nvml);
/* Gets the set of CPUs that are closest to the GPU. Returns false if NVML does not know them. */
bool nvml_near_cpus(const Nvml *nvml, cpu_set_t *cpus);
void nvml_close(Nvml *nvml);

#endif
