/* The simulated Driver API's virtual memory: ranges of addresses, and the memory that is mapped
 * into them. Both are the host's own. The profile's "virtual_memory": false makes the driver lack
 * it. */
#include <string.h>
#include <sys/mman.h>

#include "runtime/gpu/driver.h"
#include "test/sim/sim.h"

/* The signatures are NVIDIA's, so not every parameter is needed. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { PAGE_BYTES = 4096 };

typedef struct {
    CUdeviceptr start;
    size_t bytes;
} Range;
static Range reserved[MAX_BENCHMARK_BUFFERS], mapped[MAX_BENCHMARK_BUFFERS];

/* Returns the range that holds the address. For the address 0, that is a free entry. */
static Range *range_holding(Range ranges[], CUdeviceptr address) {
    for (Range *range = ranges; range < ranges + MAX_BENCHMARK_BUFFERS; range++)
        if (address ? address - range->start < range->bytes : !range->bytes)
            return range;
    return NULL;
}

bool address_faults(uint64_t address) {
    return range_holding(reserved, address) && !range_holding(mapped, address);
}

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *kind,
                                       CUmemAllocationGranularity_flags option) {
    *bytes = PAGE_BYTES;
    return json_is_false(json_object_get(profile()->json, "virtual_memory"))
               ? CUDA_ERROR_NOT_SUPPORTED
               : CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *start, size_t bytes, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags) {
    void *address =
        mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *start = (CUdeviceptr)address;
    *range_holding(reserved, 0) = (Range){*start, bytes};
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
    *range_holding(reserved, start) = (Range){0};
    munmap(host_address(start), bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *kind, unsigned long long flags) {
    *handle = 1;
    return (double)bytes > profile()->free_bytes ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) { return CUDA_SUCCESS; }

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    *range_holding(mapped, 0) = (Range){start, bytes};
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
    Range *range = range_holding(mapped, start);
    if (!range)
        return CUDA_ERROR_INVALID_VALUE;
    *range = (Range){0};
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc *access,
                        size_t count) {
    return mprotect(host_address(start), bytes, PROT_READ | PROT_WRITE) ? CUDA_ERROR_OUT_OF_MEMORY
                                                                        : CUDA_SUCCESS;
}

/* The map holds the rank and the swizzle, and then the sizes, the strides and the box of two
 * dimensions. */
CUresult cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
    *map = (CUtensorMap){{rank, swizzle, sizes[0], sizes[1], strides[0], box[0], box[1]}};
    return (uintptr_t)address % 16 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
