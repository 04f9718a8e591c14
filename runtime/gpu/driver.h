/* The CUDA Driver API, opened at run time. */
#ifndef SONDE_DRIVER_H
#define SONDE_DRIVER_H

#include <cuda.h>

#include "runtime/base/json.h"
#include "runtime/gpu/dynlib.h"

/* Newer headers point these at versions that CUDA 12 drivers lack. */
#undef cuEventElapsedTime
#undef cuDeviceGetUuid
CUresult CUDAAPI cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult CUDAAPI cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
/* Their header does not come with NVRTC's. */
CUresult CUDAAPI cuProfilerStart(void);
CUresult CUDAAPI cuProfilerStop(void);

/* Older headers lack its name. */
#define ATTRIBUTE_MPS_ENABLED ((CUdevice_attribute)133)

/* clang-format off */
#define DRIVER_FUNCTIONS(X)                                                                        \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) X(cuDeviceGetCount)      \
    X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceGetAttribute)                   \
    X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxSetCurrent) X(cuMemAlloc) X(cuMemFree)  \
    X(cuMemsetD32Async) X(cuMemcpyDtoDAsync) X(cuMemcpyDtoH) X(cuModuleLoadData)                   \
    X(cuModuleUnload) X(cuModuleGetFunction) X(cuFuncSetAttribute) X(cuFuncGetAttribute)           \
    X(cuLaunchKernel) X(cuStreamSynchronize) X(cuEventCreate) X(cuEventRecord)                     \
    X(cuEventElapsedTime) X(cuProfilerStart) X(cuProfilerStop) X(cuMemcpyHtoD)                     \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuMemHostAlloc) X(cuMemFreeHost)              \
    X(cuMemcpyAsync)
/* clang-format on */

typedef struct {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    int version; /* 1000 * major + 10 * minor; 0 if it will not say */
    int device_count;
} Driver;

bool driver_load(Driver *driver, Error *error);
/* True for success; otherwise the error reads "DOING: NAME (meaning)". */
bool driver_check(const Driver *driver, CUresult code, const char *doing, Error *error);
bool driver_pick_device(Driver *driver, int index, CUdevice *device, Error *error);
/* What the driver says about the device, by name; what it will not say is left out. */
json_t *driver_claims(const Driver *driver, CUdevice device);

#endif
