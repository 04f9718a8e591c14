/* Everything that the worker keeps for one open GPU: the driver, a context, the compiler, and the
 * memory that jobs use. */
#ifndef SONDE_DEVICE_H
#define SONDE_DEVICE_H

#include "runtime/compile/compile_pool.h"
#include "runtime/gpu/driver.h"
#include "runtime/gpu/nvml.h"
#include "runtime/gpu/peer.h"

/* The component whose absence or failure stopped device_open. */
typedef enum { MISSING_NOTHING, MISSING_DRIVER, MISSING_GPU, MISSING_NVRTC } Missing;

typedef struct {
    Driver driver;
    int index;
    CUdevice handle;
    CUcontext context;
    Compiler *compiler;
    CompilePool *pool;
    size_t helper_count;
    CodeTarget target;            /* what all code for this GPU is compiled for */
    json_t *claims, *nvml_claims; /* the values that the driver and NVML report */
    json_t *health;               /* see nvml_health */
    Nvml *nvml;
    bool under_mps;
    Missing missing;
    CUevent began, ended; /* recorded just before and just after a job's timed step */
    CUevent opened;       /* recorded before a job's first step */
    CUdeviceptr records;  /* room for MAX_RECORDS Records */
    CUdeviceptr arena;    /* one allocation that holds all of a job's device buffers */
    size_t arena_bytes;
    void *pinned; /* one allocation for all host buffers; kernels use the same address for it */
    size_t pinned_bytes;
    Peer peer;
    /* The worker's own kernel and its output, which stamps.c sets up when they are first needed. */
    CUmodule stamp_module;
    CUfunction stamp_kernel;
    CUdeviceptr stamp_slots;
} Device;

/* Opens the GPU with this index. The units in `upcoming` start compiling while the context is being
 * created, and so do the pool's helpers start, unless their timeout is 0. The caller must
 * close the device, whether or not this succeeds. */
bool device_open(Device *device, int index, const CompileUnits *upcoming, HelperOptions helpers,
                 Error *error);
/* Opens a second GPU, which then holds the buffers of PLACE_PEER. */
bool device_open_peer(Device *device, int index, Error *error);
/* Starts compiling the units in the background, before any others that are waiting. */
void device_prepare(Device *device, const CompileUnits *units);
/* Makes the arena at least this large. Growing it discards its contents. */
CUresult device_reserve(Device *device, size_t bytes);
/* Makes the pinned host memory at least this large. Growing it discards its contents. */
CUresult device_pin(Device *device, size_t bytes);
/* Frees the arena, so that another process can use that GPU memory. */
void device_release(Device *device);
CUresult device_elapsed_ns(const Device *device, CUevent from, CUevent to, int64_t *ns);
/* Frees what the device holds on the host. The CUDA context is left for the end of the process to
 * clean up, which is quicker than releasing it. */
void device_close(Device *device);

#endif
