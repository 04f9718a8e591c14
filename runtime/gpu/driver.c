/* Binds the driver's functions from libcuda.so.1. The table below lists the device attributes that
 * sonde records, with the key that each has in transcripts. */
#include "runtime/gpu/driver.h"

#include "runtime/base/memory.h"

static const struct {
    const char *name;
    CUdevice_attribute attribute;
} CLAIMS[] = {
    {"compute_capability_major", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
    {"compute_capability_minor", CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
    {"multiprocessor_count", CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
    {"clock_rate_khz", CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
    {"memory_clock_rate_khz", CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
    {"memory_bus_width_bits", CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
    {"l2_cache_bytes", CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE},
    {"shared_per_block_bytes", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK},
    {"shared_per_block_optin_bytes", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN},
    {"warp_size", CU_DEVICE_ATTRIBUTE_WARP_SIZE},
    {"max_threads_per_block", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    {"max_threads_per_sm", CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR},
    {"max_blocks_per_sm", CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR},
    {"registers_per_sm", CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR},
    {"shared_per_sm_bytes", CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR},
    {"pci_domain", CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID},
    {"pci_bus", CU_DEVICE_ATTRIBUTE_PCI_BUS_ID},
    {"mps_enabled", ATTRIBUTE_MPS_ENABLED},
};

bool driver_load(Driver *driver, Error *error) {
    Library *library = library_open("libcuda.so.1", error);
    if (!library)
        return FAIL_WITHIN(error, "no NVIDIA driver was found");
#define BIND(name) BIND_FUNCTION(driver, library, name, error)
    DRIVER_FUNCTIONS(BIND)
#undef BIND
    if (error_is_set(error))
        return FAIL_WITHIN(error, "the NVIDIA driver is too old");
    if (driver->cuDriverGetVersion(&driver->version) != CUDA_SUCCESS)
        driver->version = 0;
    return true;
}

bool driver_check(const Driver *driver, CUresult code, const char *doing, Error *error) {
    if (code == CUDA_SUCCESS)
        return true;
    const char *name = NULL, *meaning = NULL;
    driver->cuGetErrorName(code, &name);
    driver->cuGetErrorString(code, &meaning);
    if (!name || !meaning)
        return FAIL(error, "%s: CUDA error %d", doing, (int)code);
    return FAIL(error, "%s: %s (%s)", doing, name, meaning);
}

bool driver_pick_device(Driver *driver, int index, CUdevice *device, Error *error) {
    int count = 0;
    if (!driver_check(driver, driver->cuInit(0), "the NVIDIA driver found no usable GPU", error) ||
        !driver_check(driver, driver->cuDeviceGetCount(&count), "counting GPUs", error))
        return false;
    driver->device_count = count;
    if (index >= count)
        return FAIL(error, "there is no GPU %d: the driver shows %d, numbered from 0", index,
                    count);
    return driver_check(driver, driver->cuDeviceGet(device, index), "opening the GPU", error);
}

static void put_identity(json_t *claims, const Driver *driver, CUdevice device) {
    char name[256] = "";
    if (driver->cuDeviceGetName(name, sizeof name - 1, device) == CUDA_SUCCESS)
        put_string(claims, "name", name);
    CUuuid uuid;
    if (driver->cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS)
        return;
    /* NVML and nvidia-smi write it as GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx. */
    Text spelled = {0};
    text_add(&spelled, "GPU");
    for (int i = 0; i < 16; i++) {
        bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        text_add(&spelled, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
    put_string(claims, "uuid", spelled.data);
    text_free(&spelled);
}

json_t *driver_claims(const Driver *driver, CUdevice device) {
    json_t *claims = json_object();
    put_identity(claims, driver, device);
    for (size_t i = 0; i < COUNT_OF(CLAIMS); i++) {
        int value;
        if (driver->cuDeviceGetAttribute(&value, CLAIMS[i].attribute, device) == CUDA_SUCCESS)
            put_number(claims, CLAIMS[i].name, value);
    }
    size_t bytes;
    if (driver->cuDeviceTotalMem(&bytes, device) == CUDA_SUCCESS)
        put_number(claims, "memory_bytes", (double)bytes);
    return claims;
}
