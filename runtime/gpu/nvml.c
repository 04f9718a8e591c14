#include "runtime/gpu/nvml.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/gpu/dynlib.h"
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
    X(nvmlDeviceGetCpuAffinity)
/* clang-format on */

struct Nvml {
    NVML_FUNCTIONS(DECLARE_FUNCTION)
    NvmlDevice *device;
};

/* A function that this version lacks only leaves its question unanswered. */
#define ANSWERS(nvml, function, ...) ((nvml)->function && (nvml)->function(__VA_ARGS__) == NVML_OK)

static const struct {
    unsigned long long bits;
    const char *name;
} RESTRAINTS[] = {
    {0x002, "setting"},     {0x004, "power"},       {0x008, "hardware"},
    {0x060, "temperature"}, {0x080, "power_brake"}, {0x010, "sync_boost"},
};

/* The id comes from the driver and may be false, but a lone card needs none. */
static bool find_device(Nvml *nvml, const char *uuid) {
    unsigned count = 0;
    return (uuid && ANSWERS(nvml, nvmlDeviceGetHandleByUUID, uuid, &nvml->device)) ||
           (ANSWERS(nvml, nvmlDeviceGetCount_v2, &count) && count == 1 &&
            ANSWERS(nvml, nvmlDeviceGetHandleByIndex_v2, 0, &nvml->device));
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

/* Some virtual GPUs answer 0 for what they do not know. */
static void put_rating(json_t *claims, const char *name, double value) {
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
    if (ANSWERS(nvml, nvmlDeviceGetName, nvml->device, name, sizeof name - 1))
        put_string(claims, "name", name);
    if (ANSWERS(nvml, nvmlDeviceGetCudaComputeCapability, nvml->device, &major, &minor)) {
        put_number(claims, "compute_capability_major", major);
        put_number(claims, "compute_capability_minor", minor);
    }
    if (ANSWERS(nvml, nvmlDeviceGetNumGpuCores, nvml->device, &number))
        put_rating(claims, "cores", number);
    if (ANSWERS(nvml, nvmlDeviceGetMaxClockInfo, nvml->device, NVML_CLOCK_SM, &number))
        put_rating(claims, "max_clock_khz", 1e3 * number);
    if (ANSWERS(nvml, nvmlDeviceGetMaxClockInfo, nvml->device, NVML_CLOCK_MEMORY, &number))
        put_rating(claims, "memory_clock_rate_khz", 1e3 * number);
    if (ANSWERS(nvml, nvmlDeviceGetMemoryBusWidth, nvml->device, &number))
        put_rating(claims, "memory_bus_width_bits", number);
    if (ANSWERS(nvml, nvmlDeviceGetMemoryInfo, nvml->device, &memory))
        put_rating(claims, "memory_bytes", (double)memory.total);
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
            if (ANSWERS(nvml, nvmlDeviceGetTotalEccErrors, nvml->device, kind, span, &count))
                put_number(health, errors[kind][span], (double)count);
    unsigned corrected, uncorrected, pending, failed, lanes;
    if (ANSWERS(nvml, nvmlDeviceGetRemappedRows, nvml->device, &corrected, &uncorrected, &pending,
                &failed)) {
        put_number(health, "remapped_rows", (double)corrected + uncorrected);
        json_object_update_new(health, json_pack("{sb sb}", "remap_pending", pending != 0,
                                                 "remap_failed", failed != 0));
    }
    if (ANSWERS(nvml, nvmlDeviceGetCurrPcieLinkWidth, nvml->device, &lanes))
        put_rating(health, "link_width", lanes);
    if (ANSWERS(nvml, nvmlDeviceGetMaxPcieLinkWidth, nvml->device, &lanes))
        put_rating(health, "max_link_width", lanes);
    return health;
}

static json_t *restraints_to_json(unsigned long long bits) {
    json_t *names = json_array();
    for (size_t i = 0; i < COUNT_OF(RESTRAINTS); i++)
        if (bits & RESTRAINTS[i].bits)
            json_array_append_new(names, json_string(RESTRAINTS[i].name));
    return names;
}

json_t *nvml_sense(const Nvml *nvml) {
    if (!nvml)
        return NULL;
    json_t *sensors = json_object();
    unsigned number;
    unsigned long long bits;
    if (ANSWERS(nvml, nvmlDeviceGetCurrentClocksThrottleReasons, nvml->device, &bits))
        json_object_set_new(sensors, "restraints", restraints_to_json(bits));
    if (ANSWERS(nvml, nvmlDeviceGetClockInfo, nvml->device, NVML_CLOCK_SM, &number))
        put_number(sensors, "clock_mhz", number);
    if (ANSWERS(nvml, nvmlDeviceGetClockInfo, nvml->device, NVML_CLOCK_MEMORY, &number))
        put_number(sensors, "memory_clock_mhz", number);
    if (ANSWERS(nvml, nvmlDeviceGetTemperature, nvml->device, NVML_TEMPERATURE_GPU, &number))
        put_number(sensors, "temperature_c", number);
    if (ANSWERS(nvml, nvmlDeviceGetPowerUsage, nvml->device, &number))
        put_number(sensors, "power_w", number / 1e3);
    if (ANSWERS(nvml, nvmlDeviceGetEnforcedPowerLimit, nvml->device, &number))
        put_number(sensors, "power_limit_w", number / 1e3);
    return sensors;
}

/* Given no room for the list, it says how long the list would be. */
unsigned nvml_mps_clients(const Nvml *nvml) {
    unsigned count = 0;
    if (!nvml || !nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3)
        return 0;
    NvmlStatus status =
        nvml->nvmlDeviceGetMPSComputeRunningProcesses_v3(nvml->device, &count, NULL);
    return status == NVML_TOO_SMALL ? count : 0;
}

/* NVML's own state goes with the process, which is quicker than shutting it down. */
bool nvml_near_cpus(const Nvml *nvml, cpu_set_t *cpus) {
    unsigned long words[sizeof *cpus / sizeof(long)] = {0};
    bool is_known =
        nvml && ANSWERS(nvml, nvmlDeviceGetCpuAffinity, nvml->device, COUNT_OF(words), words);
    memcpy(cpus, words, sizeof *cpus);
    return is_known;
}

void nvml_close(Nvml *nvml) { free(nvml); }
