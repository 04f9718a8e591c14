/* Loads the CUDA Driver API at run time into a table of function pointers, and reads what the
 * driver reports about a GPU. */
#ifndef SONDE_DRIVER_H
#define SONDE_DRIVER_H

#include <cuda.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/json.h"

/* Newer versions of cuda.h redirect these two names to _v2 functions that some CUDA 12 drivers
 * lack, so the original functions are declared here. */
#undef cuEventElapsedTime
#undef cuDeviceGetUuid
CUresult CUDAAPI cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);
CUresult CUDAAPI cuDeviceGetUuid(CUuuid *uuid, CUdevice device);
/* These two are declared in cudaProfiler.h, which is not among the headers that sonde builds with.
 */
CUresult CUDAAPI cuProfilerStart(void);
CUresult CUDAAPI cuProfilerStop(void);

/* This is CU_DEVICE_ATTRIBUTE_MPS_ENABLED, which older versions of cuda.h do not define. */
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
    X(cuMemcpyAsync) X(cuTexObjectCreate) X(cuTexObjectDestroy) X(cuLaunchKernelEx)                \
    X(cuModuleGetGlobal) X(cuTensorMapEncodeTiled) X(cuCtxResetPersistingL2Cache)                  \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate)     \
    X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) X(cuDeviceCanAccessPeer)          \
    X(cuCtxEnablePeerAccess) X(cuGraphCreate) X(cuGraphAddKernelNode) X(cuGraphDestroy)            \
    X(cuGraphInstantiateWithFlags) X(cuGraphUpload) X(cuGraphLaunch) X(cuGraphExecDestroy)
/* clang-format on */

typedef struct {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    int version; /* 1000 * major + 10 * minor, or 0 if the driver does not report it */
    int device_count;
} Driver;

bool driver_load(Driver *driver, Error *error);
/* Returns whether `code` is CUDA_SUCCESS. If it is not, the error gets `doing`, the name of the
 * code and the driver's description of it. */
bool driver_check(const Driver *driver, CUresult code, const char *doing, Error *error);
/* Initialises the driver, counts the GPUs, and gets the handle of the one with this index. */
bool driver_pick_device(Driver *driver, int index, CUdevice *device, Error *error);
/* Returns the values that the driver reports for the GPU, as a JSON object. A value that the driver
 * refuses to give is left out. */
json_t *driver_claims(const Driver *driver, CUdevice device);

#endif
