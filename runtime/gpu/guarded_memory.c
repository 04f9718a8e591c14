/* Reserves a range of virtual addresses, and maps physical memory into the middle of it. */
#include "runtime/gpu/guarded_memory.h"

/* No 32-bit index of 16-byte elements reaches across this gap. */
static const size_t WIDEST_GAP_BYTES = (size_t)64 << 30;

CUresult guarded_memory_create_plain(const Device *device, size_t bytes, GuardedMemory *memory) {
    CUdeviceptr start = 0;
    CUresult code = device->driver.cuMemAlloc(&start, bytes);
    *memory = code ? (GuardedMemory){0} : (GuardedMemory){.start = start, .bytes = bytes};
    return code;
}

/* A process may be short of addresses, as under `ulimit -v`. It then gets narrower gaps. */
static CUresult reserve(const Driver *driver, size_t page_bytes, GuardedMemory *memory) {
    CUresult code = CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t gap = WIDEST_GAP_BYTES; code && gap >= page_bytes; gap /= 8) {
        memory->reserved_bytes = memory->bytes + 2 * gap;
        code = driver->cuMemAddressReserve(&memory->reserved, memory->reserved_bytes, page_bytes, 0,
                                           0);
        memory->start = memory->reserved + gap;
    }
    return code;
}

/* The mapping keeps the physical memory alive, so its handle is released at once. */
static CUresult map(const Driver *driver, const CUmemAllocationProp *kind,
                    const GuardedMemory *memory) {
    CUmemGenericAllocationHandle handle;
    CUresult code = driver->cuMemCreate(&handle, memory->bytes, kind, 0);
    if (code)
        return code;
    code = driver->cuMemMap(memory->start, memory->bytes, 0, handle, 0);
    driver->cuMemRelease(handle);
    CUmemAccessDesc access = {kind->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return code ? code : driver->cuMemSetAccess(memory->start, memory->bytes, &access, 1);
}

CUresult guarded_memory_create(const Device *device, size_t bytes, GuardedMemory *memory) {
    const Driver *driver = &device->driver;
    CUmemAllocationProp kind = {
        .type = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->index}};
    size_t page_bytes = 0;
    if (driver->cuMemGetAllocationGranularity(&page_bytes, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return guarded_memory_create_plain(device, bytes, memory);
    *memory = (GuardedMemory){.bytes = (bytes + page_bytes - 1) / page_bytes * page_bytes};
    if (reserve(driver, page_bytes, memory))
        return guarded_memory_create_plain(device, bytes, memory);
    if (map(driver, &kind, memory) == CUDA_SUCCESS)
        return CUDA_SUCCESS;
    guarded_memory_free(device, memory);
    return guarded_memory_create_plain(device, bytes, memory);
}

void guarded_memory_free(const Device *device, GuardedMemory *memory) {
    if (memory->reserved) {
        device->driver.cuMemUnmap(memory->start, memory->bytes);
        device->driver.cuMemAddressFree(memory->reserved, memory->reserved_bytes);
    } else if (memory->start) {
        device->driver.cuMemFree(memory->start);
    }
    *memory = (GuardedMemory){0};
}
