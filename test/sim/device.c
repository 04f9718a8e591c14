/* The part of the simulated Driver API that describes the GPU: its name, its attributes and the
 * names of errors. Each answer is the profile's true value, unless the profile's "lies" give
 * another. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/gpu/driver.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuDriverGetVersion(int *version) {
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
    *name = NULL;
    if (code == CUDA_ERROR_ILLEGAL_ADDRESS)
        *name = "CUDA_ERROR_ILLEGAL_ADDRESS";
    if (code == CUDA_ERROR_NO_DEVICE)
        *name = "CUDA_ERROR_NO_DEVICE";
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult code, const char **meaning) {
    *meaning = "simulated";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = (int)profile()->devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    static bool has_chosen; /* A later call asks for the peer. */
    if (has_chosen)
        return CUDA_SUCCESS;
    has_chosen = true;
    profile_choose(ordinal);
    return json_object_get(profile()->json, "broken") ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    const char *false_name =
        json_string_value(json_object_get(json_object_get(profile()->json, "lies"), "name"));
    snprintf(name, (size_t)size, "%s %d", false_name ? false_name : profile_name(), device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    *uuid = (CUuuid){{(char)device, (char)json_number_or(profile()->json, "serial", 0)}};
    return CUDA_SUCCESS;
}

/* Reports the true value, or the one under this name in "lies". A null there makes the call fail.
 */
static CUresult claim(const char *name, double truth, int *value) {
    json_t *lies = json_object_get(profile()->json, "lies");
    *value = (int)json_number_or(lies, name, truth);
    return json_is_null(json_object_get(lies, name)) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    const Profile *truth = profile();
    switch ((int)attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return claim("major", floor(truth->architecture / 10), value);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return claim("minor", fmod(truth->architecture, 10), value);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return claim("sms", truth->mps > 0 ? truth->sms : truth->total_sms, value);
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
        return claim("clock_khz", truth->rated_clock_mhz * 1e3, value);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
        return claim("memory_clock_khz", truth->rated_memory_clock_mhz * 1e3, value);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
        return claim("bus_bits", truth->bus_bits, value);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
        return claim("threads_per_sm", truth->threads_per_sm, value);
    case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
        return claim("pci_domain", 0, value);
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return claim("pci_bus", 0x18 + device, value);
    case ATTRIBUTE_MPS_ENABLED:
        return claim("mps", truth->mps, value);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
        return claim("l2_bytes", truth->l2_bytes, value);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
        return claim("shared_limit", truth->shared_limit, value);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
        return claim("shared_optin_limit", truth->shared_optin_limit, value);
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    *bytes = (size_t)json_number_or(json_object_get(profile()->json, "lies"), "memory_bytes",
                                    profile()->memory_bytes);
    return CUDA_SUCCESS;
}

struct CUctx_st {
    CUdevice device;
};
static struct CUctx_st own_context = {-1}, peer_context = {-1};
static CUcontext current_context;
static bool has_peer_access;

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    *context = own_context.device < 0 ? &own_context : &peer_context;
    (*context)->device = device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    current_context = context;
    return CUDA_SUCCESS;
}

bool peer_is_current(void) { return current_context == &peer_context; }

/* The profile's "peers" may give the link to a GPU its own figures, or false if there is none. */
static json_t *link_to(CUdevice peer) {
    char key[16];
    snprintf(key, sizeof key, "%d", peer);
    return json_object_get(json_object_get(profile()->json, "peers"), key);
}

double peer_trait(const char *name, double fallback) {
    if (!has_peer_access)
        abort(); /* as a kernel would fault */
    return json_number_or(link_to(peer_context.device), name, fallback);
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer) {
    *can_access = !json_is_false(link_to(peer));
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    has_peer_access = peer == &peer_context && current_context == &own_context;
    return has_peer_access ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
