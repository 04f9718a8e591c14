/* The worker's hold on one GPU: driver, context, compiler and memory. */
#ifndef SONDE_DEVICE_H
#define SONDE_DEVICE_H

#include "runtime/gpu/compile_pool.h"
#include "runtime/gpu/driver.h"
#include "runtime/gpu/nvml.h"

/* Which part of the machine stopped device_open. */
typedef enum { MISSING_NOTHING, MISSING_DRIVER, MISSING_GPU, MISSING_NVRTC } Missing;

typedef struct {
    Driver driver;
    Compiler *compiler;
    CompilePool *pool;
    CodeTarget target;
    json_t *claims, *nvml_claims, *health;
    Nvml *nvml;
    bool under_mps;
    Missing missing;
    CUevent began, ended, opened; /* around the timed step, and before the first */
    CUdeviceptr records;
    CUdeviceptr arena; /* every job's buffers are carved from this, which only grows */
    size_t arena_bytes;
    void *pinned; /* the same on the host; kernels know it by the same address */
    size_t pinned_bytes;
} Device;

/* Starts compiling the units in `upcoming` while the context is being made. Close the device
 * whether or not this succeeds. */
bool device_open(Device *device, int index, const CompileUnits *upcoming, Error *error);
void device_prepare(Device *device, const CompileUnits *units);
CUresult device_reserve(Device *device, size_t bytes);
CUresult device_pin(Device *device, size_t bytes);
void device_release(Device *device);
CUresult device_elapsed_ns(const Device *device, CUevent from, CUevent to, int64_t *ns);
/* Frees the host's side. The context goes with the process, which is quicker than releasing it. */
void device_close(Device *device);

#endif
