/* Declares the part of NVML's interface that sonde calls, so that building sonde does not need
 * nvml.h. The function names and the values of the enums are NVML's; the type names are sonde's. */
#ifndef SONDE_NVML_API_H
#define SONDE_NVML_API_H

typedef struct NvmlDevice NvmlDevice;
typedef struct NvmlProcess NvmlProcess;
typedef struct {
    unsigned long long total, free, used;
} NvmlMemory;

typedef enum { NVML_OK = 0, NVML_NOT_SUPPORTED = 3, NVML_TOO_SMALL = 7 } NvmlStatus;
typedef enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2 } NvmlClock;
typedef enum { NVML_TEMPERATURE_GPU } NvmlThermometer;
typedef enum { NVML_CORRECTED, NVML_UNCORRECTED } NvmlErrorKind;
typedef enum { NVML_SINCE_LOADED, NVML_IN_ALL } NvmlErrorSpan;

NvmlStatus nvmlInit_v2(void);
NvmlStatus nvmlDeviceGetCount_v2(unsigned *count);
NvmlStatus nvmlDeviceGetHandleByIndex_v2(unsigned index, NvmlDevice **device);
NvmlStatus nvmlDeviceGetHandleByUUID(const char *uuid, NvmlDevice **device);
NvmlStatus nvmlDeviceGetName(NvmlDevice *device, char *name, unsigned size);
NvmlStatus nvmlDeviceGetCudaComputeCapability(NvmlDevice *device, int *major, int *minor);
NvmlStatus nvmlDeviceGetNumGpuCores(NvmlDevice *device, unsigned *cores);
NvmlStatus nvmlDeviceGetMemoryBusWidth(NvmlDevice *device, unsigned *bits);
NvmlStatus nvmlDeviceGetMemoryInfo(NvmlDevice *device, NvmlMemory *memory);
NvmlStatus nvmlDeviceGetMaxClockInfo(NvmlDevice *device, NvmlClock clock, unsigned *mhz);
NvmlStatus nvmlDeviceGetClockInfo(NvmlDevice *device, NvmlClock clock, unsigned *mhz);
NvmlStatus nvmlDeviceGetCurrentClocksThrottleReasons(NvmlDevice *device, unsigned long long *bits);
NvmlStatus nvmlDeviceGetTemperature(NvmlDevice *device, NvmlThermometer sensor, unsigned *celsius);
NvmlStatus nvmlDeviceGetPowerUsage(NvmlDevice *device, unsigned *milliwatts);
NvmlStatus nvmlDeviceGetTotalEnergyConsumption(NvmlDevice *device, unsigned long long *millijoules);
NvmlStatus nvmlDeviceGetEnforcedPowerLimit(NvmlDevice *device, unsigned *milliwatts);
NvmlStatus nvmlDeviceGetMPSComputeRunningProcesses_v3(NvmlDevice *device, unsigned *count,
                                                      NvmlProcess *processes);
NvmlStatus nvmlDeviceGetTotalEccErrors(NvmlDevice *device, NvmlErrorKind kind, NvmlErrorSpan span,
                                       unsigned long long *count);
NvmlStatus nvmlDeviceGetRemappedRows(NvmlDevice *device, unsigned *corrected, unsigned *uncorrected,
                                     unsigned *pending, unsigned *failed);
NvmlStatus nvmlDeviceGetCurrPcieLinkWidth(NvmlDevice *device, unsigned *lanes);
NvmlStatus nvmlDeviceGetMaxPcieLinkWidth(NvmlDevice *device, unsigned *lanes);
NvmlStatus nvmlDeviceGetCpuAffinity(NvmlDevice *device, unsigned words, unsigned long *cpus);

#endif
