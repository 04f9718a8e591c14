/* Queries NVML one value at a time. NVML's functions differ between driver versions and GPUs, so
 * any query may fail, and its key is then left out of the result. */
#include "runtime/gpu/nvml.h"

#include <math.h>
#include <string.h>

#include "runtime/base/dynlib.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/nvml_api.h"

/* clang-format off */
#define NVML_FUNCTIONS(X)                                                                          \
    X(nvmlInit_v2) X(nvmlDeviceGetCount_v2) X(nvmlDeviceGetHandleByIndex_v2)                       \
    X(nvmlDeviceGetHandleByUUID) X(nvmlDeviceGetName) X(nvmlDeviceGetCudaComputeCapability)        \
    X(nvmlDeviceGetNumGpuCores) X(nvmlDeviceGetMemoryBusWidth) X(nvmlDeviceGetMemoryInfo)          \
    X(nvmlDeviceGetMaxClockInfo) X(nvmlDeviceGetClockInfo)                                         \
    X(nvmlDeviceGetCurrentClocksThrottleReasons) X(nvmlDeviceGetTemperature)                       \
    X(nvmlDeviceGetPowerUsage) X(nvmlDeviceGetEnforcedPowerLimit)                                  \
    X(nvmlDeviceGetMPSComputeRunningProcesses_v3) X(nvmlDeviceGetTotalEccErrors)                   \
    X(nvmlDeviceGetRemappedRows) X(nvmlDeviceGetCurrPcieLinkWidth) X(nvmlDeviceGetMaxPcieLinkWidth) \
    X(nvmlDeviceGetCpuAffinity) X(nvmlDeviceGetTotalEnergyConsumption)
/* clang-format on */

struct Nvml {
    NVML_FUNCTIONS(DECLARE_FUNCTION)
    NvmlDevice *device;
};

/* Calls an NVML function, and is true if the call succeeded. It is false if this version of NVML
 * lacks the function. */
#define QUERY(nvml, function, ...) ((nvml)->function && (nvml)->function(__VA_ARGS__) == NVML_OK)

/* The bits of NVML's nvmlClocksThrottleReason constants, with the names that transcripts use. The
 * bit 0x001 only says that the GPU is idle. The last row is for reasons that NVML may add. */
static const struct {
    unsigned long long bits;
    const char *name;
} THROTTLE_REASONS[] = {
    {0x002, "setting"},         {0x004, "power"},       {0x008, "hardware"},
    {0x060, "temperature"},     {0x080, "power_brake"}, {0x010, "sync_boost"},
    {0x100, "display_setting"}, {0x200, "board_limit"}, {0x400, "reliability"},
    {~0x7FFULL, "other"},
};

/* The UUID comes from the driver and may be wrong. If NVML does not know it but the machine has
 * only one GPU, that GPU is used. */
static bool find_device(Nvml *nvml, const char *uuid) {
    if (uuid && QUERY(nvml, nvmlDeviceGetHandleByUUID, uuid, &nvml->device))
        return true;
    unsigned count = 0;
    if (!QUERY(nvml, nvmlDeviceGetCount_v2, &count) || count != 1)
        return false;
    return QUERY(nvml, nvmlDeviceGetHandleByIndex_v2, 0, &nvml->device);
}

Nvml *nvml_open(const char *uuid) {
    const char *chosen = getenv("SONDE_NVML");
    Error ignored = {0};
    Library *library = library_open(chosen && *chosen ? chosen : "libnvidia-ml.so.1", &ignored);
    if (!library)
        return NULL;
    Nvml *nvml = NEW(Nvml);
#define BIND(name) BIND_FUNCTION(nvml, library, name, &ignored)
    NVML_FUNCTIONS(BIND)
#undef BIND
    if (nvml->nvmlInit_v2 && nvml->nvmlInit_v2() == NVML_OK && find_device(nvml, uuid))
        return nvml;
    nvml_close(nvml);
    return NULL;
}

/* Some virtual GPUs report 0 for a value that they do not know, so a 0 is left out. */
static void put_if_positive(json_t *claims, const char *name, double value) {
    if (value > 0)
        put_number(claims, name, value);
}

json_t *nvml_claims(const Nvml *nvml) {
    if (!nvml)
        return NULL;
    json_t *claims = json_object();
    char name[256] = "";
    int major, minor;
    unsigned number;
    NvmlMemory memory;
    if (QUERY(nvml, nvmlDeviceGetName, nvml->device, name, sizeof name - 1))
        put_string(claims, "name", name);
    if (QUERY(nvml, nvmlDeviceGetCudaComputeCapability, nvml->device, &major, &minor)) {
        put_number(claims, "compute_capability_major", major);
        put_number(claims, "compute_capability_minor", minor);
    }
    if (QUERY(nvml, nvmlDeviceGetNumGpuCores, nvml->device, &number))
        put_if_positive(claims, "cores", number);
    if (QUERY(nvml, nvmlDeviceGetMaxClockInfo, nvml->device, NVML_CLOCK_SM, &number))
        put_if_positive(claims, "max_clock_khz", 1e3 * number);
    if (QUERY(nvml, nvmlDeviceGetMaxClockInfo, nvml->device, NVML_CLOCK_MEMORY, &number))
        put_if_positive(claims, "memory_clock_rate_khz", 1e3 * number);
    if (QUERY(nvml, nvmlDeviceGetMemoryBusWidth, nvml->device, &number))
        put_if_positive(claims, "memory_bus_width_bits", number);
    if (QUERY(nvml, nvmlDeviceGetMemoryInfo, nvml->device, &memory))
        put_if_positive(claims, "memory_bytes", (double)memory.total);
    return claims;
}

json_t *nvml_health(const Nvml *nvml) {
    static const char *const errors[][2] = {{"ecc_corrected", "ecc_corrected_ever"},
                                            {"ecc_uncorrected", "ecc_uncorrected_ever"}};
    if (!nvml)
        return NULL;
    json_t *health = json_object();
    unsigned long long count;
    for (NvmlErrorKind kind = NVML_CORRECTED; kind <= NVML_UNCORRECTED; kind++)
        for (NvmlErrorSpan span = NVML_SINCE_LOADED; span <= NVML_IN_ALL; span++)
            if (QUERY(nvml, nvmlDeviceGetTotalEccErrors, nvml->device, kind, span, &count))
                put_number(health, errors[kind][span], (double)count);
    unsigned corrected, uncorrected, pending, failed, lanes;
    if (QUERY(nvml, nvmlDeviceGetRemappedRows, nvml->device, &corrected, &uncorrected, &pending,
              &failed)) {
        put_number(health, "remapped_rows", (double)corrected + uncorrected);
        json_object_update_new(health, json_pack("{sb sb}", "remap_pending", pending != 0,
                                                 "remap_failed", failed != 0));
    }
    if (QUERY(nvml, nvmlDeviceGetCurrPcieLinkWidth, nvml->device, &lanes))
        put_if_positive(health, "link_width", lanes);
    if (QUERY(nvml, nvmlDeviceGetMaxPcieLinkWidth, nvml->device, &lanes))
        put_if_positive(health, "max_link_width", lanes);
    return health;
}

static json_t *throttle_reasons_to_json(unsigned long long bits) {
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(THROTTLE_REASONS); i++)
        if (bits & THROTTLE_REASONS[i].bits)
            json_array_append_new(names, json_string(THROTTLE_REASONS[i].name));
    return names;
}

json_t *nvml_sense(const Nvml *nvml) {
    if (!nvml)
        return NULL;
    json_t *sensors = json_object();
    unsigned number;
    unsigned long long bits;
    if (QUERY(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, nvml->device, &bits))
        json_object_set_new(sensors, "restraints", throttle_reasons_to_json(bits));
    if (QUERY(nvml, nvmlDeviceGetClockInfo, nvml->device, NVML_CLOCK_SM, &number))
        put_number(sensors, "clock_mhz", number);
    if (QUERY(nvml, nvmlDeviceGetClockInfo, nvml->device, NVML_CLOCK_MEMORY, &number))
        put_number(sensors, "memory_clock_mhz", number);
    if (QUERY(nvml, nvmlDeviceGetTemperature, nvml->device, NVML_TEMPERATURE_GPU, &number))
        put_number(sensors, "temperature_c", number);
    if (QUERY(nvml, nvmlDeviceGetPowerUsage, nvml->device, &number))
        put_number(sensors, "power_w", number / 1e3);
    if (QUERY(nvml, nvmlDeviceGetEnforcedPowerLimit, nvml->device, &number))
        put_number(sensors, "power_limit_w", number / 1e3);
    return sensors;
}

double nvml_energy_mj(const Nvml *nvml) {
    unsigned long long millijoules;
    if (nvml && QUERY(nvml, nvmlDeviceGetTotalEnergyConsumption, nvml->device, &millijoules))
        return (double)millijoules;
    return NAN;
}

/* When NVML is given no room for the list of clients, it fails and reports the list's length. */
unsigned nvml_mps_clients(const Nvml *nvml) {
    unsigned count = 0;
    if (!nvml || !nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3)
        return 0;
    NvmlStatus status =
        nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3(nvml->device, &count, NULL);
    return status == NVML_TOO_SMALL ? count : 0;
}

bool nvml_near_cpus(const Nvml *nvml, cpu_set_t *cpus) {
    unsigned long words[sizeof *cpus / sizeof(long)] = {0};
    bool is_known =
        nvml && QUERY(nvml, nvmlDeviceGetCpuAffinity, nvml->device, COUNT_OF(words), words);
    memcpy(cpus, words, sizeof *cpus);
    return is_known;
}

/* NVML's own state is left for the end of the process to clean up, which is quicker than calling
 * nvmlShutdown. */
void nvml_close(Nvml *nvml) { free(nvml); }
