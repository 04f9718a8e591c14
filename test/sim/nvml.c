/* NVML for the simulated GPU. It is built into the same library as the simulated driver, and the
 * tests point SONDE_NVML at that library. */
#include <math.h>
#include <stdio.h>

#include "runtime/gpu/nvml_api.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* Reports the true value, or the one under this name in "nvml_lies". A null there makes the call
 * fail. */
static NvmlStatus answer(const char *name, double truth, unsigned *value) {
    json_t *lies = json_object_get(profile()->json, "nvml_lies");
    *value = (unsigned)lround(json_number_or(lies, name, truth));
    return json_is_null(json_object_get(lies, name)) ? NVML_NOT_SUPPORTED : NVML_OK;
}

NvmlStatus nvmlInit_v2(void) { return profile()->nvml > 0 ? NVML_OK : NVML_NOT_SUPPORTED; }

NvmlStatus nvmlDeviceGetHandleByUUID(const char *uuid, NvmlDevice **device) {
    *device = NULL;
    return NVML_OK;
}

NvmlStatus nvmlDeviceGetName(NvmlDevice *device, char *name, unsigned size) {
    snprintf(name, size, "%s", profile_name());
    return NVML_OK;
}

NvmlStatus nvmlDeviceGetNumGpuCores(NvmlDevice *device, unsigned *cores) {
    return answer("cores", profile()->total_sms * profile()->fp32_lanes, cores);
}

NvmlStatus nvmlDeviceGetMemoryBusWidth(NvmlDevice *device, unsigned *bits) {
    return answer("bus_bits", profile()->bus_bits, bits);
}

NvmlStatus nvmlDeviceGetMemoryInfo(NvmlDevice *device, NvmlMemory *memory) {
    *memory = (NvmlMemory){.total = (unsigned long long)profile()->memory_bytes};
    return NVML_OK;
}

NvmlStatus nvmlDeviceGetMaxClockInfo(NvmlDevice *device, NvmlClock clock, unsigned *mhz) {
    if (clock == NVML_CLOCK_SM)
        return answer("max_clock_mhz", profile()->max_clock_mhz, mhz);
    return answer("max_memory_clock_mhz", profile()->rated_memory_clock_mhz, mhz);
}

NvmlStatus nvmlDeviceGetClockInfo(NvmlDevice *device, NvmlClock clock, unsigned *mhz) {
    if (clock == NVML_CLOCK_SM)
        return answer("clock_mhz", model_clock_mhz(simulated_now_ns()), mhz);
    return answer("memory_clock_mhz", profile()->memory_clock_mhz, mhz);
}

NvmlStatus nvmlDeviceGetCurrentClocksThrottleReasons(NvmlDevice *device, unsigned long long *bits) {
    *bits = (unsigned long long)json_number_or(profile()->json, "throttle_bits", 0);
    return NVML_OK;
}

NvmlStatus nvmlDeviceGetTemperature(NvmlDevice *device, NvmlThermometer sensor, unsigned *celsius) {
    return answer("temperature_c", 57, celsius);
}

/* The board draws "power_mw" all the time. As on a real one, the counter advances every 100 ms. */
NvmlStatus nvmlDeviceGetTotalEnergyConsumption(NvmlDevice *device,
                                               unsigned long long *millijoules) {
    unsigned milliwatts;
    NvmlStatus status = answer("power_mw", 240000, &milliwatts);
    *millijoules = (unsigned long long)(simulated_now_ns() / 1e8) * milliwatts / 10;
    return status;
}

NvmlStatus nvmlDeviceGetEnforcedPowerLimit(NvmlDevice *device, unsigned *milliwatts) {
    return answer("power_limit_mw", 285000, milliwatts);
}

NvmlStatus nvmlDeviceGetMPSComputeRunningProcesses_v3(NvmlDevice *device, unsigned *count,
                                                      NvmlProcess *processes) {
    *count = (unsigned)profile()->mps_clients;
    return *count ? NVML_TOO_SMALL : NVML_OK;
}

NvmlStatus nvmlDeviceGetTotalEccErrors(NvmlDevice *device, NvmlErrorKind kind, NvmlErrorSpan span,
                                       unsigned long long *count) {
    const char *name = "ecc_corrected";
    if (kind != NVML_CORRECTED)
        name = span == NVML_SINCE_LOADED ? "ecc_uncorrected" : "ecc_uncorrected_ever";
    unsigned number;
    NvmlStatus status = answer(name, 0, &number);
    *count = number;
    return status;
}

NvmlStatus nvmlDeviceGetRemappedRows(NvmlDevice *device, unsigned *corrected, unsigned *uncorrected,
                                     unsigned *pending, unsigned *failed) {
    *uncorrected = *failed = 0;
    answer("remap_pending", 0, pending);
    return answer("remapped_rows", 0, corrected);
}

NvmlStatus nvmlDeviceGetCurrPcieLinkWidth(NvmlDevice *device, unsigned *lanes) {
    return answer("link_width", 16, lanes);
}

NvmlStatus nvmlDeviceGetMaxPcieLinkWidth(NvmlDevice *device, unsigned *lanes) {
    return answer("max_link_width", 16, lanes);
}

NvmlStatus nvmlDeviceGetCpuAffinity(NvmlDevice *device, unsigned words, unsigned long *cpus) {
    *cpus = (unsigned long)json_number_or(profile()->json, "near_cpus", 1);
    return NVML_OK;
}
